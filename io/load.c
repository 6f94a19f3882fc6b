// Copies the picked columns of a source into a cloud, a batch of rows at a time, so that the rest
// of a large file never is in memory.
#include <string.h>

#include "core/dtype.h"
#include "core/integer.h"
#include "core/memory.h"
#include "io/cloud.h"
#include "io/text_rows.h"

enum { BATCH_BYTES = 1 << 17 };

static void lay_out(const vlx_picks *picks, vlx_cloud *cloud) {
  vlx_points *points = &cloud->points;
  points->field_count = picks->count;
  for (int32_t i = 0; i < picks->count; i++) {
    const vlx_pick *pick = &picks->fields[i];
    snprintf(cloud->names[i], sizeof cloud->names[i], "%s", pick->name);
    cloud->fields[i] = (vlx_field){points->stride, pick->type};
    points->stride += vlx_dtype_size(pick->type);
    if (pick->type != VLX_F32) points->fields = cloud->fields;
  }
}

static bool is_copy(const vlx_pick *pick) {
  return pick->column && pick->type == pick->column->type && !pick->scaled && !pick->column->scaled;
}

static bool has_same_rows(const vlx_source *source, const vlx_picks *picks,
                          const vlx_cloud *cloud) {
  bool same = !source->block && !source->text.separator && !source->big_endian &&
              source->row_bytes == cloud->points.stride;
  for (int32_t i = 0; same && i < picks->count; i++) {
    const vlx_pick *pick = &picks->fields[i];
    same = is_copy(pick) && !pick->column->mask && pick->column->offset == cloud->fields[i].offset;
  }
  return same;
}

// Writes the column's type, in the processor's byte order.
static void fetch(const vlx_source_column *column, size_t size, bool swap, const char *from,
                  char *to) {
  if (column->mask) {
    *to = (char)((*from & column->mask) >> __builtin_ctz(column->mask));
  } else if (swap) {
    for (size_t i = 0; i < size; i++) to[i] = from[size - 1 - i];
  } else {
    memcpy(to, from, size);
  }
}

static void store(vlx_dtype type, double value, char *to) {
  if (type == VLX_F64) {
    memcpy(to, &value, sizeof value);
  } else {
    memcpy(to, &(float){(float)value}, sizeof(float));
  }
}

static void convert(const vlx_source *source, const vlx_pick *pick, const char *rows, size_t count,
                    char *to, size_t stride) {
  const vlx_source_column *column = pick->column;
  if (!column) {
    for (size_t i = 0; i < count; i++) store(pick->type, pick->shift, to + i * stride);
    return;
  }
  const size_t size = vlx_dtype_size(column->type);
  const size_t step = source->block ? column->step : source->row_bytes;
  const bool copy = is_copy(pick);
  for (size_t i = 0; i < count; i++, to += stride) {
    const char *from = rows + column->offset + i * step;
    char native[sizeof(double)] = {0};
    if (copy || column->mask || source->big_endian) {
      fetch(column, size, source->big_endian, from, copy ? to : native);
      if (copy) continue;
      from = native;
    }
    double value = vlx_dtype_read(column->type, from);
    if (column->scaled) value = value * column->scale + column->shift;
    store(pick->type, pick->colour ? value : vlx_pick_apply(pick, value), to);
  }
}

static void convert_rows(const vlx_source *source, const vlx_picks *picks, const char *rows,
                         size_t first, size_t count, vlx_cloud *cloud) {
  const size_t stride = cloud->points.stride;
  for (int32_t i = 0; i < picks->count; i++) {
    convert(source, &picks->fields[i], rows, count,
            cloud->memory + first * stride + cloud->fields[i].offset, stride);
  }
}

// Parsing numbers is most of the time that text takes.
static void skip_unpicked_cells(vlx_source *source, const vlx_picks *picks) {
  bool picked[VLX_MAX_COLUMNS] = {0};
  for (int32_t i = 0; i < picks->count; i++) {
    const vlx_source_column *column = picks->fields[i].column;
    if (column) picked[column->offset / sizeof(double)] = true;
  }
  for (int32_t i = 0; i < source->text.cell_count; i++) {
    if (!picked[i]) source->cells[i] = VLX_CELL_UNREAD;
  }
}

static vlx_status load_in_batches(vlx_source *source, const vlx_picks *picks, vlx_cloud *cloud) {
  if (source->text.separator) skip_unpicked_cells(source, picks);
  const size_t batch = BATCH_BYTES / source->row_bytes + 1;
  char *rows = NULL;
  vlx_status status = vlx_source_allocate(source, batch * source->row_bytes, &rows);
  for (size_t first = 0; status == VLX_OK && first < source->count; first += batch) {
    const size_t count = VLX_MIN(batch, source->count - first);
    status = source->text.separator
                 ? vlx_text_read_rows(source, count, rows)
                 : vlx_file_read(source->file, source->start + first * source->row_bytes,
                                 count * source->row_bytes, rows);
    if (status == VLX_OK) convert_rows(source, picks, rows, first, count, cloud);
  }
  vlx_release(source->allocator, rows);
  return status;
}

vlx_status vlx_cloud_load(vlx_source *source, const vlx_picks *picks, vlx_cloud *cloud) {
  if (source->row_bytes == 0) return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it has no fields");
  lay_out(picks, cloud);
  const size_t bytes = source->count * cloud->points.stride;
  VLX_TRY(vlx_source_allocate(source, bytes, &cloud->memory));
  cloud->points.data = cloud->memory;
  cloud->points.count = (int64_t)source->count;
  if (has_same_rows(source, picks, cloud)) {
    return vlx_file_read(source->file, source->start, bytes, cloud->memory);
  }
  if (!source->block) return load_in_batches(source, picks, cloud);
  convert_rows(source, picks, source->block, 0, source->count, cloud);
  return VLX_OK;
}
