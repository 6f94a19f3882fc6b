// Describes a point cloud, a file of tensors or a model. Each becomes JSON, and the text comes from
// that, so the two say the same.
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/installed.h"

static json_t *names_to_json(const char *const *names, int32_t count) {
  json_t *list = json_array();
  for (int32_t i = 0; i < count; i++) json_array_append_new(list, text_to_json(names[i]));
  return list;
}

static json_t *describe_cloud(const vlx_context *context, const char *path, int32_t fields) {
  vlx_cloud *cloud = NULL;
  if (!succeeded(vlx_cloud_read(context, path, fields, &cloud))) return NULL;
  print_notes(path, cloud);
  const vlx_points points = vlx_cloud_points(cloud);
  const char *names[VLX_MAX_FIELDS];
  for (int32_t i = 0; i < points.field_count; i++) names[i] = vlx_cloud_field_name(cloud, i);
  const int32_t dims = points.field_count < 3 ? points.field_count : 3;
  double min[3];
  double max[3];
  const json_int_t finite = vlx_points_bounds(&points, dims, min, max);
  json_t *facts = json_pack("{s:s, s:I, s:I, s:o, s:o*, s:o*}", "kind", "cloud", "points",
                            (json_int_t)points.count, "finite_points", finite, "fields",
                            names_to_json(names, points.field_count), "min",
                            finite ? doubles_to_json(min, dims) : NULL, "max",
                            finite ? doubles_to_json(max, dims) : NULL);
  vlx_cloud_destroy(cloud);
  return facts;
}

static const char *type_name(vlx_dtype type) {
  static const char *const names[] = {
      [VLX_F32] = "float32", [VLX_F64] = "float64", [VLX_F16] = "float16", [VLX_BF16] = "bfloat16",
      [VLX_I8] = "int8",     [VLX_U8] = "uint8",    [VLX_I16] = "int16",   [VLX_U16] = "uint16",
      [VLX_I32] = "int32",   [VLX_U32] = "uint32",  [VLX_I64] = "int64",   [VLX_U64] = "uint64"};
  return type == VLX_OTHER_DTYPE ? "other" : names[type];
}

static json_t *describe_tensors(const vlx_context *context, const char *path) {
  vlx_tensor_file *file = NULL;
  if (!succeeded(vlx_tensor_file_open(context, path, &file))) return NULL;
  int32_t count = 0;
  const vlx_tensor *tensors = vlx_tensor_file_list(file, &count);
  json_t *list = json_array();
  uint64_t values = 0;
  for (int32_t i = 0; i < count; i++) {
    const vlx_tensor *tensor = &tensors[i];
    json_t *shape = json_array();
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
      json_array_append_new(shape, json_integer(tensor->shape[axis]));
    }
    json_array_append_new(list, json_pack("{s:o, s:s, s:o}", "name", text_to_json(tensor->name),
                                          "type", type_name(tensor->type), "shape", shape));
    values += (uint64_t)vlx_tensor_elements(tensor);
  }
  vlx_tensor_file_close(file);
  return json_pack("{s:s, s:I, s:o}", "kind", "tensors", "values", (json_int_t)values, "tensors",
                   list);
}

// As the description has them: 0.05, and not the float32 that is nearest to it.
static json_t *sizes_to_json(json_t *list, const float *values, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    char *text = formatted("%.7g", values[i]);
    json_array_append_new(list, json_real(strtod(text, NULL)));
    free(text);
  }
  return list;
}

static json_t *model_to_json(const vlx_model_info *model) {
  const vlx_voxelizer *grid = &model->input->voxelizer;
  json_t *range = grid->bounded ? sizes_to_json(json_array(), grid->min, grid->dims) : NULL;
  if (range) sizes_to_json(range, grid->max, grid->dims);
  return json_pack("{s:s, s:o, s:o, s:o*, s:o, s:b, s:I}", "kind", "model", "fields",
                   names_to_json(model->input->fields, model->field_count), "voxel_size",
                   sizes_to_json(json_array(), grid->voxel_size, grid->dims), "range", range,
                   "classes", names_to_json(model->class_names, model->class_count), "detects",
                   model->detects, "parameters", (json_int_t)model->parameters);
}

static json_t *describe_model(const vlx_context *context, const char *path, int32_t fields) {
  vlx_builder *builder = NULL;
  vlx_model *model = NULL;
  const bool loaded = succeeded(vlx_builder_load(context, path, fields, &builder)) &&
                      succeeded(vlx_model_create(builder, &(vlx_weights){.random = true}, &model));
  json_t *facts = loaded ? model_to_json(vlx_model_describe(model)) : NULL;
  vlx_model_destroy(model);
  vlx_builder_destroy(builder);
  return facts;
}

static void print_plain(const json_t *value) {
  if (json_is_string(value)) {
    fputs(json_string_value(value), stdout);
  } else if (json_is_number(value)) {
    printf("%.12g", json_number_value(value));
  } else {
    fputs(json_is_true(value) ? "yes" : "no", stdout);
  }
}

static void print_list(const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    if (i > 0) fputs(", ", stdout);
    print_plain(json_array_get(list, i));
  }
}

static void print_tensors(const json_t *list) {
  printf("%zu", json_array_size(list));
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *tensor = json_array_get(list, i);
    printf("\n    %s: %s [", json_string_value(json_object_get(tensor, "name")),
           json_string_value(json_object_get(tensor, "type")));
    print_list(json_object_get(tensor, "shape"));
    putchar(']');
  }
}

static void print_facts(const char *path, json_t *facts) {
  puts(path);
  const char *key = NULL;
  const json_t *value = NULL;
  json_object_foreach(facts, key, value) {
    printf("  %-14s ", key);
    if (strcmp(key, "tensors") == 0) {
      print_tensors(value);
    } else {
      (json_is_array(value) ? print_list : print_plain)(value);
    }
    putchar('\n');
  }
  json_decref(facts);
}

static json_t *describe(const vlx_context *context, const char *path, int32_t fields) {
  if (ends_with(path, ".safetensors")) return describe_tensors(context, path);
  if (ends_with(path, ".json")) return describe_model(context, path, fields);
  if (fields || !ends_with(path, ".bin")) return describe_cloud(context, path, fields);
  complain("%s does not state its field count: give --fields N (KITTI has 4, nuScenes 5)", path);
  return NULL;
}

static int info(const options *given, const device *on) {
  if (given->operand_count == 0) {
    complain("info needs a file");
    return report_complaint(EXIT_USAGE);
  }
  int status = EXIT_SUCCESS;
  for (int i = 0; i < given->operand_count; i++) {
    const char *path = given->operands[i];
    char *installed = installed_file(path, ".json");
    json_t *facts = describe(on->cpu, installed ? installed : path, given->fields);
    free(installed);
    if (!facts) status = report_complaint(EXIT_FAILURE);
    if (given->text[OPTION_JSON]) {
      json_t *report = json_pack("{s:o}", "file", text_to_json(path));
      json_object_update_new(
          report, facts ? facts : json_pack("{s:o}", "error", text_to_json(complaint())));
      print_precise_json(report);
    } else if (facts) {
      print_facts(path, facts);
    }
  }
  return status;
}

const command command_info = {
    .name = "info",
    .operands = "FILE... ",
    .summary = "Describes a point cloud, a .safetensors file or a model.",
    .options = {OPTION_FIELDS},
    .run = info,
};
