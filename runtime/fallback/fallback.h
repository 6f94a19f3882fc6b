// A context with a vendor's back end gets a table of wrappers. Each offers its call to the vendor
// and, failing that, stages it on the CPU (see stage.h).
//
// The wrappers' tables are initialized by position, so that the compiler names a primitive that has
// no wrapper yet.
#ifndef VOXLACE_RUNTIME_FALLBACK_FALLBACK_H
#define VOXLACE_RUNTIME_FALLBACK_FALLBACK_H

#include <stdatomic.h>

#include "core/context.h"
#include "core/error.h"
#include "voxlace/backend/boxes.h"
#include "voxlace/backend/heads.h"
#include "voxlace/backend/planes.h"
#include "voxlace/backend/pointwise.h"
#include "voxlace/backend/routes.h"
#include "voxlace/backend/voxelize.h"

// The vendor's primitives. A part that it lacks is all NULL.
typedef struct vlx_vendor_ops {
  vlx_coords_ops coords;
  vlx_kernel_map_ops kernel_maps;
  vlx_voxelize_ops voxelize;
  vlx_feature_ops features;
  vlx_route_ops routes;
  vlx_pointwise_ops pointwise;
  vlx_plane_ops planes;
  vlx_box_ops boxes;
  vlx_head_ops heads;
} vlx_vendor_ops;

#define VLX_OPERATOR_COUNT (sizeof(vlx_vendor_ops) / sizeof(void (*)(void)))

typedef struct vlx_fallback {
  vlx_backend vendor;  // Without its parts.
  vlx_vendor_ops ops;
  atomic_bool reported[VLX_OPERATOR_COUNT];
} vlx_fallback;

// The context's options point at its own copy of the vendor's table.
static inline vlx_fallback *vlx_fallback_of(const vlx_context *context) {
  return (vlx_fallback *)context->options.backend;
}

// Whether the CPU may take scratch from the arenas and workspaces that the vendor uses.
static inline bool vlx_cpu_shares_arena(const vlx_context *context) {
  return !context->backend.open && !context->options.strict;
}

// One call, on its way to the vendor.
typedef struct vlx_offer {
  const vlx_context *context;
  vlx_arena *arena;  // May be NULL.
  const char *name;
  size_t index;
  bool present;
  const char *obstacle;  // Why the vendor is not asked. May be NULL.
  vlx_scope scope;
} vlx_offer;

// Whether the vendor is to be called.
bool vlx_offer_open(vlx_offer *offer);
// Frees what the vendor took, and reports. VLX_OK if the CPU may take the call.
vlx_status vlx_offer_withdraw(const vlx_offer *offer);

// Returns from the function, unless the call is the CPU's to make.
#define VLX_OFFER_WITH(context_, arena_, obstacle_, part, op, ...)                         \
  do {                                                                                     \
    const vlx_vendor_ops *ops_ = &vlx_fallback_of(context_)->ops;                          \
    vlx_offer offer_ = {.context = (context_),                                             \
                        .arena = (arena_),                                                 \
                        .name = #part "." #op,                                             \
                        .index = offsetof(vlx_vendor_ops, part.op) / sizeof ops_->part.op, \
                        .present = ops_->part.op != NULL,                                  \
                        .obstacle = (obstacle_)};                                          \
    if (vlx_offer_open(&offer_) && ops_->part.op) {                                        \
      const vlx_status answer_ = ops_->part.op(__VA_ARGS__);                               \
      if (answer_ != VLX_ERROR_UNSUPPORTED) return answer_;                                \
    }                                                                                      \
    VLX_TRY(vlx_offer_withdraw(&offer_));                                                  \
  } while (0)

#define VLX_OFFER_UNLESS(obstacle, queue, part, op, ...) \
  VLX_OFFER_WITH((queue)->context, (queue)->arena, obstacle, part, op, queue, __VA_ARGS__)
#define VLX_OFFER(queue, part, op, ...) VLX_OFFER_UNLESS(NULL, queue, part, op, __VA_ARGS__)

extern const vlx_coords_ops vlx_fallback_coords_ops;
extern const vlx_kernel_map_ops vlx_fallback_kernel_map_ops;
extern const vlx_voxelize_ops vlx_fallback_voxelize_ops;
extern const vlx_feature_ops vlx_fallback_feature_ops;
extern const vlx_route_ops vlx_fallback_route_ops;
extern const vlx_pointwise_ops vlx_fallback_pointwise_ops;
extern const vlx_plane_ops vlx_fallback_plane_ops;
extern const vlx_head_ops vlx_fallback_head_ops;
extern const vlx_box_ops vlx_fallback_box_ops;

// For blocks from upload() and from pack().
void vlx_fallback_release(const vlx_context *context, void *block);

#endif
