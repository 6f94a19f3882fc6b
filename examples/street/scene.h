// A street as a list of simple solids.
#ifndef VOXLACE_EXAMPLES_STREET_SCENE_H
#define VOXLACE_EXAMPLES_STREET_SCENE_H

#include <stdbool.h>

#include "examples/street/street.h"

enum { STREET_MAX_SOLIDS = 1024, STREET_NO_CAR = -1 };

// A box, or the ellipsoid inside it.
typedef struct street_solid {
  bool round;
  double centre[3];
  double half_size[3];
  double cos_yaw;
  double sin_yaw;
  double reflectance;
  double transparency;  // The share of rays that pass through.
  double depth;         // How far into it a ray may get before it returns.
  int32_t car;
} street_solid;

typedef struct street_scene {
  uint64_t random;
  double heading;  // Of the road.
  int32_t solid_count;
  street_solid solids[STREET_MAX_SOLIDS];
} street_scene;

// The scene's next random number.
double street_uniform(street_scene *scene, double low, double high);

// Fills a scene that has only its seed, and the cars of `scan`.
void street_build(street_scene *scene, street_scan *scan);

#endif
