// The primitives that compute by element, by row and by column. Their scalar logic is in
// features/elements.h, features/rows.h and features/columns.h.
#ifndef VOXLACE_BACKEND_POINTWISE_H
#define VOXLACE_BACKEND_POINTWISE_H

#include "voxlace/backend/features.h"

// A matrix that an operation reads. Without data it is all zeros.
typedef struct vlx_source {
  vlx_rows rows;
  // If these have `members`, row r is its first member among `row_capacity` rows, or zeros.
  vlx_segments through;
  int32_t row_capacity;
} vlx_source;

// NULL for zeros.
VLX_SHARED const float *vlx_source_row(const vlx_source *source, int64_t row) {
  if (source->through.members) {
    const int64_t first = vlx_segment_start(&source->through, row);
    row =
        first < vlx_segment_start(&source->through, row + 1) ? source->through.members[first] : -1;
  }
  return row < 0 || !source->rows.data ? NULL : vlx_row_at(&source->rows, row);
}

// Each function, and how many sources it reads.
#define VLX_ELEMENT_FUNCTIONS(X) \
  X(RELU, 1)                     \
  X(LEAKY_RELU, 1)               \
  X(ELU, 1)                      \
  X(GELU, 1)                     \
  X(SILU, 1)                     \
  X(SIGMOID, 1)                  \
  X(TANH, 1)                     \
  X(RELU_GRADIENT, 2)            \
  X(LEAKY_RELU_GRADIENT, 2)      \
  X(ELU_GRADIENT, 2)             \
  X(GELU_GRADIENT, 2)            \
  X(SILU_GRADIENT, 2)            \
  X(SIGMOID_GRADIENT, 2)         \
  X(TANH_GRADIENT, 2)            \
  X(FILL, 0)                     \
  X(SCALE, 1)                    \
  X(ADD, 2)                      \
  X(SUBTRACT, 2)                 \
  X(MULTIPLY, 2)                 \
  X(BLEND, 2)                    \
  X(BLEND_SQUARE, 2)             \
  X(OVER_DEVIATION, 2)           \
  X(NORMALIZE, 4)                \
  X(NORMALIZE_GRADIENT, 6)       \
  X(IS_NUMBER, 1)                \
  X(FOCAL, 3)                    \
  X(FOCAL_GRADIENT, 3)           \
  X(L1, 3)                       \
  X(L1_GRADIENT, 3)              \
  X(ADAMW, 3)

#define VLX_ELEMENT_NAME_(name, sources) VLX_ELEMENT_##name,
typedef enum vlx_element_function { VLX_ELEMENT_FUNCTIONS(VLX_ELEMENT_NAME_) } vlx_element_function;

#define VLX_MAX_SOURCES 6
#define VLX_MAX_CONSTANTS 4

// `out` may be one of the sources, row for row.
typedef struct vlx_element_job {
  vlx_element_function function;
  vlx_count rows;
  float constants[VLX_MAX_CONSTANTS];
  vlx_source sources[VLX_MAX_SOURCES];
  vlx_rows out;
} vlx_element_job;

#define VLX_ROW_FUNCTIONS(X) \
  X(SOFTMAX)                 \
  X(SOFTMAX_GRADIENT)        \
  X(LAYER_NORM)              \
  X(LAYER_NORM_GRADIENT)     \
  X(L2_NORM)                 \
  X(L2_NORM_GRADIENT)        \
  X(CROSS_ENTROPY_GRADIENT)

#define VLX_ROW_NAME_(name) VLX_ROW_##name,
typedef enum vlx_row_function { VLX_ROW_FUNCTIONS(VLX_ROW_NAME_) } vlx_row_function;

// `out` may be `in` or `gradient`, row for row.
typedef struct vlx_row_job {
  vlx_row_function function;
  vlx_count rows;
  float constant;  // A norm's eps, or a loss's scale.
  vlx_rows in;
  vlx_rows gradient;      // Of the output, for the gradients of softmax and the norms.
  const float *weight;    // [channels]; NULL for ones.
  const float *bias;      // [channels]; NULL for zeros.
  const int32_t *labels;  // [rows], for cross-entropy ...
  float *losses;          // ... which also writes these, [rows].
  vlx_rows out;
} vlx_row_job;

// Rows are taken in chunks of this many, counted from the start of their group.
#define VLX_COLUMN_CHUNK 256

typedef enum vlx_column_function {
  VLX_COLUMN_SUM = 0,   // first: a
  VLX_COLUMN_MOMENTS,   // first: a; second, as a mean: the biased variance of a
  VLX_COLUMN_PRODUCTS,  // first: a; second: a * (b - centre)
  VLX_COLUMN_MAX,       // first, as a sum: the maximum of a
} vlx_column_function;

// Reduces each column within each group of consecutive rows: one chain in double over each chunk,
// and one over a group's chunks.
typedef struct vlx_column_job {
  vlx_column_function function;
  vlx_count rows;
  vlx_count groups;
  const int32_t *starts;  // [groups + 1]; NULL for one group of all rows.
  vlx_rows a;
  vlx_rows b;
  const float *centres;  // [groups, channels]; NULL for zeros.
  // Out, each optional, [groups, channels]: of the first and the second quantity.
  float *sums[2];
  float *means[2];
  int32_t *winners;  // Of a maximum: the first row that has it.
} vlx_column_job;

typedef struct vlx_pointwise_ops {
  vlx_status (*by_element)(const vlx_queue *queue, const vlx_element_job *job);
  vlx_status (*by_row)(const vlx_queue *queue, const vlx_row_job *job);
  vlx_status (*by_column)(const vlx_queue *queue, const vlx_column_job *job);
} vlx_pointwise_ops;

#endif
