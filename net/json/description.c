// The top level of a description: its version, input, classes and outputs.
#include <string.h>

#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "io/file.h"
#include "io/lines.h"
#include "net/json/reader.h"

enum { FORMAT_VERSION = 1, MAX_DESCRIPTION_BYTES = 4 << 20, MAX_CLASSES = 4096 };
enum { MAX_FIELD_LISTS = 8 };  // Loading a model may read the description once for each.

// "fields" is a list of names, or a list of such lists.
static const json_t *choose_fields(vlx_object *input, vlx_field_choice *choice) {
  const json_t *fields = vlx_object_take(input, "fields");
  if (!json_is_array(json_array_get(fields, 0))) return fields;
  if (json_array_size(fields) > MAX_FIELD_LISTS) {
    vlx_object_refuse(input, "\"fields\" passes the limit of %d lists", MAX_FIELD_LISTS);
    return NULL;
  }
  choice->list_count = (int32_t)json_array_size(fields);
  const json_t *best = NULL;
  for (int32_t i = 0; i < choice->list_count; i++) {
    const json_t *list = json_array_get(fields, i);
    const size_t length = json_array_size(list);
    if ((int64_t)length <= choice->fields && length > json_array_size(best)) best = list;
  }
  return best ? best : json_array_get(fields, choice->fallback);
}

static vlx_voxelizer read_voxelizer(vlx_object *object, vlx_dialect dialect) {
  static const char *const orders[] = {"xyz", "zyx", NULL};
  static const char *const reductions[] = {"mean", "sum", "max", "first", NULL};
  float sizes[VLX_MAX_DIMS] = {0};
  float range[2 * VLX_MAX_DIMS] = {0};
  vlx_object_require(object, "voxel_size");
  const int32_t size_count = vlx_object_floats(object, "voxel_size", VLX_MAX_DIMS, sizes);
  const int32_t limits = vlx_object_floats(object, "range", 2 * VLX_MAX_DIMS, range);
  const int32_t dims = size_count > 1 ? size_count : limits ? limits / 2 : 3;
  if (limits && limits != 2 * dims)
    vlx_object_refuse(object, "\"range\" needs a minimum and a maximum for each axis");
  for (int32_t axis = size_count; axis < dims; axis++) sizes[axis] = sizes[0];

  vlx_voxelizer voxelizer =
      limits ? vlx_voxelizer_grid(dims, sizes, range) : vlx_voxelizer_unbounded(dims, 0);
  memcpy(voxelizer.voxel_size, sizes, sizeof sizes);
  voxelizer.max_points = vlx_object_int(object, "max_points", VLX_NO_LIMIT);
  voxelizer.max_voxels = vlx_object_int(object, "max_voxels", VLX_NO_LIMIT);
  // A range on its own must not turn the axes under kernels that were trained without one.
  const bool spconv = dialect == VLX_DIALECT_SPCONV2 || dialect == VLX_DIALECT_SPCONV1;
  voxelizer.reversed = vlx_object_choice(object, "order", orders, limits && spconv);
  const vlx_reduction usual = voxelizer.reversed ? VLX_REDUCE_MEAN : VLX_REDUCE_FIRST;
  voxelizer.reduction = vlx_object_choice(object, "reduce", reductions, (int)usual);
  return voxelizer;
}

static vlx_status read_input(const vlx_reader *reader, json_t *json, vlx_value *value) {
  vlx_builder *builder = reader->builder;
  vlx_object object = vlx_object_open(json, "it");
  vlx_input input = {.voxelizer = read_voxelizer(&object, reader->dialect)};
  vlx_object_require(&object, "fields");
  const json_t *names = choose_fields(&object, reader->field_choice);
  vlx_json_strings(&object, "fields", names, VLX_MAX_FIELDS, input.fields);
  vlx_json_strings(&object, "features", vlx_object_take(&object, "features"), VLX_MAX_FIELDS,
                   input.features);
  input.spatial_shape = vlx_object_axes(&object, "spatial_shape");
  const vlx_status status = vlx_object_close(&object, VLX_OK);
  if (status != VLX_OK) return VLX_FAIL_IN(status, "\"input\"");
  *value = vlx_layer_input(builder, &input);
  return vlx_builder_status(builder);
}

// A result that nothing reads is what a forgotten "add" or "with" looks like.
static vlx_status check_all_read(vlx_graph *graph, vlx_value last) {
  bool *read = vlx_pool_take(&graph->pool, graph->node_count * sizeof *read);
  if (!read) return graph->pool.status;
  read[last.id - 1] = true;
  for (int32_t i = graph->node_count - 1; i > 0; i--) {
    const vlx_node *node = graph->nodes[i];
    if (!read[i])
      return vlx_node_blame(node, VLX_FAIL(VLX_ERROR_FORMAT, "nothing reads its result"));
    for (int32_t k = 0; k < node->input_count; k++) read[node->inputs[k]] = true;
    if (node->finish.residual != VLX_NO_NODE) read[node->finish.residual] = true;
  }
  return VLX_OK;
}

static vlx_status read_outputs(vlx_builder *builder, json_t *outputs, const json_t *labels,
                               vlx_value last) {
  if (!outputs) {
    VLX_TRY(check_all_read(&builder->graph, last));
    const bool boxes = builder->graph.nodes[last.id - 1]->kind == VLX_BOXES;
    vlx_builder_output(builder, boxes ? "boxes" : "features", last);
  } else if (json_object_size(outputs) == 0) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "\"outputs\" must map at least one name to a label");
  }
  const char *name = NULL;
  const json_t *label = NULL;
  json_object_foreach(outputs, name, label) {
    const json_t *id =
        json_is_string(label) ? json_object_get(labels, json_string_value(label)) : NULL;
    if (!id)
      return VLX_FAIL(VLX_ERROR_FORMAT, "the output \"%.200s\" names no layer's \"as\"", name);
    vlx_builder_output(builder, name, (vlx_value){(int32_t)json_integer_value(id)});
  }
  return vlx_builder_status(builder);
}

static vlx_status check_version(vlx_object *root) {
  if (strcmp(vlx_object_string(root, "format", ""), "voxlace-model") != 0) {
    vlx_object_refuse(root, "not a model description: it lacks \"format\": \"voxlace-model\"");
  }
  vlx_object_require(root, "version");
  const int32_t version = vlx_object_int(root, "version", FORMAT_VERSION);
  if (version == FORMAT_VERSION) return root->status;
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "its version is %d, but voxlace %s reads version %d",
                  version, VLX_VERSION, FORMAT_VERSION);
}

static vlx_status read_root(const vlx_context *context, vlx_object *root, vlx_reader *reader) {
  static const char *const dialects[] = {"minkowski",    "spconv2",      "spconv1",
                                         "torchsparse1", "torchsparse2", NULL};
  static const vlx_layout layouts[] = {VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_SPCONV2, VLX_LAYOUT_SPCONV1,
                                       VLX_LAYOUT_TORCHSPARSE, VLX_LAYOUT_TORCHSPARSE};
  VLX_TRY(check_version(root));
  vlx_object_require(root, "layout");
  vlx_object_require(root, "input");
  reader->dialect = vlx_object_choice(root, "layout", dialects, 0);
  const char *classes[MAX_CLASSES];
  const int32_t class_count =
      vlx_json_strings(root, "classes", vlx_object_take(root, "classes"), MAX_CLASSES, classes);
  const bool partial = vlx_object_bool(root, "partial");
  json_t *input = vlx_object_take(root, "input");
  json_t *blocks = vlx_object_take(root, "blocks");
  const json_t *layers = vlx_object_take(root, "layers");
  json_t *outputs = vlx_object_take(root, "outputs");
  if (blocks && !json_is_object(blocks))
    vlx_object_refuse(root, "\"blocks\" must be a JSON object");
  if (root->status != VLX_OK || json_object_size(root->unread) > 0) return root->status;
  reader->blocks = blocks;

  VLX_TRY(vlx_builder_create(context, layouts[reader->dialect], &reader->builder));
  if (class_count > 0) vlx_builder_classes(reader->builder, classes, class_count);
  if (partial) vlx_builder_allow_unread(reader->builder);
  vlx_value value;
  VLX_TRY(read_input(reader, input, &value));
  json_t *labels = json_object();
  vlx_status status = vlx_read_layers(reader, layers, NULL, labels, &value);
  if (status == VLX_OK) status = read_outputs(reader->builder, outputs, labels, value);
  json_decref(labels);
  return status;
}

static vlx_status read_text(const vlx_context *context, const char *text, size_t bytes,
                            vlx_reader *reader) {
  size_t mark = 0;
  VLX_TRY(vlx_text_start(text, bytes, &mark));
  json_t *json = NULL;
  VLX_TRY(vlx_json_parse(text + mark, bytes - mark, &json));
  vlx_object root = vlx_object_open(json, "a model description");
  json_decref(json);
  return vlx_object_close(&root, read_root(context, &root, reader));
}

vlx_status vlx_description_load(const vlx_context *context, const char *path,
                                vlx_field_choice *choice, vlx_builder **builder) {
  VLX_REQUIRE(context && path, "the context or the description's path is NULL");
  char *text = NULL;
  size_t bytes = 0;
  VLX_TRY(vlx_file_read_whole(&context->allocator, path, MAX_DESCRIPTION_BYTES, &text, &bytes));
  vlx_reader reader = {.field_choice = choice};
  const vlx_float_mode callers = vlx_float_mode_enter();
  const vlx_status status = read_text(context, text, bytes, &reader);
  vlx_float_mode_leave(callers);
  vlx_release(&context->allocator, text);
  if (status == VLX_OK) {
    *builder = reader.builder;
    return VLX_OK;
  }
  vlx_builder_destroy(reader.builder);
  // What the builder refuses as an argument is here a fault of the file.
  return VLX_FAIL_IN(status == VLX_ERROR_ARGUMENT ? VLX_ERROR_FORMAT : status, "%s", path);
}

vlx_status vlx_builder_load(const vlx_context *context, const char *path, int32_t fields,
                            vlx_builder **builder) {
  VLX_REQUIRE_POINTER(builder);
  *builder = NULL;
  return vlx_description_load(context, path, &(vlx_field_choice){.fields = fields}, builder);
}
