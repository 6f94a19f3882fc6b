#include "net/loader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/context.h"
#include "core/dtype.h"
#include "core/error.h"
#include "net/builder.h"

enum { FULL_NAME_BYTES = 2 * VLX_NAME_BYTES + 64, SHAPE_TEXT_BYTES = 24 * VLX_MAX_RANK };

static vlx_status check_source(const vlx_weights *source) {
  VLX_REQUIRE(source, "the weights are NULL");
  VLX_REQUIRE((source->path != NULL) + (source->tensors != NULL) + source->random == 1,
              "the weights need exactly one of `path`, `tensors` and `random`");
  VLX_REQUIRE(!source->prefix || strlen(source->prefix) < VLX_NAME_BYTES,
              "the prefix is longer than %d bytes", VLX_NAME_BYTES - 1);
  for (int32_t i = 0; source->tensors && i < source->tensor_count; i++) {
    const vlx_tensor *tensor = &source->tensors[i];
    VLX_REQUIRE(tensor->name && tensor->rank >= 0 && tensor->rank <= VLX_MAX_RANK,
                "tensor %d of the weights has no name, or a rank outside 0 to %d", i, VLX_MAX_RANK);
  }
  return VLX_OK;
}

vlx_status vlx_loader_open(vlx_graph *graph, const vlx_weights *source, vlx_loader *loader) {
  *loader = (vlx_loader){.graph = graph};
  VLX_TRY(vlx_arena_init(&loader->arena, &graph->context->allocator, NULL, NULL));
  VLX_TRY(check_source(source));
  loader->source = *source;
  if (!source->prefix) loader->source.prefix = "";
  if (source->path) {
    VLX_TRY(vlx_tensor_file_open(graph->context, source->path, &loader->file));
    loader->source.tensors = vlx_tensor_file_list(loader->file, &loader->source.tensor_count);
  }
  if (!loader->source.tensors || loader->source.tensor_count < 0) loader->source.tensor_count = 0;
  loader->was_read = vlx_allocate_zeroed(&graph->context->allocator, loader->source.tensor_count);
  return loader->was_read ? VLX_OK : VLX_ERROR_MEMORY;
}

void vlx_loader_close(vlx_loader *loader) {
  vlx_release(&loader->graph->context->allocator, loader->was_read);
  vlx_tensor_file_close(loader->file);
  vlx_arena_destroy(&loader->arena);
}

// Writes the prefixed name, and returns where the part after the prefix starts.
static const char *spell(const vlx_loader *loader, const char *layer, const char *suffix,
                         char name[FULL_NAME_BYTES]) {
  const char *prefix = loader->source.prefix;
  const bool needs_dot = *prefix && prefix[strlen(prefix) - 1] != '.';
  snprintf(name, FULL_NAME_BYTES, "%s%s%s%s%s", prefix, needs_dot ? "." : "", layer,
           *layer ? "." : "", suffix);
  return name + strlen(prefix) + needs_dot;
}

const vlx_tensor *vlx_loader_find(const vlx_loader *loader, const char *name) {
  if (loader->file) return vlx_tensor_file_find(loader->file, name);
  for (int32_t i = 0; loader->source.tensors && i < loader->source.tensor_count; i++) {
    if (strcmp(loader->source.tensors[i].name, name) == 0) return &loader->source.tensors[i];
  }
  return NULL;
}

static const char *source_name(const vlx_loader *loader) {
  return loader->source.path ? loader->source.path : "the weights";
}

static vlx_status report_missing(const vlx_loader *loader, const char *name, const char *bare) {
  const size_t length = strlen(bare);
  for (int32_t i = 0; i < loader->source.tensor_count; i++) {
    const char *other = loader->source.tensors[i].name;
    if (strlen(other) < length) continue;
    const size_t start = strlen(other) - length;
    if (strcmp(other + start, bare) != 0 || (start > 0 && other[start - 1] != '.')) continue;
    return VLX_FAIL(VLX_ERROR_NOT_FOUND,
                    "no tensor \"%s\" in %s; there is one under the prefix \"%.*s\"", name,
                    source_name(loader), (int)start, other);
  }
  return VLX_FAIL(VLX_ERROR_NOT_FOUND, "no tensor \"%s\" in %s", name, source_name(loader));
}

static const char *print_shape(const int64_t *shape, int32_t rank, char text[SHAPE_TEXT_BYTES]) {
  text[0] = '\0';
  for (int32_t i = 0, length = 0; i < rank; i++) {
    length += snprintf(text + length, SHAPE_TEXT_BYTES - length, "%s%lld", i ? ", " : "",
                       (long long)shape[i]);
  }
  return text;
}

static bool has_shape(const vlx_tensor *tensor, const vlx_tensor_request *request) {
  for (int32_t a = tensor->rank - 1, b = request->rank - 1; a >= 0 || b >= 0; a--, b--) {
    if ((a >= 0 ? tensor->shape[a] : 1) != (b >= 0 ? request->shape[b] : 1)) return false;
  }
  return true;
}

static vlx_status check_tensor(const vlx_tensor *tensor, const vlx_tensor_request *request) {
  if (!has_shape(tensor, request)) {
    char has[SHAPE_TEXT_BYTES];
    char needs[SHAPE_TEXT_BYTES];
    return VLX_FAIL(VLX_ERROR_FORMAT,
                    "the tensor \"%s\" has the shape [%s], but the layer and its layout need [%s]",
                    tensor->name, print_shape(tensor->shape, tensor->rank, has),
                    print_shape(request->shape, request->rank, needs));
  }
  if ((unsigned)tensor->type <= VLX_BF16) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "the tensor \"%s\" does not hold floating-point values",
                  tensor->name);
}

vlx_status vlx_check_finite(const char *name, const float *values, size_t count) {
  int faulty = 0;
  for (size_t i = 0; i < count; i++) faulty |= !isfinite(values[i]);
  if (!faulty) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "the tensor \"%s\" holds a value that is not finite", name);
}

static vlx_status read_values(const vlx_loader *loader, const vlx_tensor *tensor, size_t count,
                              float *values) {
  if (loader->file) {
    VLX_TRY(vlx_tensor_file_read(loader->file, tensor->name, VLX_F32, values));
  } else {
    VLX_REQUIRE(tensor->data, "the tensor \"%s\" has no data", tensor->name);
    vlx_dtype_to_f32(tensor->type, tensor->data, count, values);
  }
  return vlx_check_finite(tensor->name, values, count);
}

// SplitMix64's output function.
static uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

// Seeded by the name, so that no other layer changes a tensor's values.
static void invent_values(uint64_t seed, const char *name, const vlx_tensor_request *request,
                          size_t count, float *values) {
  const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
  for (; *name; name++) seed = scramble(seed + golden_ratio) ^ (unsigned char)*name;
  const float step = (request->random_high - request->random_low) * 0x1p-24F;
  for (size_t i = 0; i < count; i++) {
    values[i] = request->random_low + step * (float)(int32_t)(scramble(seed += golden_ratio) >> 40);
  }
}

vlx_status vlx_loader_read(vlx_loader *loader, const vlx_tensor_request *request,
                           const float **values) {
  char name[FULL_NAME_BYTES];
  const char *bare = spell(loader, request->layer, request->suffix, name);
  const vlx_tensor *tensor = vlx_loader_find(loader, name);
  if (!loader->source.random) {
    VLX_TRY(tensor ? check_tensor(tensor, request) : report_missing(loader, name, bare));
  }
  size_t count = 1;
  for (int32_t i = 0; i < request->rank; i++) count *= request->shape[i];
  float *floats = VLX_SCRATCH(&loader->arena, float, count);
  VLX_TRY(loader->arena.status);
  *values = floats;
  loader->parameters += (int64_t)count;
  if (tensor) {
    loader->was_read[tensor - loader->source.tensors] = true;
    return read_values(loader, tensor, count, floats);
  }
  invent_values(loader->source.seed, bare, request, count, floats);
  return VLX_OK;
}

vlx_status vlx_loader_keep(vlx_loader *loader, const vlx_tensor_request *request, bool learns,
                           vlx_parameter **parameter) {
  vlx_graph *graph = loader->graph;
  char name[FULL_NAME_BYTES];
  const char *bare = spell(loader, request->layer, request->suffix, name);
  *parameter = vlx_graph_find_parameter(graph, bare);
  if (*parameter) return check_tensor(&(*parameter)->tensor, request);
  const float *values = NULL;
  VLX_TRY(vlx_loader_read(loader, request, &values));

  // The source's own shape is kept, so that its library can read what is saved.
  const vlx_tensor *source = vlx_loader_find(loader, name);
  vlx_parameter made = {.tensor = {.name = vlx_pool_string(&graph->pool, bare),
                                   .type = VLX_F32,
                                   .rank = source ? source->rank : request->rank},
                        .learns = learns && graph->trains};
  memcpy(made.tensor.shape, source ? source->shape : request->shape,
         made.tensor.rank * sizeof(int64_t));
  made.count = vlx_tensor_elements(&made.tensor);
  if (made.count > INT32_MAX)
    return VLX_FAIL(VLX_ERROR_RANGE, "\"%s\" passes the limit of %d values", name, INT32_MAX);
  vlx_parameter *kept = *parameter = vlx_pool_copy(&graph->pool, &made, sizeof made);
  if (!kept) return graph->pool.status;
  vlx_graph_add_parameter(graph, kept);
  return graph->context->backend.upload(graph->context, values, made.count * sizeof *values,
                                        &kept->parts[VLX_VALUES]);
}

vlx_status vlx_loader_expect_none(const vlx_loader *loader, const char *layer, const char *suffix) {
  char name[FULL_NAME_BYTES];
  spell(loader, layer, suffix, name);
  if (!vlx_loader_find(loader, name)) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "there is a tensor \"%s\" in %s, but the layer has no %s", name,
                  source_name(loader), suffix);
}

static bool is_weight(const char *name) {
  const char *last = strrchr(name, '.');
  return last && (strcmp(last, ".weight") == 0 || strcmp(last, ".kernel") == 0);
}

vlx_status vlx_loader_check_unread(const vlx_loader *loader) {
  char prefix[FULL_NAME_BYTES];
  const size_t prefix_length = (size_t)(spell(loader, "", "", prefix) - prefix);
  const vlx_tensor *tensors = loader->source.tensors;
  const char *checked = "";
  size_t checked_length = 0;
  for (int32_t i = 0; i < loader->source.tensor_count; i++) {
    const char *module = tensors[i].name;
    if (!loader->was_read[i] || (checked_length && strncmp(module, checked, checked_length) == 0))
      continue;
    checked = module;
    checked_length = prefix_length + strcspn(module + prefix_length, ".") + 1;
    for (int32_t k = 0; k < loader->source.tensor_count; k++) {
      const char *name = tensors[k].name;
      if (loader->was_read[k] || strncmp(name, module, checked_length) != 0 || !is_weight(name))
        continue;
      return VLX_FAIL(VLX_ERROR_FORMAT,
                      "no layer reads \"%s\" of %s, though others of its module are read; add "
                      "the layer, or mark the description \"partial\"",
                      name, source_name(loader));
    }
  }
  return VLX_OK;
}
