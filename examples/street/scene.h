// A street is made of simple solids, each of which is cast as soon as it is added.
//
// C leaves open the order of the calls in an expression, so none may draw two random numbers.
#ifndef VOXLACE_EXAMPLES_STREET_SCENE_H
#define VOXLACE_EXAMPLES_STREET_SCENE_H

#include <stdbool.h>

#include "examples/street/street.h"

enum { STREET_MAX_PLOTS = 1024, STREET_NO_CAR = -1 };

// A place on the ground, in the sensor's frame.
typedef struct street_pose {
  double x;
  double y;
  double yaw;
  double cos_yaw;
  double sin_yaw;
} street_pose;

// Seen from above, around a pose.
typedef struct street_rect {
  double back;
  double front;
  double right;
  double left;
} street_rect;

// Joins two level rectangles, whose heights are above the ground.
typedef struct street_solid {
  street_rect base;
  street_rect cap;
  double bottom;
  double top;
  double radius;   // Of the upright edges.
  bool ellipsoid;  // The one that fits `base` and the heights, instead.
} street_solid;

typedef struct street_material {
  double reflectance;
  double reach;         // The range at which half of the rays that meet it squarely are lost.
  double loss;          // The share of rays that is lost at any range.
  double transparency;  // The share that passes through.
  double depth;         // How far into it a ray may get before it returns.
} street_material;

// Its height is level + slope . (x, y) + bend . (x^2, y^2).
typedef struct street_ground {
  double level;
  double slope[2];
  double bend[2];
} street_ground;

typedef struct street_plot {
  street_pose at;
  double half_length;
  double half_width;
} street_plot;

typedef struct street_scene {
  uint64_t random;
  street_ground ground;
  struct street_sensor *sensor;
  street_scan *scan;
  int32_t car;  // To which the solids that are being added belong.
  int32_t plot_count;
  street_plot plots[STREET_MAX_PLOTS];
} street_scene;

// SplitMix64.
static inline uint64_t street_bits(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// In [0, 1).
static inline double street_fraction(uint64_t *state) {
  return (double)(int64_t)(street_bits(state) >> 11) * 0x1p-53;
}

static inline double street_uniform(street_scene *scene, double low, double high) {
  return low + street_fraction(&scene->random) * (high - low);
}

static inline bool street_chance(street_scene *scene, double share) {
  return street_fraction(&scene->random) < share;
}

// scene.c
street_pose street_pose_at(double x, double y, double yaw);
street_pose street_moved(street_pose from, double forward, double left);
street_pose street_turned(street_pose from, double angle);
double street_ground_height(const street_ground *ground, street_pose at);
// Centred on its pose.
street_solid street_block(double length, double width, double bottom, double top);
// Takes a plot of ground, unless it overlaps one that is taken.
bool street_claim(street_scene *scene, street_pose at, double length, double width);

// cars.c and props.c. Whatever finds its place taken is left out.
void street_add_car(street_scene *scene, street_pose at);
void street_add_lorry(street_scene *scene, street_pose at);
void street_add_house(street_scene *scene, street_pose at, double length, double width);
void street_add_boundary(street_scene *scene, street_pose at, double length);
void street_add_lawn(street_scene *scene, street_pose at, double length, double width);
void street_add_pavement(street_scene *scene, street_pose at, double length, double width);
void street_add_wood(street_scene *scene, street_pose at, double length, double width);
void street_add_carrier(street_scene *scene, street_pose at);
void street_add_plant(street_scene *scene, street_pose at);
void street_add_furniture(street_scene *scene, street_pose at);
void street_add_clutter(street_scene *scene, street_pose at);

// layout.c
void street_lay_out(street_scene *scene);

#endif
