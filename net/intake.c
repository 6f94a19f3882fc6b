#include "net/intake.h"

#include <stdio.h>
#include <string.h>

#include "coords/key.h"
#include "core/error.h"
#include "core/integer.h"
#include "voxelize/grid.h"
#include "voxelize/origin.h"
#include "voxelize/point.h"

static int32_t count_names(const char *const *names) {
  int32_t count = 0;
  while (count < VLX_MAX_FIELDS && names[count]) count++;
  return count;
}

// -1 if there is no such field.
static int32_t find_field(const vlx_input *input, const char *name) {
  for (int32_t i = 0; i < count_names(input->fields); i++) {
    if (strcmp(input->fields[i], name) == 0) return i;
  }
  return -1;
}

static vlx_status parse_feature(const vlx_input *input, const char *text,
                                vlx_feature_formula *formula) {
  *formula = (vlx_feature_formula){find_field(input, text), -1};
  if (formula->first >= 0 || strcmp(text, "1") == 0) return VLX_OK;
  char first[64];
  char second[64];
  int end = 0;
  if (sscanf(text, " hypot ( %63[^ ,()] , %63[^ ,()] ) %n", first, second, &end) == 2 &&
      !text[end]) {
    *formula = (vlx_feature_formula){find_field(input, first), find_field(input, second)};
  }
  VLX_REQUIRE(formula->first >= 0 && formula->second >= 0,
              "the feature \"%s\" is neither a field nor hypot(a, b) of two fields, nor 1", text);
  return VLX_OK;
}

static vlx_status describe_features(const vlx_input *input, vlx_intake *self) {
  self->field_count = count_names(input->fields);
  VLX_REQUIRE(self->field_count >= self->grid.dims, "%d fields are named, but a position has %d",
              self->field_count, self->grid.dims);
  for (int32_t i = 0; i < self->field_count; i++) {
    VLX_REQUIRE(find_field(input, input->fields[i]) == i, "two fields are named \"%s\"",
                input->fields[i]);
  }
  const char *const *features = input->features[0] ? input->features : input->fields;
  self->channels = count_names(features);
  for (int32_t c = 0; c < self->channels; c++) {
    vlx_feature_formula *formula = &self->formulas[c];
    VLX_TRY(parse_feature(input, features[c], formula));
    if (formula->first >= 0) self->grid.needed_fields |= UINT64_C(1) << formula->first;
    if (formula->second >= 0) self->grid.needed_fields |= UINT64_C(1) << formula->second;
  }
  return VLX_OK;
}

static vlx_status describe_map(const vlx_input *input, vlx_intake *self) {
  const vlx_grid *grid = &self->grid;
  vlx_axes cells = {.count = grid->bounded ? grid->dims : 0};
  for (int32_t i = 0; i < cells.count; i++)
    cells.values[i] = (int32_t)grid->axes[vlx_grid_column(grid, i)].end;
  vlx_key key;
  VLX_TRY(vlx_key_make(grid->dims, NULL, NULL, &key));
  VLX_TRY(vlx_map_outline(&key, input->spatial_shape.count ? &input->spatial_shape : &cells,
                          &self->outline));
  for (int32_t i = 0; i < cells.count; i++) {
    VLX_REQUIRE(self->outline.shape.values[i] >= cells.values[i],
                "the spatial shape is %d on axis %d, where the grid has %d cells; it is in "
                "coordinate order",
                self->outline.shape.values[i], i, cells.values[i]);
  }
  return VLX_OK;
}

vlx_status vlx_intake_make(const vlx_input *input, vlx_intake *intake) {
  VLX_TRY(vlx_grid_resolve(&input->voxelizer, &intake->grid));
  VLX_TRY(describe_features(input, intake));
  return describe_map(input, intake);
}

vlx_status vlx_intake_resolve(const vlx_graph *graph, const vlx_points *points, vlx_scan *scan) {
  const vlx_intake *self = vlx_intake_of(graph);
  VLX_REQUIRE(points->field_count >= self->field_count,
              "the points have %d fields, but the model needs %d: \"%s\" is missing",
              points->field_count, self->field_count,
              graph->input.fields[VLX_MAX(points->field_count, 0)]);
  vlx_points used = *points;
  used.field_count = self->field_count;
  VLX_TRY(vlx_scan_resolve(&used, self->grid.dims, scan));
  return vlx_origin_check(graph->context, &self->grid, scan);
}
