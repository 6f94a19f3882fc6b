// Hands a finished frame's outputs and profile to the caller.
#ifndef VOXLACE_NET_RESULT_H
#define VOXLACE_NET_RESULT_H

#include "net/frame.h"
#include "voxlace/model.h"

// The arrays that a result points to; the rest of it is in the frame's arena.
typedef struct vlx_result_room {
  vlx_output *outputs;        // [outputs]
  vlx_layer_profile *layers;  // [nodes]
} vlx_result_room;

// `result` starts zeroed.
vlx_status vlx_result_collect(vlx_frame *frame, vlx_result_room room, vlx_result *result);

#endif
