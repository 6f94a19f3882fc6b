// Cars, and the lorries that are not to be taken for them.
#include <stddef.h>

#include "examples/street/sensor.h"

// Each pair is the least and the most. The last four are shares of the length.
typedef struct car_kind {
  double share;  // Of all cars.
  double length[2];
  double width[2];
  double height[2];
  double bonnet[2];
  double windscreen[2];
  double rear_window[2];
  double boot[2];
} car_kind;

static const car_kind kinds[] = {
    // City cars, hatchbacks, sedans, estates, tall cars and vans.
    {0.07,
     {2.6, 3.5},
     {1.45, 1.65},
     {1.4, 1.6},
     {0.12, 0.22},
     {0.16, 0.24},
     {0.04, 0.12},
     {0.01, 0.03}},
    {0.37,
     {3.4, 4.3},
     {1.5, 1.78},
     {1.38, 1.6},
     {0.18, 0.27},
     {0.16, 0.24},
     {0.07, 0.17},
     {0.01, 0.05}},
    {0.20, {4.0, 4.8}, {1.6, 1.85}, {1.3, 1.5}, {0.23, 0.3}, {0.15, 0.2}, {0.13, 0.2}, {0.1, 0.17}},
    {0.16,
     {4.1, 4.8},
     {1.6, 1.85},
     {1.4, 1.58},
     {0.22, 0.28},
     {0.14, 0.2},
     {0.06, 0.13},
     {0.01, 0.04}},
    {0.13,
     {3.8, 4.7},
     {1.65, 1.9},
     {1.58, 1.85},
     {0.15, 0.26},
     {0.13, 0.22},
     {0.03, 0.1},
     {0.01, 0.03}},
    {0.07,
     {4.3, 5.3},
     {1.75, 2.0},
     {1.8, 2.2},
     {0.1, 0.18},
     {0.12, 0.18},
     {0.01, 0.04},
     {0.005, 0.01}},
};

static const street_material rubber = {.reflectance = 0.08, .reach = 80, .loss = 0.15};

static double pick(street_scene *scene, const double *bounds) {
  return street_uniform(scene, bounds[0], bounds[1]);
}

static const car_kind *pick_kind(street_scene *scene) {
  size_t i = 0;
  double rest = street_uniform(scene, 0, 1);
  while (i + 1 < sizeof kinds / sizeof kinds[0] && rest >= kinds[i].share) rest -= kinds[i++].share;
  return &kinds[i];
}

static street_rect inset(street_rect rect, double back, double front, double sides) {
  return (street_rect){rect.back + back, rect.front - front, rect.right + sides, rect.left - sides};
}

static void add_wheels(street_scene *scene, street_pose at, double length, double width,
                       double size) {
  street_solid wheel = street_block(size, 0.3, 0, size);
  wheel.ellipsoid = true;
  for (int i = 0; i < 4; i++) {
    const street_pose hub =
        street_moved(at, (i & 1 ? 0.31 : -0.31) * length, (i & 2 ? 1 : -1) * (width / 2 - 0.15));
    street_add_solid(scene, hub, wheel, &rubber);
  }
}

// The foot or the head of a pillar, `along` the way from a rectangle's back to its front.
static street_rect pillar_end(street_rect rect, double along, bool left, double length) {
  const double back = rect.back + along * (rect.front - rect.back - length);
  const double right = left ? rect.left - 0.1 : rect.right;
  return (street_rect){back, back + length, right, right + 0.1};
}

// Most rays pass through the windows, and some of those meet the seats.
static void add_cabin(street_scene *scene, street_pose at, street_solid cabin,
                      const street_material *paint) {
  street_material glass = {.reflectance = 0.05, .reach = 70};
  glass.transparency = street_uniform(scene, 0.3, 0.95);
  glass.loss = street_uniform(scene, 0.4, 1);
  street_add_solid(scene, at, cabin, street_chance(scene, 0.05) ? paint : &glass);
  for (int i = 0; i < 6; i++) {
    const int row = i / 2;
    const double length = street_uniform(scene, 0.08, row == 0 ? 0.4 : 0.16);
    const street_solid pillar = {
        .base = pillar_end(inset(cabin.base, 0.08, 0.08, 0), row / 2.0, i & 1, length),
        .cap = pillar_end(inset(cabin.cap, 0.08, 0.08, 0), row / 2.0, i & 1, length),
        .bottom = cabin.bottom,
        .top = cabin.top};
    street_add_solid(scene, at, pillar, paint);
  }
  for (int i = 0; i < 4; i++) {
    const double forward =
        cabin.cap.back + (i & 1 ? 0.6 : 0.15) * (cabin.cap.front - cabin.cap.back);
    street_solid seat =
        street_block(0.25, 0.45, cabin.bottom - 0.3, cabin.top - street_uniform(scene, 0.05, 0.3));
    seat.ellipsoid = true;
    street_add_solid(scene, street_moved(at, forward, i & 2 ? 0.35 : -0.35), seat, &rubber);
  }
}

static void add_body(street_scene *scene, street_pose at, const car_kind *kind, double length,
                     double width, double height) {
  const bool dark = street_chance(scene, 0.35);
  street_material paint = {.reflectance = street_uniform(scene, 0, dark ? 0.1 : 0.6)};
  paint.reach = dark ? street_uniform(scene, 35, 90) : street_uniform(scene, 80, 160);
  paint.loss = street_uniform(scene, 0.02, dark ? 0.65 : 0.15);

  const street_rect outline = street_block(length, width, 0, 0).base;
  const double sill = street_uniform(scene, 0.16, 0.3);
  const double bumper = street_uniform(scene, 0.45, 0.6);
  const double waist = height * street_uniform(scene, 0.6, 0.69);
  const double nose = bumper + (waist - bumper) * street_uniform(scene, 0.3, 0.75);
  const double eaves = height - street_uniform(scene, 0.05, 0.11);
  const double radius = street_uniform(scene, 0.25, 0.65);

  const street_rect grille = inset(outline, 0.06, street_uniform(scene, 0.05, 0.25), 0.01);
  const double bonnet = length * pick(scene, kind->bonnet);
  const double boot = length * pick(scene, kind->boot);
  const street_rect deck = inset(outline, street_uniform(scene, 0.07, 0.2), bonnet, 0.06);
  const street_rect windows = inset(outline, 0.07 + boot, bonnet, 0.07);
  const double windscreen = length * pick(scene, kind->windscreen);
  const double rear_window = length * pick(scene, kind->rear_window);
  const street_rect roof =
      inset(windows, rear_window, windscreen, street_uniform(scene, 0.08, 0.2));

  const street_solid shell[] = {
      {inset(outline, 0.12, 0.08, 0.04), outline, sill, bumper, radius, false},
      {outline, grille, bumper, nose, radius, false},
      {grille, deck, nose, waist, radius, false},
      {roof, inset(roof, 0.2, 0.3, 0.15), eaves, height, 0.2, false},
  };
  for (size_t i = 0; i < sizeof shell / sizeof shell[0]; i++) {
    street_material panel = paint;  // Glossy paint loses whole panels, by how they are tilted.
    panel.loss *= street_uniform(scene, 0.4, 1.5);
    street_add_solid(scene, at, shell[i], &panel);
  }
  add_cabin(scene, at, (street_solid){windows, roof, waist, eaves, 0.3, false}, &paint);
  add_wheels(scene, at, length, width, street_uniform(scene, 0.56, 0.7));

  // The plates and the lamps return what the paint does not.
  static const street_material reflector = {.reflectance = 0.9, .reach = 300};
  const street_solid plate = street_block(0.04, 0.5, bumper - 0.12, bumper);
  const street_solid lamp = street_block(0.15, 0.25, nose - 0.05, nose + 0.1);
  for (int side = -1; side <= 1; side += 2) {
    street_add_solid(scene, street_moved(at, side * (length / 2 - 0.02), 0), plate, &reflector);
    street_add_solid(scene, street_moved(at, 0.2 - length / 2, side * (width / 2 - 0.3)), lamp,
                     &reflector);
  }
}

void street_add_car(street_scene *scene, street_pose at) {
  const car_kind *kind = pick_kind(scene);
  const double length = pick(scene, kind->length);
  const double width = pick(scene, kind->width);
  const double height = pick(scene, kind->height);
  at = street_turned(at, street_uniform(scene, -0.07, 0.07));
  street_scan *scan = scene->scan;
  if (scan->car_count == STREET_MAX_CARS || !street_claim(scene, at, length + 0.3, width + 0.3))
    return;
  const double z = street_ground_height(&scene->ground, at) + height / 2;
  scene->car = scan->car_count++;
  scan->cars[scene->car] = (street_car){.box = {(float)at.x, (float)at.y, (float)z, (float)length,
                                                (float)width, (float)height, (float)at.yaw}};
  add_body(scene, at, kind, length, width, height);
  scene->car = STREET_NO_CAR;
}

void street_add_lorry(street_scene *scene, street_pose at) {
  const double length = street_uniform(scene, 6.5, 12);
  const double width = street_uniform(scene, 2.2, 2.55);
  if (!street_claim(scene, at, length + 0.3, width + 0.3)) return;
  static const street_material paint = {.reflectance = 0.4, .reach = 150, .loss = 0.04};
  const double bed = street_uniform(scene, 0.35, 1.1);
  const double height = street_uniform(scene, 2.7, 3.8);
  street_add_solid(scene, street_moved(at, -1, 0), street_block(length - 2, width, bed, height),
                   &paint);
  street_add_solid(scene, street_moved(at, length / 2 - 0.9, 0),
                   street_block(1.8, width - 0.1, 0.4, 2.6), &paint);
  street_add_solid(scene, at, street_block(length - 1, 1, 0.4, 1.1), &rubber);
  add_wheels(scene, at, length, width, 1);
}
