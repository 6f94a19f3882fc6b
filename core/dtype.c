#include "core/dtype.h"

#include "core/float_mode.h"

size_t vlx_dtype_size(vlx_dtype type) {
  static const uint8_t sizes[] = {
      [VLX_F32] = 4, [VLX_F64] = 8, [VLX_F16] = 2, [VLX_BF16] = 2, [VLX_I8] = 1,  [VLX_U8] = 1,
      [VLX_I16] = 2, [VLX_U16] = 2, [VLX_I32] = 4, [VLX_U32] = 4,  [VLX_I64] = 8, [VLX_U64] = 8,
  };
  return (unsigned)type < sizeof sizes ? sizes[type] : 0;
}

void vlx_dtype_to_f32(vlx_dtype type, const void *from, size_t count, float *to) {
  const size_t size = vlx_dtype_size(type);
  const vlx_float_mode callers = vlx_float_mode_enter();
  for (size_t i = 0; i < count; i++)
    to[i] = (float)vlx_dtype_read(type, (const char *)from + i * size);
  vlx_float_mode_leave(callers);
}
