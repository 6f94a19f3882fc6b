// Lays out the street. Places are (along, across) the road, and heights are above the ground.
#include "examples/street/scene.h"

#include <math.h>

static const double reach = 90;         // Of the street, each way.
static const double lane = 3.5;         // The sensor is in the middle of the right-hand lane.
static const double side_street = 6.5;  // Half the width of the gap that it leaves.

typedef struct pose {
  double along;
  double across;
  double yaw;
} pose;

// SplitMix64.
double street_uniform(street_scene *scene, double low, double high) {
  uint64_t bits = scene->random += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return low + (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53 * (high - low);
}

static pose moved(pose from, double forward, double left) {
  return (pose){.along = from.along + forward * cos(from.yaw) - left * sin(from.yaw),
                .across = from.across + forward * sin(from.yaw) + left * cos(from.yaw),
                .yaw = from.yaw};
}

static pose seen_from_sensor(const street_scene *scene, pose at) {
  pose seen = moved((pose){.yaw = scene->heading}, at.along, at.across);
  seen.yaw = remainder(seen.yaw + at.yaw, 2 * M_PI);
  return seen;
}

// `look` gives the kind of solid and its material.
static void add_solid(street_scene *scene, street_solid look, pose at, double length, double width,
                      double bottom, double top) {
  if (scene->solid_count == STREET_MAX_SOLIDS) return;
  const pose seen = seen_from_sensor(scene, at);
  street_solid *solid = &scene->solids[scene->solid_count++];
  *solid = look;
  solid->centre[0] = seen.along;
  solid->centre[1] = seen.across;
  solid->centre[2] = STREET_GROUND_Z + (bottom + top) / 2;
  solid->half_size[0] = length / 2;
  solid->half_size[1] = width / 2;
  solid->half_size[2] = (top - bottom) / 2;
  solid->cos_yaw = cos(seen.yaw);
  solid->sin_yaw = sin(seen.yaw);
}

static void add_car(street_scene *scene, street_scan *scan, pose at) {
  if (scan->car_count == STREET_MAX_CARS) return;
  const double length = street_uniform(scene, 3.6, 4.7);
  const double width = street_uniform(scene, 1.55, 1.85);
  const double height = street_uniform(scene, 1.4, 1.65);
  at.yaw += street_uniform(scene, -0.06, 0.06);
  const int32_t car = scan->car_count++;
  const pose seen = seen_from_sensor(scene, at);
  scan->cars[car] = (street_car){.box = {(float)seen.along, (float)seen.across,
                                         (float)(STREET_GROUND_Z + height / 2), (float)length,
                                         (float)width, (float)height, (float)seen.yaw}};

  const street_solid paint = {.reflectance = street_uniform(scene, 0.05, 0.6), .car = car};
  const street_solid glass = {.reflectance = 0.05, .transparency = 0.5, .car = car};
  const street_solid rubber = {.reflectance = 0.08, .car = car};
  const double waist = 0.6 * height;
  add_solid(scene, paint, at, length, 0.85 * width, 0.3, 0.8 * waist);
  add_solid(scene, paint, at, 0.93 * length, width, 0.22, waist);
  add_solid(scene, glass, moved(at, -0.1 * length, 0), 0.58 * length, 0.86 * width, waist,
            0.9 * height);
  add_solid(scene, paint, moved(at, -0.12 * length, 0), 0.44 * length, 0.78 * width, 0.9 * height,
            height);
  add_solid(scene, rubber, moved(at, 0.3 * length, 0), 0.55, width, 0, 0.3);
  add_solid(scene, rubber, moved(at, -0.3 * length, 0), 0.55, width, 0, 0.3);
}

// Steps along the road by random gaps, past `junction`. False at the end of the street.
static bool advance(street_scene *scene, pose *at, double junction, double least, double most) {
  do {
    at->along += street_uniform(scene, least, most);
  } while (fabs(at->along - junction) < side_street + 2);
  return at->along < reach;
}

// The pavement and the houses on one side, from `begin` to `end`. `side` is 1 for the left.
static void add_block(street_scene *scene, double kerb, double side, double begin, double end) {
  const street_solid pavement = {.reflectance = 0.35, .car = STREET_NO_CAR};
  add_solid(scene, pavement, (pose){.along = (begin + end) / 2, .across = kerb + side * 1.5},
            end - begin, 3, 0, 0.12);
  while (begin < end - 4) {
    const double length = fmin(street_uniform(scene, 8, 20), end - begin);
    const double setback = street_uniform(scene, 6, 12);
    const double height = street_uniform(scene, 5, 12);
    const street_solid wall = {.reflectance = street_uniform(scene, 0.2, 0.6),
                               .car = STREET_NO_CAR};
    add_solid(scene, wall,
              (pose){.along = begin + length / 2, .across = kerb + side * (setback + 5)}, length,
              10, 0, height);
    begin += length + fmax(0, street_uniform(scene, -3, 7));
  }
}

static void add_roadside(street_scene *scene, street_scan *scan, double side, double junction) {
  const double kerb = lane / 2 + side * (lane + 2.2);
  add_block(scene, kerb, side, -reach, junction - side_street);
  add_block(scene, kerb, side, junction + side_street, reach);

  pose at = {.along = -reach, .across = kerb - side * 1.1, .yaw = side > 0 ? M_PI : 0};
  while (advance(scene, &at, junction, 5.5, 16)) add_car(scene, scan, at);

  const street_solid metal = {.reflectance = 0.5, .car = STREET_NO_CAR};
  at = (pose){.along = -reach, .across = kerb + side * 0.5};
  while (advance(scene, &at, junction, 12, 25)) add_solid(scene, metal, at, 0.16, 0.16, 0, 6);

  const street_solid leaves = {
      .round = true, .reflectance = 0.3, .transparency = 0.15, .depth = 0.4, .car = STREET_NO_CAR};
  at.along = -reach;
  while (advance(scene, &at, junction, 2, 14)) {
    const double size = street_uniform(scene, 1.2, 3);
    at.across = kerb + side * street_uniform(scene, 4, 5.5);
    add_solid(scene, leaves, at, 1.3 * size, size, -0.2 * size, 0.8 * size);
  }

  // A car in the side street, turning or not.
  at.along = junction - side * lane / 2;
  at.across = kerb + side * street_uniform(scene, 2, 12);
  at.yaw = -side * M_PI / 2 + street_uniform(scene, -0.6, 0.6);
  add_car(scene, scan, at);
}

void street_build(street_scene *scene, street_scan *scan) {
  scene->heading = street_uniform(scene, -0.2, 0.2);
  const double junction = street_uniform(scene, 18, 45);
  add_roadside(scene, scan, 1, junction);
  add_roadside(scene, scan, -1, junction);

  pose at = {.along = -reach, .across = lane, .yaw = M_PI};
  while (advance(scene, &at, junction, 10, 45)) add_car(scene, scan, at);
  at = (pose){.along = -reach};
  while (advance(scene, &at, junction, 10, 45)) {
    if (fabs(at.along) > 9) add_car(scene, scan, at);
  }
}
