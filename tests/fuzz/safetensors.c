// Tensor files. An input that starts with a line of JSON gets that line's length put before it, so
// that a header may change its size. Any other is the file.
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/harness.h"

static void read_tensor(const vlx_tensor_file *file, const vlx_tensor *tensor, size_t file_bytes,
                        const fuzz_budget *budget) {
  CHECK(vlx_tensor_file_find(file, tensor->name) == tensor);
  const int64_t elements = vlx_tensor_elements(tensor);
  CHECK(elements >= 0);
  if (tensor->type == VLX_OTHER_DTYPE) {
    CHECK(!fuzz_succeeded(vlx_tensor_file_read(file, tensor->name, VLX_F32, NULL), budget));
    return;
  }
  CHECK((uint64_t)elements <= file_bytes);
  const vlx_dtype types[] = {tensor->type, VLX_F32};
  for (size_t i = 0; i < 2; i++) {
    void *values = fuzz_array(elements, vlx_dtype_size(types[i]));
    CHECK(vlx_tensor_file_read(file, tensor->name, types[i], values) == VLX_OK);
    free(values);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *end = size > 0 && data[0] == '{' ? memchr(data, '\n', size) : NULL;
  const uint64_t length = end ? end + 1 - data : 0;
  const char *path = fuzz_file(".safetensors", &length, end ? sizeof length : 0, data, size);

  fuzz_budget budget = {.left = (64 << 10) + 64 * size};
  vlx_context *context = fuzz_open(&budget, 0);
  vlx_tensor_file *file = NULL;
  if (!fuzz_succeeded(vlx_tensor_file_open(context, path, &file), &budget)) {
    CHECK(!file && !budget.refused && strstr(vlx_last_error(), path));
  }
  int32_t count = 0;
  const vlx_tensor *tensors = vlx_tensor_file_list(file, &count);
  for (int32_t i = 0; i < count; i++) read_tensor(file, &tensors[i], size, &budget);
  const char *note = vlx_tensor_file_metadata(file, "note");
  CHECK(!note || strlen(note) < size);
  vlx_tensor_file_close(file);
  fuzz_close(context, &budget);
  return 0;
}
