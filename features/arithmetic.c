#include "features/arithmetic.h"

#include "features/call.h"
#include "features/matrices.h"
#include "features/reduce.h"

vlx_status vlx_check_arithmetic(vlx_arithmetic arithmetic) {
  VLX_REQUIRE((unsigned)arithmetic <= VLX_MULTIPLY, "%d is not an arithmetic operation",
              arithmetic);
  return VLX_OK;
}

static vlx_source source_of(const vlx_combination *self, int operand) {
  return vlx_source_through(self->routes[operand], self->operands[operand]);
}

vlx_status vlx_combine_rows(const vlx_queue *queue, const vlx_combination *self, vlx_rows out) {
  static const vlx_element_function functions[] = {[VLX_ADD] = VLX_ELEMENT_ADD,
                                                   [VLX_SUBTRACT] = VLX_ELEMENT_SUBTRACT,
                                                   [VLX_MULTIPLY] = VLX_ELEMENT_MULTIPLY};
  const vlx_element_job job = {.function = functions[self->arithmetic],
                               .rows = self->rows,
                               .sources = {source_of(self, 0), source_of(self, 1)},
                               .out = out};
  return queue->backend->pointwise->by_element(queue, &job);
}

vlx_status vlx_combine_rows_backward(const vlx_queue *queue, const vlx_combination *self,
                                     int operand, vlx_rows out_gradient, vlx_rows gradient) {
  const vlx_route *route = self->routes[operand];
  const bool negates = self->arithmetic == VLX_SUBTRACT && operand == 1;
  const bool multiplies = self->arithmetic == VLX_MULTIPLY;
  if (negates || multiplies || !route) {
    vlx_element_job job = {
        .function = multiplies ? VLX_ELEMENT_MULTIPLY : VLX_ELEMENT_SCALE,
        .rows = self->rows,
        .constants = {negates ? -1 : 1},
        .sources = {{.rows = out_gradient}},
        .out = route ? vlx_scratch_rows(queue, self->rows, gradient.channels) : gradient};
    VLX_TRY(queue->arena->status);
    if (multiplies) job.sources[1] = source_of(self, 1 - operand);
    VLX_TRY(queue->backend->pointwise->by_element(queue, &job));
    out_gradient = job.out;
  }
  if (!route) return VLX_OK;
  return vlx_reduce_rows_backward(route, VLX_REDUCE_SUM, (vlx_rows){0}, out_gradient, gradient);
}

typedef struct checked {
  vlx_combination combination;
  vlx_argument operands[2];
  vlx_argument out;  // Or its gradient.
} checked;

static vlx_status check_route(const vlx_manager *manager, const vlx_route *route,
                              const vlx_route *other) {
  VLX_REQUIRE(route->manager == manager, "an operand's route belongs to another manager");
  VLX_REQUIRE(route->out.single,
              "on an operand's route, a row may take several rows; use vlx_reduce() first");
  VLX_REQUIRE(!other || (other->out.order == route->out.order &&
                         other->out.rows.capacity == route->out.rows.capacity),
              "the operands' routes lead to different rows");
  return VLX_OK;
}

static vlx_status check(const vlx_manager *manager, vlx_arithmetic arithmetic, const vlx_operand *a,
                        const vlx_operand *b, const vlx_matrix *out, const char *out_name,
                        checked *self) {
  VLX_TRY(vlx_check_arithmetic(arithmetic));
  VLX_REQUIRE(a && b, "an operand is NULL");
  if (a->route) VLX_TRY(check_route(manager, a->route, b->route));
  if (b->route) VLX_TRY(check_route(manager, b->route, NULL));
  const vlx_route *any = a->route ? a->route : b->route;
  VLX_TRY(vlx_take_matrix(manager, out, out_name, any ? any->out.rows.capacity : VLX_ANY, VLX_ANY,
                          &self->out));
  self->out.rows.order = any ? any->out.order : NULL;
  self->combination =
      (vlx_combination){arithmetic, self->out.count, .routes = {a->route, b->route}};
  for (int i = 0; i < 2; i++) {
    const vlx_operand *given = i ? b : a;
    const vlx_route_end end = given->route
                                  ? given->route->in
                                  : (vlx_route_end){self->out.count, self->out.rows.order, true};
    VLX_TRY(vlx_take_matrix(manager, &given->matrix, i ? "second operand" : "first operand",
                            end.rows.capacity, self->out.rows.channels, &self->operands[i]));
    self->combination.operands[i] = vlx_in_order(self->operands[i].rows, end.order);
  }
  return VLX_OK;
}

vlx_status vlx_combine(vlx_manager *manager, vlx_arithmetic arithmetic, const vlx_operand *a,
                       const vlx_operand *b, const vlx_matrix *out) {
  checked self;
  VLX_TRY(check(manager, arithmetic, a, b, out, "output", &self));
  for (int i = 0; i < 2; i++) {
    VLX_TRY((self.combination.routes[i] ? vlx_check_apart : vlx_check_same_or_apart)(
        &self.out, &self.operands[i]));
  }
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_combine_rows(&manager->queue, &self.combination, self.out.rows));
}

vlx_status vlx_combine_backward(vlx_manager *manager, vlx_arithmetic arithmetic,
                                const vlx_operand *a, const vlx_operand *b,
                                const vlx_matrix *out_gradient, const vlx_matrix *a_gradient,
                                const vlx_matrix *b_gradient) {
  checked self;
  VLX_TRY(check(manager, arithmetic, a, b, out_gradient, "output's gradient", &self));
  const vlx_matrix *wanted[2] = {a_gradient, b_gradient};
  vlx_argument gradients[2] = {{0}};
  for (int i = 0; i < 2; i++) {
    if (!wanted[i]) continue;
    VLX_TRY(vlx_take_like(manager, wanted[i], i ? "second gradient" : "first gradient",
                          &self.operands[i], &gradients[i]));
    const vlx_argument *others[] = {&self.out, &self.operands[0], &self.operands[1],
                                    &gradients[!i]};
    for (size_t k = 0; k < 4; k++) VLX_TRY(vlx_check_apart(&gradients[i], others[k]));
  }
  const vlx_call call = vlx_call_begin(manager);
  vlx_status status = VLX_OK;
  for (int i = 0; i < 2 && status == VLX_OK; i++) {
    if (!wanted[i]) continue;
    status = vlx_combine_rows_backward(
        &manager->queue, &self.combination, i, self.out.rows,
        vlx_in_order(gradients[i].rows, self.combination.operands[i].order));
  }
  return vlx_call_end(&call, status);
}
