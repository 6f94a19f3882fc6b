#include "gpu/features/primitives.h"

const vlx_route_ops vlx_gpu_route_ops = {
    .from_pairing = vlx_gpu_from_pairing,
    .reverse = vlx_gpu_reverse,
    .corners = vlx_gpu_corners,
    .reduce = vlx_gpu_reduce,
};

const vlx_pointwise_ops vlx_gpu_pointwise_ops = {
    .by_element = vlx_gpu_by_element,
    .by_row = vlx_gpu_by_row,
    .by_column = vlx_gpu_by_column,
};
