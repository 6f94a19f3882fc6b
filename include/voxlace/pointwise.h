// Activations and arithmetic. Each call borrows its manager's arena and stream. A result may be the
// same matrix as an argument that has no route, and otherwise shares no element with any.
//
// A slice of channels needs no call: it is a vlx_matrix with the pitch of the whole.
#ifndef VOXLACE_POINTWISE_H
#define VOXLACE_POINTWISE_H

#include "voxlace/route.h"

// As PyTorch's functions of the same names.
typedef enum vlx_activation {
  VLX_IDENTITY = 0,
  VLX_RELU,
  VLX_LEAKY_RELU,  // `alpha` is the slope below zero.
  VLX_ELU,         // Tends to minus `alpha`.
  VLX_GELU,        // The exact one, by the error function.
  VLX_SILU,
  VLX_SIGMOID,
  VLX_TANH,
  VLX_SOFTMAX,  // Over the channels.
} vlx_activation;

VLX_API vlx_status vlx_activate(vlx_manager *manager, vlx_activation activation, float alpha,
                                const vlx_matrix *in, const vlx_matrix *out);

// For ReLU, its output serves as `in`.
VLX_API vlx_status vlx_activate_backward(vlx_manager *manager, vlx_activation activation,
                                         float alpha, const vlx_matrix *in,
                                         const vlx_matrix *out_gradient,
                                         const vlx_matrix *in_gradient);

typedef enum vlx_arithmetic {
  VLX_ADD = 0,
  VLX_SUBTRACT,
  VLX_MULTIPLY,
} vlx_arithmetic;

typedef struct vlx_operand {
  vlx_matrix matrix;
  // NULL if `matrix` has the rows of the result. Otherwise a route onto those rows on which none
  // takes more than one; a row that takes none gets zeros.
  const vlx_route *route;
} vlx_operand;

// out = a + b, a - b or a * b.
VLX_API vlx_status vlx_combine(vlx_manager *manager, vlx_arithmetic arithmetic,
                               const vlx_operand *a, const vlx_operand *b, const vlx_matrix *out);

// Either gradient may be NULL. Neither shares an element with another argument.
VLX_API vlx_status vlx_combine_backward(vlx_manager *manager, vlx_arithmetic arithmetic,
                                        const vlx_operand *a, const vlx_operand *b,
                                        const vlx_matrix *out_gradient,
                                        const vlx_matrix *a_gradient, const vlx_matrix *b_gradient);

#endif
