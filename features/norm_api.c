// The public calls for normalisation.
#include "features/call.h"
#include "features/matrices.h"
#include "features/norm.h"

// Leaves `rows` VLX_ANY without a key.
static vlx_status start(vlx_manager *manager, const vlx_key *key, vlx_normalizing *self) {
  VLX_REQUIRE(manager, "the manager is NULL");
  *self = (vlx_normalizing){.manager = manager, .rows.capacity = VLX_ANY};
  if (!key) return VLX_OK;
  VLX_TRY(vlx_manager_find(manager, key, &self->map));
  self->order = self->map->set.caller_rows;
  self->rows = self->map->set.rows;
  return VLX_OK;
}

static vlx_status take_norm(const vlx_norm *norm, const vlx_argument *in, vlx_normalizing *self) {
  VLX_REQUIRE(norm, "the norm is NULL");
  VLX_REQUIRE((unsigned)norm->kind <= VLX_NORM_L2, "%d is not a kind of norm", norm->kind);
  VLX_TRY(vlx_check_eps(norm->eps));
  VLX_REQUIRE(norm->kind != VLX_NORM_BATCH || (norm->mean && norm->variance),
              "a batch norm needs its mean and its variance");
  VLX_REQUIRE(norm->kind != VLX_NORM_INSTANCE || self->map, "an instance norm needs a map's key");
  VLX_REQUIRE(norm->kind != VLX_NORM_L2 || (!norm->weight && !norm->bias),
              "an L2 norm has no weight and no bias");
  const vlx_context *context = self->manager->queue.context;
  VLX_REQUIRE_ON_DEVICE(context, norm->weight);
  VLX_REQUIRE_ON_DEVICE(context, norm->bias);
  VLX_REQUIRE_ON_DEVICE(context, norm->mean);
  VLX_REQUIRE_ON_DEVICE(context, norm->variance);
  self->norm = *norm;
  self->rows = in->count;
  self->in = in->rows;
  return VLX_OK;
}

vlx_status vlx_moments(vlx_manager *manager, const vlx_key *key, const vlx_matrix *in, float *mean,
                       float *variance) {
  vlx_normalizing self;
  vlx_argument from;
  VLX_TRY(start(manager, key, &self));
  VLX_TRY(vlx_take_matrix(manager, in, "input", self.rows.capacity, VLX_ANY, &from));
  VLX_REQUIRE_POINTER(mean);
  VLX_REQUIRE_POINTER(variance);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, mean);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, variance);
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(
      &call, vlx_moments_of_rows(&manager->queue, from.count, vlx_in_order(from.rows, self.order),
                                 mean, variance));
}

vlx_status vlx_normalize(vlx_manager *manager, const vlx_key *key, const vlx_norm *norm,
                         const vlx_matrix *in, const vlx_matrix *out) {
  vlx_normalizing self;
  vlx_argument from;
  vlx_argument to;
  VLX_TRY(start(manager, key, &self));
  VLX_TRY(vlx_take_matrix(manager, in, "input", self.rows.capacity, VLX_ANY, &from));
  VLX_TRY(vlx_take_like(manager, out, "output", &from, &to));
  VLX_TRY(vlx_check_same_or_apart(&to, &from));
  VLX_TRY(take_norm(norm, &from, &self));
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_normalize_rows(&self, to.rows));
}

static vlx_status check_gradients(const vlx_normalizing *self,
                                  const vlx_norm_gradients *gradients) {
  VLX_REQUIRE(self->norm.kind != VLX_NORM_L2 || (!gradients->weight && !gradients->bias),
              "an L2 norm has no weight and no bias");
  if (gradients->total_rows || gradients->total_weight || gradients->total_bias) {
    VLX_REQUIRE(self->norm.kind == VLX_NORM_BATCH && self->norm.training,
                "only a batch norm in training takes totals");
    VLX_REQUIRE(gradients->total_weight && gradients->total_bias &&
                    gradients->total_rows >= self->rows.capacity,
                "the totals need both gradients, and at least this call's rows");
  }
  const vlx_context *context = self->manager->queue.context;
  VLX_REQUIRE_ON_DEVICE(context, gradients->weight);
  VLX_REQUIRE_ON_DEVICE(context, gradients->bias);
  VLX_REQUIRE_ON_DEVICE(context, gradients->total_weight);
  VLX_REQUIRE_ON_DEVICE(context, gradients->total_bias);
  return VLX_OK;
}

vlx_status vlx_normalize_backward(vlx_manager *manager, const vlx_key *key, const vlx_norm *norm,
                                  const vlx_matrix *in, const vlx_matrix *out_gradient,
                                  const vlx_norm_gradients *gradients) {
  VLX_REQUIRE_POINTER(gradients);
  vlx_normalizing self;
  vlx_backward_arguments given;
  VLX_TRY(start(manager, key, &self));
  VLX_TRY(vlx_take_backward(manager, self.rows.capacity, in, out_gradient, gradients->in, &given));
  VLX_TRY(take_norm(norm, &given.in, &self));
  VLX_TRY(check_gradients(&self, gradients));
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_normalize_rows_backward(&self, given.out_gradient.rows,
                                                         given.in_gradient.rows, gradients));
}
