// Brings colours to one scale, and notes what else about a model's fields could mislead it.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/cloud.h"
#include "io/names.h"

typedef struct spread {
  double min;
  double max;
  bool fractions;
  int64_t gaps;  // Values that are not finite.
} spread;

// Adds a field's values, but not those of the holes in an organized cloud.
static void widen(spread *values, const vlx_points *points, int32_t field) {
  for (int64_t i = 0; i < points->count; i++) {
    if (!isfinite(vlx_points_value(points, i, 0))) continue;
    const double value = vlx_points_value(points, i, field);
    if (!isfinite(value)) {
      values->gaps++;
      continue;
    }
    if (value < values->min) values->min = value;
    if (value > values->max) values->max = value;
    values->fractions = values->fractions || value != floor(value);
  }
}

typedef enum colour_scale { BYTES, WORDS, FRACTIONS } colour_scale;

static void rescale(vlx_cloud *cloud, const vlx_pick *pick, int32_t field, colour_scale scale) {
  char *at = cloud->memory + cloud->fields[field].offset;
  for (int64_t i = 0; i < cloud->points.count; i++, at += cloud->points.stride) {
    float value = 0;
    memcpy(&value, at, sizeof value);
    // Some writers widen a byte by 256, and others by 257. The high byte undoes both.
    if (scale == WORDS) value = floorf(value / 256);
    if (scale == FRACTIONS) value *= 255;
    value = (float)vlx_pick_apply(pick, value);
    memcpy(at, &value, sizeof value);
  }
}

// The values decide: many LAS files keep bytes in their 16-bit colours.
static vlx_status settle_colours(const vlx_source *source, const vlx_picks *picks,
                                 vlx_cloud *cloud) {
  spread values = {.min = INFINITY, .max = -INFINITY};
  bool whole = true;
  bool guessed = false;
  for (int32_t i = 0; i < picks->count; i++) {
    const vlx_pick *pick = &picks->fields[i];
    if (!pick->colour) continue;
    widen(&values, &cloud->points, i);
    whole &= pick->column->whole;
    guessed |= pick->guessed;
  }
  const bool unlike_colours = values.min < 0 || values.max > UINT16_MAX;
  if (guessed && (unlike_colours || values.fractions)) {
    return VLX_REFUSE(
        source, VLX_ERROR_NOT_FOUND,
        "it has no header, and values from %g to %g may be normals as well as "
        "colours. If they are colours, map them: red=column4,green=column5,blue=column6",
        values.min, values.max);
  }
  colour_scale scale = BYTES;
  if (unlike_colours) {
    vlx_cloud_note(cloud, "its colours, from %g to %g, are on no known scale, and stay as they are",
                   values.min, values.max);
  } else if (values.max > UINT8_MAX) {
    scale = WORDS;
    vlx_cloud_note(cloud, "its 16-bit colours are brought to 0 to 255");
  } else if (!whole && values.max > 0 && values.max <= 1) {
    scale = FRACTIONS;
    vlx_cloud_note(cloud, "its colours of 0 to 1 are brought to 0 to 255");
  } else if (values.max == 0) {
    vlx_cloud_note(cloud, "its colours are all zero");
  }
  for (int32_t i = 0; i < picks->count; i++) {
    const vlx_pick *pick = &picks->fields[i];
    if (pick->colour && (scale != BYTES || pick->scaled)) rescale(cloud, pick, i, scale);
  }
  return VLX_OK;
}

static void note_doubts(const vlx_pick *pick, int32_t field, vlx_cloud *cloud) {
  if (pick->guessed) {
    vlx_cloud_note(cloud, "it has no header, so %s is taken for %s", pick->column->name,
                   pick->name);
  }
  spread values = {.min = INFINITY, .max = -INFINITY};
  widen(&values, &cloud->points, field);
  if (values.gaps > 0) {
    vlx_cloud_note(cloud, "%s is empty or not finite at %" PRId64 " points", pick->name,
                   values.gaps);
  }
  if (!pick->mapped && vlx_name_match("intensity", pick->name) &&
      (values.min < 0 || values.max > 1)) {
    vlx_cloud_note(
        cloud, "%s runs from %g to %g; if the model knows another scale, map it, as in %s=%s/255",
        pick->name, values.min, values.max, pick->name, pick->column->name);
  }
}

vlx_status vlx_cloud_settle_units(const vlx_source *source, const vlx_picks *picks,
                                  vlx_cloud *cloud) {
  if (source->naming == VLX_BY_ORDER) return VLX_OK;
  VLX_TRY(settle_colours(source, picks, cloud));
  for (int32_t i = 0; i < picks->count; i++) {
    if (!vlx_name_is_axis(picks->fields[i].name)) note_doubts(&picks->fields[i], i, cloud);
  }
  return VLX_OK;
}
