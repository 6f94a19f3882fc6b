// Lays out a road, its traffic, a crossing, and the lots on both sides.
#include <math.h>

#include "examples/street/scene.h"

static const double reach = 66;  // Of the street, each way.

typedef struct road {
  street_pose middle;
  double curvature;
  double half_width;  // Of the lanes.
  double crossing;    // How far along it is.
} road;

// Facing along the road.
static street_pose on_road(const road *way, double along, double left) {
  const street_pose middle = street_moved(way->middle, along, way->curvature * along * along / 2);
  return street_moved(street_turned(middle, way->curvature * along), 0, left);
}

static void add_traffic(street_scene *scene, const road *way, double left, double longest_gap) {
  double along = -reach + street_uniform(scene, 0, longest_gap);
  while (along < reach) {
    street_pose at = on_road(way, along, left + street_uniform(scene, -0.4, 0.4));
    if (left > 0) at = street_turned(at, M_PI);
    if (street_chance(scene, 0.1)) at = street_turned(at, street_uniform(scene, -0.7, 0.7));
    (street_chance(scene, 0.07) ? street_add_lorry : street_add_car)(scene, at);
    along += street_uniform(scene, 5.5, longest_gap);
  }
}

// A stretch of one side of the road, which is filled from the kerb outward.
typedef struct lot {
  street_pose kerb;  // Its middle, facing so that the lot is on the left.
  double length;
  double used;  // Of its depth.
} lot;

// Takes a strip of the lot, and returns its middle.
static street_pose take_strip(lot *place, double width) {
  place->used += width;
  return street_moved(place->kerb, 0, place->used - width / 2);
}

// Adds about `count` things at random in the rectangle around `middle`.
static void scatter(street_scene *scene, void (*add)(street_scene *, street_pose), double count,
                    street_pose middle, double length, double width) {
  for (int i = (int)(count * street_uniform(scene, 0, 2) + 0.5); i > 0; i--) {
    const double forward = length * street_uniform(scene, -0.5, 0.5);
    street_pose at = street_moved(middle, forward, width * street_uniform(scene, -0.5, 0.5));
    if (street_chance(scene, 0.5)) at = street_turned(at, street_uniform(scene, -M_PI, M_PI));
    add(scene, at);
  }
}

// A row of bays, at `angle` to the road.
static void add_parking(street_scene *scene, lot *place, double angle) {
  const street_pose middle = take_strip(place, angle == 0 ? 2.1 : 5);
  const double taken = street_uniform(scene, 0.35, 1);
  const double pitch = angle == 0 ? 5.1 : 2.4 / fabs(street_pose_at(0, 0, angle).sin_yaw);
  double along = (pitch - place->length) / 2;
  while (along < place->length / 2) {
    street_pose at = street_moved(middle, along, street_uniform(scene, -0.3, 0.3));
    at = street_turned(at, street_chance(scene, 0.7) ? angle + M_PI : angle);
    if (street_chance(scene, taken)) {
      street_add_car(scene, at);
    } else if (street_chance(scene, 0.35)) {
      (street_chance(scene, 0.5) ? street_add_clutter : street_add_plant)(scene, at);
    }
    along += pitch * street_uniform(scene, 0.92, 1.3);
  }
}

static double bay_angle(street_scene *scene) {
  return M_PI / 2 + (street_chance(scene, 0.6) ? 0 : street_uniform(scene, -0.8, 0.8));
}

static void add_footway(street_scene *scene, lot *place) {
  const double width = street_uniform(scene, 0.8, 3.5);
  const street_pose middle = take_strip(place, width);
  if (street_chance(scene, 0.75)) street_add_pavement(scene, middle, place->length, width);
  scatter(scene, street_add_furniture, place->length / 8, middle, place->length, width);
  scatter(scene, street_add_plant, place->length / 25, middle, place->length, width);
}

static void add_boundary(street_scene *scene, lot *place) {
  const street_pose middle = take_strip(place, 1);
  const double length = place->length * street_uniform(scene, 0.2, 1);
  const double forward = (place->length - length) * street_uniform(scene, -0.5, 0.5);
  street_add_boundary(scene, street_moved(middle, forward, 0), length);
}

static void add_yard(street_scene *scene, lot *place, double depth) {
  const street_pose middle = take_strip(place, depth);
  const double area = place->length * depth;
  if (street_chance(scene, 0.4)) {
    const street_pose edge = street_moved(middle, place->length / 2, 0);
    street_add_boundary(scene, street_turned(edge, M_PI / 2), depth);
  }
  if (street_chance(scene, 0.6)) {
    street_add_lawn(scene, middle, place->length - 2, depth);
    scatter(scene, street_add_plant, area / 35, middle, place->length, depth);
  } else {
    scatter(scene, street_add_car, area / 150, middle, place->length, depth);
    scatter(scene, street_add_clutter, area / 100, middle, place->length, depth);
    scatter(scene, street_add_furniture, area / 70, middle, place->length, depth);
  }
}

static void add_lot(street_scene *scene, lot *place, double parked, double built) {
  if (street_chance(scene, parked)) {
    add_parking(scene, place, street_chance(scene, 0.8) ? 0 : bay_angle(scene));
  }
  add_footway(scene, place);
  if (street_chance(scene, 0.5)) add_boundary(scene, place);
  if (street_chance(scene, 0.15)) add_parking(scene, place, bay_angle(scene));
  if (street_chance(scene, 0.65)) add_yard(scene, place, street_uniform(scene, 2, 12));
  if (street_chance(scene, built)) {
    const double length = place->length * street_uniform(scene, 0.6, 0.99);
    street_add_house(scene, take_strip(place, 10), length, 10);
  } else if (street_chance(scene, 0.6)) {
    const double depth = street_uniform(scene, 6, 20);
    street_add_wood(scene, take_strip(place, depth), place->length - 1, depth - 0.5);
  } else {
    add_yard(scene, place, street_uniform(scene, 8, 18));
  }
  scatter(scene, street_add_plant, 3, take_strip(place, 10), place->length, 10);
}

// `side` is 1 for the left.
static void add_side(street_scene *scene, const road *way, double side) {
  const double parked = street_uniform(scene, 0.1, 1.2);
  const double built = street_uniform(scene, 0, 1.2);
  double along = -reach;
  while (along < reach) {
    lot place = {.length = street_uniform(scene, 10, 24)};
    const double middle = along + place.length / 2;
    place.kerb = street_turned(on_road(way, middle, side * way->half_width), side > 0 ? 0 : M_PI);
    if (fabs(middle - way->crossing) < place.length / 2) {
      const street_pose mouth = street_turned(take_strip(&place, 30), M_PI / 2);
      scatter(scene, street_add_car, 2.5, mouth, 30, place.length - 4);
    } else {
      add_lot(scene, &place, parked, built);
    }
    along += place.length;
  }
}

void street_lay_out(street_scene *scene) {
  const street_pose sensor = street_pose_at(0, 0, 0);
  street_add_carrier(scene, sensor);

  const int lanes = (int)street_uniform(scene, 1.6, 3.6);
  const double lane = street_uniform(scene, 2.7, 3.7);
  const double turn = street_chance(scene, 0.2) ? M_PI / 2 : 0.15;
  road way = {.half_width = lanes * lane / 2 + 0.2};
  way.middle = street_turned(sensor, street_uniform(scene, -turn, turn));
  way.middle = street_moved(way.middle, 0, (lanes - 1) * lane / 2);  // We keep to the right.
  way.curvature = street_chance(scene, 0.4) ? street_uniform(scene, -0.01, 0.01) : 0;
  way.crossing = street_uniform(scene, -1.5 * reach, 1.5 * reach);

  for (int i = 0; i < lanes; i++) {
    add_traffic(scene, &way, (i - (lanes - 1) / 2.0) * lane, street_uniform(scene, 15, 90));
  }
  add_side(scene, &way, 1);
  add_side(scene, &way, -1);
}
