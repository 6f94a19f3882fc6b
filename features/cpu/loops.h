// The inner loops of the pointwise primitives and of reduce(), compiled once per instruction set.
#ifndef VOXLACE_FEATURES_CPU_LOOPS_H
#define VOXLACE_FEATURES_CPU_LOOPS_H

#include "core/isa.h"
#include "core/parallel.h"
#include "voxlace/backend/pointwise.h"
#include "voxlace/backend/routes.h"

// Scratch rows are padded to a multiple of this many values.
enum { VLX_BLOCK_LANES = 16 };

typedef struct vlx_element_loops {
  // `zeros` is [channels], and needed only if a source can lack a row.
  void (*run)(const vlx_element_job *job, const float *zeros, vlx_range rows);
} vlx_element_loops;

typedef struct vlx_row_loops {
  void (*run)(const vlx_row_job *job, vlx_range rows);
} vlx_row_loops;

typedef struct vlx_column_loops {
  // Writes a chunk's `totals` [2][padded channels].
  void (*run)(const vlx_column_job *job, int32_t group, int32_t begin, int32_t end, double *totals);
} vlx_column_loops;

typedef struct vlx_reduce_loops {
  // `tap_factors` is [taps][padded channels], if the job has a kernel.
  void (*run)(const vlx_reduce_job *job, const float *tap_factors, vlx_range rows);
} vlx_reduce_loops;

VLX_ISA_DECLARE(vlx_element_loops, vlx_element_loops);
VLX_ISA_DECLARE(vlx_row_loops, vlx_row_loops);
VLX_ISA_DECLARE(vlx_column_loops, vlx_column_loops);
VLX_ISA_DECLARE(vlx_reduce_loops, vlx_reduce_loops);

#endif
