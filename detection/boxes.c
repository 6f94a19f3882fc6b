// The public calls: they check their arguments and hand them to the back end.
#include "detection/boxes.h"

#include "core/context.h"
#include "core/error.h"
#include "detection/suppression.h"
#include "voxlace/backend/boxes.h"

static vlx_status check_count(const char *name, int32_t rows) {
  VLX_REQUIRE(rows >= 0, "`%s` has %d rows", name, rows);
  if (rows > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "`%s` has %d rows; the limit is %d", name, rows, VLX_MAX_ROWS);
  }
  return VLX_OK;
}

// `layout` names the `columns` that are read.
static vlx_status view_rows(const char *name, const vlx_matrix *matrix, int32_t columns,
                            const char *layout, vlx_box_rows *rows) {
  VLX_REQUIRE(matrix, "`%s` is NULL", name);
  VLX_TRY(check_count(name, matrix->rows));
  *rows = (vlx_box_rows){.data = matrix->data,
                         .pitch = matrix->pitch ? matrix->pitch : matrix->channels,
                         .count = {.capacity = matrix->rows}};
  if (matrix->rows == 0) {
    rows->pitch = columns;
    return VLX_OK;
  }
  VLX_REQUIRE(matrix->data, "`%s` has %d rows but no data", name, matrix->rows);
  VLX_REQUIRE(matrix->channels >= columns, "`%s` has %d columns, and needs the %d of %s", name,
              matrix->channels, columns, layout);
  VLX_REQUIRE(rows->pitch >= matrix->channels, "`%s` has a pitch of %lld, under its %d columns",
              name, (long long)rows->pitch, matrix->channels);
  return VLX_OK;
}

static vlx_status view_boxes(const char *name, const vlx_matrix *matrix, vlx_box_kind kind,
                             vlx_box_rows *rows) {
  const char *layout = "(x, y, z, dx, dy, dz, yaw)";
  if (kind == VLX_BOX_2D) layout = "(x1, y1, x2, y2)";
  if (kind == VLX_BOX_CENTER) layout = "(x, y)";
  return view_rows(name, matrix, vlx_box_columns(kind), layout, rows);
}

static vlx_status check_kind(vlx_box_kind kind, int32_t offset) {
  VLX_REQUIRE((unsigned)kind <= VLX_BOX_CENTER, "%d is not a kind of box", (int)kind);
  VLX_REQUIRE(offset == 0 || offset == 1, "the offset is %d; it must be 0 or 1", offset);
  VLX_REQUIRE(offset == 0 || kind == VLX_BOX_2D, "only 2D boxes take an offset");
  return VLX_OK;
}

typedef struct iou_call {
  vlx_iou_options options;
  vlx_box_rows a;
  vlx_box_rows b;
  float *out;
} iou_call;

static vlx_status run_iou(const vlx_queue *queue, void *job) {
  const iou_call *call = job;
  VLX_TRY(queue->backend->boxes->iou(queue, &call->options, call->a, call->b, call->out));
  return queue->backend->wait(queue);
}

vlx_status vlx_box_iou(vlx_context *context, const vlx_iou_options *options, const vlx_matrix *a,
                       const vlx_matrix *b, const vlx_workspace *workspace, float *out) {
  VLX_REQUIRE_POINTER(context);
  iou_call call = {.options = options ? *options : (vlx_iou_options){0}};
  call.out = out;
  VLX_TRY(check_kind(call.options.kind, call.options.offset));
  VLX_REQUIRE(call.options.kind != VLX_BOX_CENTER, "centres have no IoU");
  VLX_TRY(view_boxes("a", a, call.options.kind, &call.a));
  VLX_TRY(view_boxes("b", b, call.options.kind, &call.b));
  VLX_REQUIRE(!call.options.aligned || a->rows == b->rows,
              "an aligned IoU needs as many rows in `a` as in `b`, not %d and %d", a->rows,
              b->rows);
  if (a->rows == 0 || b->rows == 0) return VLX_OK;
  VLX_REQUIRE_POINTER(out);
  VLX_REQUIRE_ON_DEVICE(context, a->data);
  VLX_REQUIRE_ON_DEVICE(context, b->data);
  VLX_REQUIRE_ON_DEVICE(context, out);
  return vlx_context_call(context, workspace, run_iou, &call);
}

typedef struct points_call {
  vlx_box_rows points;
  vlx_box_rows boxes;
  int32_t *first;
  uint8_t *inside;
} points_call;

static vlx_status run_points_in_boxes(const vlx_queue *queue, void *job) {
  const points_call *call = job;
  VLX_TRY(queue->backend->boxes->points_in_boxes(queue, call->points, call->boxes, call->first,
                                                 call->inside));
  return queue->backend->wait(queue);
}

vlx_status vlx_points_in_boxes(vlx_context *context, const vlx_matrix *points,
                               const vlx_matrix *boxes, const vlx_workspace *workspace,
                               int32_t *first, uint8_t *inside) {
  VLX_REQUIRE_POINTER(context);
  points_call call;
  call.first = first;
  call.inside = inside;
  VLX_TRY(view_rows("points", points, 3, "(x, y, z)", &call.points));
  VLX_TRY(view_boxes("boxes", boxes, VLX_BOX_VOLUME, &call.boxes));
  VLX_REQUIRE_ON_DEVICE(context, points->data);
  VLX_REQUIRE_ON_DEVICE(context, boxes->data);
  VLX_REQUIRE_ON_DEVICE(context, first);
  VLX_REQUIRE_ON_DEVICE(context, inside);
  return vlx_context_call(context, workspace, run_points_in_boxes, &call);
}

vlx_nms_options vlx_nms_defaults(vlx_box_kind kind, float threshold) {
  return (vlx_nms_options){
      .kind = kind, .threshold = threshold, .sigma = 0.5F, .min_score = 0.001F};
}

static vlx_status check_soft_options(const vlx_nms_options *options) {
  VLX_REQUIRE(options->kind != VLX_BOX_CENTER, "soft-NMS needs an IoU, and centres have none");
  VLX_REQUIRE(options->min_score >= 0, "min_score is %g; it must be 0 or more", options->min_score);
  VLX_REQUIRE(options->method != VLX_NMS_SOFT_GAUSSIAN || options->sigma > 0,
              "sigma is %g; it must be positive", options->sigma);
  return VLX_OK;
}

vlx_status vlx_nms_check_options(const vlx_nms_options *options) {
  VLX_TRY(check_kind(options->kind, options->offset));
  VLX_REQUIRE((unsigned)options->method <= VLX_NMS_SOFT_GAUSSIAN, "%d is not a method of NMS",
              (int)options->method);
  if (options->kind == VLX_BOX_CENTER) {
    VLX_REQUIRE(options->threshold >= 0, "the distance threshold is %g; it must be 0 or more",
                options->threshold);
  } else {
    VLX_REQUIRE(options->threshold >= 0 && options->threshold <= 1,
                "the IoU threshold is %g; it must be from 0 to 1", options->threshold);
  }
  VLX_REQUIRE(!isnan(options->score_threshold), "the score threshold is NaN");
  VLX_REQUIRE(!options->pad || options->max_kept > 0, "padding needs a positive max_kept");
  return vlx_nms_is_soft(options) ? check_soft_options(options) : VLX_OK;
}

static vlx_status check_kept(const vlx_nms_options *options, int32_t boxes,
                             const vlx_kept_boxes *kept) {
  VLX_REQUIRE(!vlx_nms_is_soft(options) || !(kept->group_sizes || kept->members),
              "soft-NMS makes no groups");
  if (!kept->indices && !kept->scores && !kept->group_sizes) return VLX_OK;
  const int32_t candidates = vlx_nms_limited(boxes, options->max_candidates);
  const int32_t needed =
      options->pad ? options->max_kept : vlx_nms_limited(candidates, options->max_kept);
  if (kept->capacity < needed) {
    return VLX_FAIL(VLX_ERROR_CAPACITY, "`kept` has a capacity of %d, and NMS may write %d boxes",
                    kept->capacity, needed);
  }
  return VLX_OK;
}

typedef struct nms_call {
  const vlx_nms_options *options;
  vlx_box_rows boxes;
  const float *scores;
  vlx_kept_boxes *kept;
} nms_call;

static vlx_status run_nms(const vlx_queue *queue, void *job) {
  const nms_call *call = job;
  vlx_kept_boxes *kept = call->kept;
  const vlx_nms_outputs out = {kept->indices, kept->scores, kept->group_sizes, kept->members,
                               VLX_SCRATCH(queue->arena, int32_t, 1)};
  VLX_TRY(queue->arena->status);
  VLX_TRY(queue->backend->boxes->nms(queue, call->options, call->boxes, call->scores, &out));
  return vlx_count_read(queue, (vlx_count){.actual = out.count}, &kept->count);
}

vlx_status vlx_nms(vlx_context *context, const vlx_nms_options *options, const vlx_matrix *boxes,
                   const float *scores, const vlx_workspace *workspace, vlx_kept_boxes *kept) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(options);
  VLX_REQUIRE_POINTER(kept);
  VLX_TRY(vlx_nms_check_options(options));
  nms_call call = {.options = options, .scores = scores, .kept = kept};
  VLX_TRY(view_boxes("boxes", boxes, options->kind, &call.boxes));
  if (!scores && boxes->rows > 0) {
    VLX_REQUIRE(!vlx_nms_is_soft(options), "soft-NMS needs scores");
    VLX_REQUIRE(options->score_threshold <= 0, "a score threshold needs scores");
    VLX_REQUIRE(!kept->scores, "there are no scores to write to `kept`");
  }
  VLX_TRY(check_kept(options, boxes->rows, kept));
  VLX_REQUIRE_ON_DEVICE(context, boxes->data);
  VLX_REQUIRE_ON_DEVICE(context, scores);
  VLX_REQUIRE_ON_DEVICE(context, options->labels);
  VLX_REQUIRE_ON_DEVICE(context, kept->indices);
  VLX_REQUIRE_ON_DEVICE(context, kept->scores);
  VLX_REQUIRE_ON_DEVICE(context, kept->group_sizes);
  VLX_REQUIRE_ON_DEVICE(context, kept->members);
  return vlx_context_call(context, workspace, run_nms, &call);
}

vlx_status vlx_boxes_workspace_size(const vlx_context *context, int32_t boxes, size_t *bytes) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(bytes);
  VLX_TRY(check_count("boxes", boxes));
  *bytes = VLX_ALIGNMENT + vlx_arena_footprint(sizeof(int32_t)) +
           context->backend.boxes->footprint(context, boxes);
  return VLX_OK;
}
