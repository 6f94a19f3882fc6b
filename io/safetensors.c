#include "io/safetensors.h"

#include <string.h>

#include "core/integer.h"

static const char *const type_names[] = {
    [VLX_F32] = "F32", [VLX_F64] = "F64", [VLX_F16] = "F16", [VLX_BF16] = "BF16",
    [VLX_I8] = "I8",   [VLX_U8] = "U8",   [VLX_I16] = "I16", [VLX_U16] = "U16",
    [VLX_I32] = "I32", [VLX_U32] = "U32", [VLX_I64] = "I64", [VLX_U64] = "U64",
};

const char *vlx_safetensors_type_name(vlx_dtype type) {
  return (size_t)type < VLX_LENGTH(type_names) ? type_names[type] : NULL;
}

vlx_dtype vlx_safetensors_type(const char *name) {
  for (size_t type = 0; type < VLX_LENGTH(type_names); type++) {
    if (strcmp(name, type_names[type]) == 0) return (vlx_dtype)type;
  }
  return strcmp(name, "BOOL") == 0 ? VLX_U8 : VLX_OTHER_DTYPE;
}

int64_t vlx_tensor_elements(const vlx_tensor *tensor) {
  if (!tensor || tensor->rank < 0 || tensor->rank > VLX_MAX_RANK) return -1;
  int64_t elements = 1;
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    const int64_t size = tensor->shape[axis];
    if (size < 0 || __builtin_mul_overflow(elements, size, &elements)) return -1;
  }
  return elements;
}

int64_t vlx_tensor_bytes(const vlx_tensor *tensor) {
  const int64_t elements = vlx_tensor_elements(tensor);
  int64_t bytes = 0;
  if (elements < 0 || __builtin_mul_overflow(elements, vlx_dtype_size(tensor->type), &bytes)) {
    return -1;
  }
  return bytes;
}
