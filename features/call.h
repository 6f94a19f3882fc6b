// What the public operators have in common: checked views of callers' matrices, and a scope.
#ifndef VOXLACE_FEATURES_CALL_H
#define VOXLACE_FEATURES_CALL_H

#include "coords/manager.h"
#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "voxlace/backend/features.h"

vlx_status vlx_check_channels(int32_t channels);

// Checks a caller's matrix, wherever its data is. `name` is for the message.
vlx_status vlx_matrix_view(const vlx_matrix *matrix, const char *name, int32_t rows,
                           int32_t channels, vlx_rows *view);

// A matrix that an operator is given.
typedef struct vlx_argument {
  const char *name;
  vlx_count count;
  vlx_rows rows;
} vlx_argument;

enum { VLX_ANY = -1 };

// As vlx_matrix_view(), for one in the device's memory. `rows` and `channels` may be VLX_ANY.
vlx_status vlx_take_matrix(const vlx_manager *manager, const vlx_matrix *matrix, const char *name,
                           int32_t rows, int32_t channels, vlx_argument *argument);
// For a matrix shaped like `other`.
vlx_status vlx_take_like(const vlx_manager *manager, const vlx_matrix *matrix, const char *name,
                         const vlx_argument *other, vlx_argument *argument);

// Each fails if the two share an element; the second lets them be the same matrix.
vlx_status vlx_check_apart(const vlx_argument *a, const vlx_argument *b);
vlx_status vlx_check_same_or_apart(const vlx_argument *a, const vlx_argument *b);

typedef struct vlx_backward_arguments {
  vlx_argument in;
  vlx_argument out_gradient;
  vlx_argument in_gradient;
} vlx_backward_arguments;

// For three matrices of one shape, of which the last may be NULL, or one of the others.
vlx_status vlx_take_backward(const vlx_manager *manager, int32_t rows, const vlx_matrix *in,
                             const vlx_matrix *out_gradient, const vlx_matrix *in_gradient,
                             vlx_backward_arguments *given);

// Functions under a call take scratch without a scope of their own.
typedef struct vlx_call {
  vlx_arena *arena;
  vlx_scope scope;
  vlx_float_mode callers;
} vlx_call;

vlx_call vlx_call_begin(vlx_manager *manager);
// Frees the scratch, and returns `status`. Kept blocks stay, since the manager may list them.
vlx_status vlx_call_end(const vlx_call *call, vlx_status status);

#endif
