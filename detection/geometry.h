// The geometry of boxes, for every device. It works in double, on differences of centres, so that
// neither a far-off nor a needle-thin box loses the digits that matter. The functions on pairs have
// no branch that depends on the data, so that a loop over pairs becomes vector code.
#ifndef VOXLACE_DETECTION_GEOMETRY_H
#define VOXLACE_DETECTION_GEOMETRY_H

#include <float.h>

#include "core/math.h"
#include "voxlace/boxes.h"

// A box of any kind, ready to be compared. Half sizes are never negative.
typedef struct vlx_shape {
  double x, y, z;
  double half_x, half_y, half_z;
  double cosine, sine;
} vlx_shape;

VLX_SHARED int32_t vlx_box_columns(vlx_box_kind kind) {
  if (kind == VLX_BOX_CENTER) return 2;
  return kind == VLX_BOX_2D ? 4 : 7;
}

VLX_SHARED bool vlx_box_is_rotated(vlx_box_kind kind) {
  return kind == VLX_BOX_FOOTPRINT || kind == VLX_BOX_VOLUME;
}

VLX_SHARED bool vlx_box_is_finite(vlx_box_kind kind, const float *row) {
  bool finite = true;
  for (int32_t i = 0; i < vlx_box_columns(kind); i++) finite &= fabsf(row[i]) <= FLT_MAX;
  return finite;
}

// A flat kind gets a height of 1, so that its volume is its area.
VLX_SHARED vlx_shape vlx_shape_of(vlx_box_kind kind, int32_t offset, const float *row) {
  vlx_shape shape = {0, 0, 0, 0, 0, 0.5, 1, 0};
  if (!vlx_box_is_finite(kind, row)) return shape;
  shape.x = row[0];
  shape.y = row[1];
  if (kind == VLX_BOX_CENTER) return shape;
  if (kind == VLX_BOX_2D) {
    shape.half_x = vlx_max((row[2] - shape.x + offset) / 2, 0);
    shape.half_y = vlx_max((row[3] - shape.y + offset) / 2, 0);
    shape.x += shape.half_x;
    shape.y += shape.half_y;
    return shape;
  }
  shape.half_x = vlx_max(row[3], 0) / 2;
  shape.half_y = vlx_max(row[4], 0) / 2;
  if (vlx_box_is_rotated(kind)) vlx_sincos(row[6], &shape.sine, &shape.cosine);
  if (kind == VLX_BOX_VOLUME) {
    shape.z = row[2];
    shape.half_z = vlx_max(row[5], 0) / 2;
  }
  return shape;
}

VLX_SHARED double vlx_shape_area(const vlx_shape *shape) {
  return 4 * shape->half_x * shape->half_y;
}

VLX_SHARED double vlx_shape_volume(const vlx_shape *shape) {
  return vlx_shape_area(shape) * (2 * shape->half_z);
}

// For a shape of VLX_BOX_VOLUME that is not empty.
VLX_SHARED bool vlx_shape_holds(const vlx_shape *shape, const float *point) {
  const double x = point[0] - shape->x;
  const double y = point[1] - shape->y;
  return fabs(x * shape->cosine + y * shape->sine) <= shape->half_x &&
         fabs(y * shape->cosine - x * shape->sine) <= shape->half_y &&
         fabs(point[2] - shape->z) <= shape->half_z;
}

// The length that two intervals share, if their centres are `apart`.
VLX_SHARED double vlx_shared_length(double apart, double half_a, double half_b) {
  return vlx_clamp(half_a + half_b - fabs(apart), 0, 2 * vlx_min(half_a, half_b));
}

VLX_SHARED double vlx_upright_shared_area(const vlx_shape *a, const vlx_shape *b) {
  return vlx_shared_length(a->x - b->x, a->half_x, b->half_x) *
         vlx_shared_length(a->y - b->y, a->half_y, b->half_y);
}

typedef struct vlx_xy {
  double x, y;
} vlx_xy;

VLX_SHARED vlx_xy vlx_xy_of(double x, double y) {
  const vlx_xy point = {x, y};
  return point;
}

VLX_SHARED vlx_xy vlx_xy_clamp(vlx_xy point, vlx_xy low, vlx_xy high) {
  return vlx_xy_of(vlx_clamp(point.x, low.x, high.x), vlx_clamp(point.y, low.y, high.y));
}

// Clamps each point of an edge into the rectangle from -half to half, and integrates x dy along the
// path that results. The edge rises in both x and y, and `slope` is (dx/dy, dy/dx).
VLX_SHARED double vlx_clamped_edge_area(vlx_xy from, vlx_xy to, vlx_xy slope, vlx_xy half) {
  const vlx_xy corner = vlx_xy_of(-half.x, -half.y);
  const vlx_xy first = vlx_xy_clamp(from, corner, half);
  const vlx_xy last = vlx_xy_clamp(to, corner, half);
  // The path runs along a side, crosses the rectangle, and runs along another side.
  const vlx_xy enters = vlx_xy_clamp(
      vlx_xy_of(from.x + (first.y - from.y) * slope.x, from.y + (first.x - from.x) * slope.y),
      first, last);
  const vlx_xy leaves = vlx_xy_clamp(
      vlx_xy_of(from.x + (last.y - from.y) * slope.x, from.y + (last.x - from.x) * slope.y), first,
      last);
  return first.x * (enters.y - first.y) + (enters.x + leaves.x) / 2 * (leaves.y - enters.y) +
         last.x * (last.y - leaves.y);
}

// The area shared by the upright rectangle from -half to half, and the one of half sizes `other`
// around `centre` that is turned by up to a quarter turn.
//
// Clamping the second one's outline into the first leaves a closed path around just that area. The
// area is thus a continuous function of the corners, with no vertices to sort and no special case
// for edges that coincide.
VLX_SHARED double vlx_clamped_outline_area(vlx_xy half, vlx_xy centre, vlx_xy other, double cosine,
                                           double sine) {
  const vlx_xy u = vlx_xy_of(cosine * other.x, sine * other.x);
  const vlx_xy v = vlx_xy_of(sine * other.y, cosine * other.y);
  const vlx_xy bottom = vlx_xy_of(centre.x - (u.x - v.x), centre.y - (u.y + v.y));
  const vlx_xy right = vlx_xy_of(centre.x + (u.x + v.x), centre.y + (u.y - v.y));
  const vlx_xy top = vlx_xy_of(centre.x + (u.x - v.x), centre.y + (u.y + v.y));
  const vlx_xy left = vlx_xy_of(centre.x - (u.x + v.x), centre.y - (u.y - v.y));
  // The small term changes no sine but 0, and keeps the slopes finite.
  const vlx_xy along = vlx_xy_of(cosine / (sine + 1e-150), sine / (cosine + 1e-150));
  const vlx_xy across = vlx_xy_of(along.y, along.x);
  // Each edge is mirrored until it rises, and each mirroring changes the sign.
  const double area =
      vlx_clamped_edge_area(bottom, right, along, half) -
      vlx_clamped_edge_area(vlx_xy_of(-right.x, right.y), vlx_xy_of(-top.x, top.y), across, half) +
      vlx_clamped_edge_area(vlx_xy_of(-top.x, -top.y), vlx_xy_of(-left.x, -left.y), along, half) -
      vlx_clamped_edge_area(vlx_xy_of(left.x, -left.y), vlx_xy_of(bottom.x, -bottom.y), across,
                            half);

  // Rounding leaves a trace of area where there is none, so a separating axis decides that.
  const double gap_x = fabs(centre.x) - (half.x + (u.x + v.x));
  const double gap_y = fabs(centre.y) - (half.y + (u.y + v.y));
  const double gap_u =
      fabs(centre.x * cosine + centre.y * sine) - (other.x + (half.x * cosine + half.y * sine));
  const double gap_v =
      fabs(centre.y * cosine - centre.x * sine) - (other.y + (half.x * sine + half.y * cosine));
  const double gap = vlx_max(vlx_max(gap_x, gap_y), vlx_max(gap_u, gap_v));
  return vlx_clamp(area, 0, gap < 0 ? DBL_MAX : 0);
}

VLX_SHARED double vlx_rotated_shared_area(const vlx_shape *a, const vlx_shape *b) {
  // In the frame of the longer box, the rounding errors are small beside that box's own area.
  const bool in_a = vlx_max(a->half_x, a->half_y) >= vlx_max(b->half_x, b->half_y);
  const vlx_xy axis = vlx_xy_of(in_a ? a->cosine : b->cosine, in_a ? a->sine : b->sine);
  const vlx_xy half = vlx_xy_of(in_a ? a->half_x : b->half_x, in_a ? a->half_y : b->half_y);
  const vlx_xy other = vlx_xy_of(in_a ? b->half_x : a->half_x, in_a ? b->half_y : a->half_y);
  const double cosine = a->cosine * b->cosine + a->sine * b->sine;
  const double sine = (a->cosine * b->sine - a->sine * b->cosine) * (in_a ? 1 : -1);
  // A half turn of the pair changes nothing, so the direction between the centres has no sign, and
  // a mirror image brings the angle between the boxes into the first quadrant.
  const vlx_xy apart = vlx_xy_of(b->x - a->x, b->y - a->y);
  const vlx_xy centre =
      vlx_xy_of(apart.x * axis.x + apart.y * axis.y,
                (apart.y * axis.x - apart.x * axis.y) * copysign(1.0, cosine * sine));
  return vlx_min(vlx_clamped_outline_area(half, centre, other, fabs(cosine), fabs(sine)),
                 vlx_min(vlx_shape_area(a), vlx_shape_area(b)));
}

// The IoU of two shapes, or with `intersection` what they share, or for VLX_BOX_CENTER their
// distance. Callers round it to float32 before they store or compare it.
VLX_SHARED double vlx_measure(vlx_box_kind kind, bool intersection, const vlx_shape *a,
                              const vlx_shape *b) {
  if (kind == VLX_BOX_CENTER) {
    return sqrt((a->x - b->x) * (a->x - b->x) + (a->y - b->y) * (a->y - b->y));
  }
  const double area =
      vlx_box_is_rotated(kind) ? vlx_rotated_shared_area(a, b) : vlx_upright_shared_area(a, b);
  const double shared = area * vlx_shared_length(a->z - b->z, a->half_z, b->half_z);
  // The last term changes no union but an empty one.
  const double joined = vlx_shape_volume(a) + vlx_shape_volume(b) - shared + DBL_MIN;
  return intersection ? shared : shared / joined;
}

#endif
