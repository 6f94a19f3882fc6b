// The sensor: two blocks of 32 lasers on a turning head.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "examples/street/scene.h"

static const double max_range = 80;
static const double range_noise = 0.03;  // The most; the deviation is 12 mm.
static const double lost_share = 0.03;

// From 2 degrees down in thirds of a degree, and then in halves.
static double elevation_of(int beam) {
  const double degrees = beam < 32 ? 2 - beam / 3.0 : -8.83 - (beam - 32) / 2.0;
  return degrees * M_PI / 180;
}

// Turns and scales a vector into the frame where the solid is the unit cube or ball.
static void to_unit_frame(const street_solid *solid, const double *vector, double *out) {
  out[0] = (vector[0] * solid->cos_yaw + vector[1] * solid->sin_yaw) / solid->half_size[0];
  out[1] = (vector[1] * solid->cos_yaw - vector[0] * solid->sin_yaw) / solid->half_size[1];
  out[2] = vector[2] / solid->half_size[2];
}

static double dot(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// How far a ray from the sensor goes before it enters the solid; infinite for a miss.
static double distance_to(const street_solid *solid, const double *direction) {
  double centre[3];
  double ray[3];
  to_unit_frame(solid, solid->centre, centre);
  to_unit_frame(solid, direction, ray);
  double enter = -INFINITY;
  double leave = INFINITY;
  if (solid->round) {
    const double nearest = dot(ray, centre);
    const double inside = nearest * nearest - dot(ray, ray) * (dot(centre, centre) - 1);
    if (inside >= 0) enter = (nearest - sqrt(inside)) / dot(ray, ray);
  } else {
    for (int axis = 0; axis < 3; axis++) {
      const double face = copysign(1, ray[axis]);
      enter = fmax(enter, (centre[axis] - face) / ray[axis]);
      leave = fmin(leave, (centre[axis] + face) / ray[axis]);
    }
  }
  return enter > 0 && enter <= leave ? enter : INFINITY;
}

// Lists the solids whose footprints lie near this azimuth.
static int list_candidates(const street_scene *scene, double azimuth,
                           const street_solid **candidates) {
  const double x = cos(azimuth);
  const double y = sin(azimuth);
  int count = 0;
  for (int32_t i = 0; i < scene->solid_count; i++) {
    const street_solid *solid = &scene->solids[i];
    const double radius = solid->half_size[0] + solid->half_size[1];
    if (fabs(solid->centre[0] * y - solid->centre[1] * x) <= radius) candidates[count++] = solid;
  }
  return count;
}

// Writes `point`, or returns false if nothing comes back.
static bool fire(street_scene *scene, const street_solid *const *candidates, int count,
                 const double *direction, street_scan *scan, float *point) {
  static const street_solid asphalt = {.reflectance = 0.25, .car = STREET_NO_CAR};
  const street_solid *hit = &asphalt;
  double range = direction[2] < 0 ? STREET_GROUND_Z / direction[2] : INFINITY;
  for (int i = 0; i < count; i++) {
    const double distance =
        distance_to(candidates[i], direction) + street_uniform(scene, 0, candidates[i]->depth);
    if (distance < range && street_uniform(scene, 0, 1) >= candidates[i]->transparency) {
      range = distance;
      hit = candidates[i];
    }
  }
  if (range > max_range || street_uniform(scene, 0, 1) < lost_share) return false;

  range += street_uniform(scene, 0, range_noise);
  range -= street_uniform(scene, 0, range_noise);
  for (int axis = 0; axis < 3; axis++) point[axis] = (float)(range * direction[axis]);
  const double fading = 1 - 0.6 * range / max_range;
  point[3] = (float)(hit->reflectance * fading * street_uniform(scene, 0.75, 1.25));
  if (hit->car != STREET_NO_CAR) scan->cars[hit->car].points++;
  return true;
}

static void sweep(street_scene *scene, street_scan *scan) {
  // Each beam fills its own stretch of the array, and the gaps are closed at the end.
  int32_t returns[STREET_BEAMS] = {0};
  for (int step = 0; step < STREET_AZIMUTHS; step++) {
    const double azimuth = 2 * M_PI * step / STREET_AZIMUTHS;
    const street_solid *candidates[STREET_MAX_SOLIDS];
    const int count = list_candidates(scene, azimuth, candidates);
    for (int beam = 0; beam < STREET_BEAMS; beam++) {
      const double elevation = elevation_of(beam);
      const double direction[3] = {cos(elevation) * cos(azimuth), cos(elevation) * sin(azimuth),
                                   sin(elevation)};
      float *point = scan->points[beam * STREET_AZIMUTHS + returns[beam]];
      returns[beam] += fire(scene, candidates, count, direction, scan, point);
    }
  }
  for (int beam = 0; beam < STREET_BEAMS; beam++) {
    memmove(&scan->points[scan->point_count], &scan->points[beam * STREET_AZIMUTHS],
            returns[beam] * sizeof scan->points[0]);
    scan->point_count += returns[beam];
  }
}

street_scan *street_cast(uint64_t seed) {
  street_scan *scan = calloc(1, sizeof *scan);
  if (!scan) return NULL;
  street_scene scene = {.random = seed};
  street_build(&scene, scan);
  sweep(&scene, scan);
  return scan;
}
