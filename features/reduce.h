// vlx_reduce() and its gradient, on rows that are checked and in order.
#ifndef VOXLACE_FEATURES_REDUCE_H
#define VOXLACE_FEATURES_REDUCE_H

#include "features/route.h"

vlx_status vlx_check_reduction(vlx_reduction reduction, bool has_weights);

// A sum over the route.
vlx_reduce_job vlx_reduce_job_over(const vlx_route *route, vlx_rows in, vlx_rows out);

vlx_status vlx_reduce_rows(const vlx_route *route, vlx_reduction reduction, vlx_rows in,
                           vlx_rows out);
vlx_status vlx_reduce_rows_backward(const vlx_route *route, vlx_reduction reduction, vlx_rows in,
                                    vlx_rows out_gradient, vlx_rows in_gradient);

#endif
