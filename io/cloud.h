// The steps from a source to a cloud: pick its columns, load them, and settle their units.
#ifndef VOXLACE_IO_CLOUD_H
#define VOXLACE_IO_CLOUD_H

#include "io/source.h"

struct vlx_cloud {
  vlx_allocator allocator;
  char *memory;
  vlx_points points;
  vlx_field fields[VLX_MAX_FIELDS];
  char names[VLX_MAX_FIELDS][VLX_MAX_NAME_BYTES];
  char notes[1024];
};

// Where one field of a cloud comes from.
typedef struct vlx_pick {
  const char *name;
  const vlx_source_column *column;  // NULL for the constant `shift`.
  vlx_dtype type;                   // In the cloud.
  bool mapped;                      // The user chose the column.
  bool guessed;                     // Only its place speaks for the column.
  bool colour;
  bool scaled;  // If so, the value is the column's * factor / divisor + shift.
  double factor;
  double divisor;
  double shift;
} vlx_pick;

typedef struct vlx_picks {
  int32_t count;
  vlx_pick fields[VLX_MAX_FIELDS];
} vlx_picks;

vlx_status vlx_pick_all(const vlx_source *source, vlx_picks *picks);
vlx_status vlx_pick_requested(const vlx_source *source, const vlx_cloud_request *request,
                              vlx_picks *picks);

// Colours are loaded as they are stored; vlx_cloud_settle_units() finishes them.
vlx_status vlx_cloud_load(vlx_source *source, const vlx_picks *picks, vlx_cloud *cloud);
vlx_status vlx_cloud_settle_units(const vlx_source *source, const vlx_picks *picks,
                                  vlx_cloud *cloud);

static inline double vlx_pick_apply(const vlx_pick *pick, double value) {
  return pick->scaled ? value * pick->factor / pick->divisor + pick->shift : value;
}

// Adds a line to the notes, if it fits.
__attribute__((format(printf, 2, 3))) void vlx_cloud_note(vlx_cloud *cloud, const char *format,
                                                          ...);

#endif
