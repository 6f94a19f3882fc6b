// CUDA's vector types, with its alignments.
#ifndef VOXLACE_EMULATION_VECTORS_H
#define VOXLACE_EMULATION_VECTORS_H

// clang-format off
#define VLX_VECTORS(name, T)                                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                          \
  struct name##3 { T x, y, z; };                                              \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                  \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }          \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on

VLX_VECTORS(char, signed char)
VLX_VECTORS(uchar, unsigned char)
VLX_VECTORS(short, short)
VLX_VECTORS(ushort, unsigned short)
VLX_VECTORS(int, int)
VLX_VECTORS(uint, unsigned)
VLX_VECTORS(longlong, long long)
VLX_VECTORS(ulonglong, unsigned long long)
VLX_VECTORS(float, float)
VLX_VECTORS(double, double)

#undef VLX_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
};

#endif
