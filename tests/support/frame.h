// Maps and convolution from vectors to vectors, on any back end. A failed call throws a Failure.
#ifndef VOXLACE_TESTS_SUPPORT_FRAME_H
#define VOXLACE_TESTS_SUPPORT_FRAME_H

#include "tests/support/harness.h"
#include "tests/support/operands.h"

namespace vlxtest {

// `tensor_stride` may have no values, one, or one per axis.
vlx_key MakeKey(int32_t dims, const vlx_axes &tensor_stride = {}, const char *id = nullptr);
// Such as `([2, 2], "id")`.
std::string KeyText(const vlx_key &key);

struct Inserted {
  vlx_key key;
  Ints unique_map;
  Ints inverse_map;
};

// A context with a manager.
class Frame {
 public:
  explicit Frame(const vlx_context_options &options = {}, const vlx_arena_options &arena = {});
  explicit Frame(int32_t threads, vlx_isa isa = VLX_ISA_AUTO);

  vlx_context *context() const { return context_; }
  vlx_manager *manager() const { return manager_; }

  vlx_key Insert(const Coords &coords) const { return Insert(coords, MakeKey(coords.dims)); }
  vlx_key Insert(const Coords &coords, vlx_key key, const vlx_axes &spatial_shape = {}) const;
  Inserted InsertAndMap(const Coords &coords, vlx_key key) const;

  vlx_map_info Describe(const vlx_key &key) const;
  Coords ReadCoords(const vlx_key &key) const;
  Ints Find(const vlx_key &key, const Coords &queries) const;
  Ints BatchRows(const vlx_key &key, int32_t batch) const;

  vlx_key Stride(const vlx_key &key, const vlx_axes &stride, bool *created = nullptr) const;
  vlx_key Output(const vlx_key &in, const vlx_region &region, bool *created = nullptr) const;
  const vlx_kernel_map *KernelMap(const vlx_key &in, const vlx_key &out,
                                  const vlx_region &region) const;

 private:
  Context context_;
  Manager manager_;
};

vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map);
Pairs ReadPairs(const vlx_kernel_map *kernel_map);

Conv MakeConv(const vlx_context *context, const Layer &layer);

// Where the matrices lie. A gap is the floats between one row and the next.
struct Placement {
  int32_t in_gap = 0;
  int32_t residual_gap = 0;
  int32_t out_gap = 0;
  bool residual_in_place = false;
};

// `residual` may be empty. Also checks that nothing but the output's own elements is written.
Floats Convolve(const vlx_context *context, const Layer &layer, const vlx_kernel_map *kernel_map,
                const Floats &in, const Floats &residual = {}, const Placement &placement = {});

struct SparseTensor {
  vlx_key key;
  Floats features;
};

// Onto the map that the layer's region reaches.
SparseTensor Convolve(const Frame &frame, const Layer &layer, const SparseTensor &in,
                      const Floats &residual = {});

}  // namespace vlxtest

#endif
