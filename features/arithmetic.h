// vlx_combine() and its gradient, on rows that are checked and in order.
#ifndef VOXLACE_FEATURES_ARITHMETIC_H
#define VOXLACE_FEATURES_ARITHMETIC_H

#include "features/route.h"

typedef struct vlx_combination {
  vlx_arithmetic arithmetic;
  vlx_count rows;
  vlx_rows operands[2];
  const vlx_route *routes[2];  // Each may be NULL.
} vlx_combination;

vlx_status vlx_check_arithmetic(vlx_arithmetic arithmetic);

vlx_status vlx_combine_rows(const vlx_queue *queue, const vlx_combination *self, vlx_rows out);
// For operand 0 or 1.
vlx_status vlx_combine_rows_backward(const vlx_queue *queue, const vlx_combination *self,
                                     int operand, vlx_rows out_gradient, vlx_rows gradient);

#endif
