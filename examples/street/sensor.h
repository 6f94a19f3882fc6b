// The sensor keeps the nearest hit of each of its rays.
#ifndef VOXLACE_EXAMPLES_STREET_SENSOR_H
#define VOXLACE_EXAMPLES_STREET_SENSOR_H

#include "examples/street/scene.h"

// Stands a solid on the ground, and casts the rays that may meet it.
void street_add_solid(street_scene *scene, street_pose at, street_solid solid,
                      const street_material *material);

#endif
