// The functions of by_column(), on every device. A chunk steps through its rows from
// vlx_column_start(); a group merges its chunks from there too, and then finishes.
#ifndef VOXLACE_FEATURES_COLUMNS_H
#define VOXLACE_FEATURES_COLUMNS_H

#include "voxlace/backend/pointwise.h"

// For a maximum, `second` is the row that has it.
typedef struct vlx_column_total {
  double first;
  double second;
} vlx_column_total;

VLX_SHARED vlx_column_total vlx_column_start(vlx_column_function function) {
  const vlx_column_total start = {0, function == VLX_COLUMN_MAX ? -1.0 : 0.0};
  return start;
}

VLX_SHARED vlx_column_total vlx_column_merge(vlx_column_function function, vlx_column_total total,
                                             vlx_column_total later) {
  if (function == VLX_COLUMN_MAX) {
    const bool wins = (total.second < 0) | (!(later.first <= total.first) & !isnan(total.first));
    total.first = wins ? later.first : total.first;
    total.second = wins ? later.second : total.second;
  } else {
    total.first += later.first;
    if (function != VLX_COLUMN_SUM) total.second += later.second;
  }
  return total;
}

VLX_SHARED vlx_column_total vlx_column_step(vlx_column_function function, vlx_column_total total,
                                            int32_t row, double a, double b, double centre) {
  const double factor = function == VLX_COLUMN_MOMENTS ? a : b - centre;
  const vlx_column_total term = {a, function == VLX_COLUMN_MAX ? row : a * factor};
  return vlx_column_merge(function, total, term);
}

// Writes the results at `place`, which is group * channels + channel, for a group of `rows` rows.
VLX_SHARED void vlx_column_finish(const vlx_column_job *job, int64_t place, int32_t rows,
                                  vlx_column_total total) {
  const double count = rows > 0 ? rows : 1;
  const double mean = total.first / count;
  double second_mean = total.second / count;
  if (job->function == VLX_COLUMN_MOMENTS) {
    second_mean -= mean * mean;
    second_mean = second_mean < 0 ? 0 : second_mean;
  }
  if (job->sums[0]) job->sums[0][place] = (float)total.first;
  if (job->sums[1]) job->sums[1][place] = (float)total.second;
  if (job->means[0]) job->means[0][place] = (float)mean;
  if (job->means[1]) job->means[1][place] = (float)second_mean;
  if (job->winners) job->winners[place] = (int32_t)total.second;
}

#endif
