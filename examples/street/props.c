// All that stands beside a road.
#include <math.h>

#include "examples/street/sensor.h"

static street_material hard(street_scene *scene) {
  street_material material = {.reflectance = street_uniform(scene, 0.1, 0.6), .reach = 160};
  material.loss = street_uniform(scene, 0, street_chance(scene, 0.15) ? 0.5 : 0.06);
  return material;
}

static street_material leaves(street_scene *scene) {
  street_material material = {.reflectance = 0.35, .reach = 140, .loss = 0.03};
  material.depth = street_uniform(scene, 0.1, 1.2);
  material.transparency = material.depth * street_uniform(scene, 0, 0.5);
  return material;
}

// So thin that it returns scattered points from all through it.
static street_material twigs(street_scene *scene) {
  street_material material = leaves(scene);
  const double density = street_uniform(scene, 0.1, 0.85);
  material.transparency = 1 - density * density;
  material.depth = street_uniform(scene, 1, 6);
  return material;
}

// Draws a length, a width and a height, each between its bounds.
static street_solid random_block(street_scene *scene, const double bounds[6]) {
  const double length = street_uniform(scene, bounds[0], bounds[1]);
  const double width = street_uniform(scene, bounds[2], bounds[3]);
  return street_block(length, width, 0, street_uniform(scene, bounds[4], bounds[5]));
}

static bool claim(street_scene *scene, street_pose at, const street_solid *solid) {
  return street_claim(scene, at, 2 * solid->base.front, 2 * solid->base.left);
}

// A place within a solid's base, scaled by `spread`.
static street_pose within(street_scene *scene, street_pose at, const street_solid *solid,
                          double spread) {
  const double forward = solid->base.front * street_uniform(scene, -spread, spread);
  return street_moved(at, forward, solid->base.left * street_uniform(scene, -spread, spread));
}

static void add_post(street_scene *scene, street_pose at, double width, double height) {
  const street_material material = hard(scene);
  street_solid post = street_block(width, width, 0, height);
  post.radius = width / 2;
  street_add_solid(scene, at, post, &material);
}

void street_add_house(street_scene *scene, street_pose at, double length, double width) {
  if (!street_claim(scene, at, length, width)) return;
  const street_material wall = hard(scene);
  const double height = street_chance(scene, 0.2) ? street_uniform(scene, 2.2, 3) : 9;
  street_add_solid(scene, at, street_block(length - 0.6, width - 0.6, -1, height), &wall);

  // Piers, steps and sills stand out from the walls.
  const int count = (int)street_uniform(scene, 0, length / 2);
  for (int i = 0; i < count; i++) {
    const double span = street_uniform(scene, 0.3, 2.5);
    const double top = street_uniform(scene, 0.3, height);
    const street_solid part = street_block(span, width - street_uniform(scene, 0, 0.5), -1, top);
    const double forward = (length - span) * street_uniform(scene, -0.5, 0.5);
    street_add_solid(scene, street_moved(at, forward, 0), part, &wall);
  }
}

// A hedge, a wall, a fence or a guard rail.
void street_add_boundary(street_scene *scene, street_pose at, double length) {
  const double kind = street_uniform(scene, 0, 1);
  const double width =
      kind < 0.4 ? street_uniform(scene, 0.5, 1.9) : street_uniform(scene, 0.08, 0.4);
  if (!street_claim(scene, at, length, width)) return;
  street_solid solid = street_block(length, width, 0, street_uniform(scene, 0.2, 2.2));
  street_material material = kind < 0.4 ? leaves(scene) : hard(scene);
  if (kind < 0.4) {
    solid.radius = width * street_uniform(scene, 0, 0.35);
    solid.cap = street_block(length - 0.2, width * street_uniform(scene, 0.7, 1), 0, 0).cap;
  } else if (kind > 0.65) {
    if (kind > 0.9) {
      solid = street_block(length, width, 0.45, 0.75);
    } else {
      material.transparency = street_uniform(scene, 0.2, 0.9);
    }
    const int gaps = 1 + (int)(length / 2.5);
    for (int i = 0; i <= gaps; i++) {
      add_post(scene, street_moved(at, (length - width) * ((double)i / gaps - 0.5), 0), width,
               solid.top);
    }
  }
  street_add_solid(scene, at, solid, &material);
}

// Grass, which may grow on a mound.
void street_add_lawn(street_scene *scene, street_pose at, double length, double width) {
  const street_material grass = {
      .reflectance = 0.35, .reach = 200, .loss = 0.02, .depth = street_uniform(scene, 0.1, 1.2)};
  street_solid lawn = street_block(length, width, -0.2, street_uniform(scene, 0.05, 0.25));
  if (street_chance(scene, 0.3) && street_claim(scene, at, length, width)) {
    lawn.ellipsoid = true;
    lawn.top = street_uniform(scene, 0.4, 2.5);
    lawn.bottom = -lawn.top;
  }
  street_add_solid(scene, at, lawn, &grass);
}

void street_add_pavement(street_scene *scene, street_pose at, double length, double width) {
  static const street_material stone = {.reflectance = 0.3, .reach = 180, .loss = 0.02};
  street_add_solid(scene, at, street_block(length, width, -0.2, street_uniform(scene, 0.08, 0.14)),
                   &stone);
}

// Clumps of leaves that fill a block unevenly.
static void add_foliage(street_scene *scene, street_pose at, street_solid block) {
  const street_material material = street_chance(scene, 0.35) ? twigs(scene) : leaves(scene);
  const int count = (int)street_uniform(scene, 1, 6);
  for (int i = 0; i < count; i++) {
    const double size = i == 0 ? 1 : street_uniform(scene, 0.3, 0.7);
    const double top = block.bottom + (block.top - block.bottom) * street_uniform(scene, 0.6, 1.1);
    street_solid clump =
        street_block(2 * size * block.base.front, 2 * size * block.base.left, block.bottom, top);
    clump.ellipsoid = true;
    street_add_solid(scene, within(scene, at, &block, 1 - size), clump, &material);
  }
}

// A tree or a bush.
void street_add_plant(street_scene *scene, street_pose at) {
  if (street_chance(scene, 0.35)) {
    const double trunk = street_uniform(scene, 0.15, 0.7);
    if (!street_claim(scene, at, trunk, trunk)) return;
    add_post(scene, at, trunk, 4);
    street_solid crown = random_block(scene, (const double[]){2, 7, 2, 7, 5, 9});
    crown.bottom = street_uniform(scene, 1.6, 3);
    add_foliage(scene, at, crown);
  } else {
    street_solid bush = random_block(scene, (const double[]){0.7, 5, 0.7, 2.8, 0.6, 3});
    bush.bottom = -bush.top * street_uniform(scene, 0.1, 0.8);
    if (claim(scene, at, &bush)) add_foliage(scene, at, bush);
  }
}

// Undergrowth and trunks, which hide one another more and more.
void street_add_wood(street_scene *scene, street_pose at, double length, double width) {
  if (!street_claim(scene, at, length, width)) return;
  const street_solid plot = street_block(length - 4, width - 3, 0, 0);
  const int count = (int)(length * width / street_uniform(scene, 8, 30));
  for (int i = 0; i < count; i++) {
    const street_material material = twigs(scene);
    street_solid shrub = random_block(scene, (const double[]){0.8, 4, 0.8, 3, 0.5, 5});
    shrub.bottom = shrub.top * street_uniform(scene, -0.6, 0.3);
    shrub.ellipsoid = true;
    const street_pose root = within(scene, at, &plot, 1);
    street_add_solid(scene, root, shrub, &material);
    if (street_chance(scene, 0.25)) add_post(scene, root, street_uniform(scene, 0.05, 0.4), 6);
  }
}

// The lowest beams meet the mirrors, aerials and racks of the car that carries the sensor.
void street_add_carrier(street_scene *scene, street_pose at) {
  street_claim(scene, at, 5, 2.4);
  for (int i = 0; i < 6; i++) {
    const double forward = (i & 1 ? 1 : -1) * street_uniform(scene, 1.3, 2.3);
    const street_pose place = street_moved(at, forward, street_uniform(scene, -1, 1));
    const street_material material = {
        .reflectance = 0.1, .reach = 100, .loss = street_uniform(scene, 0.5, 1.2)};
    street_add_solid(scene, place,
                     random_block(scene, (const double[]){0.05, 0.3, 0.05, 0.3, 0.8, 1.35}),
                     &material);
  }
}

static void add_person(street_scene *scene, street_pose at, double height) {
  const street_material cloth = hard(scene);
  street_solid body = street_block(0.35, 0.6, 0.35 * height, 0.92 * height);
  street_solid head = street_block(0.2, 0.2, 0.86 * height, height);
  body.ellipsoid = head.ellipsoid = true;
  street_add_solid(scene, at, body, &cloth);
  street_add_solid(scene, at, head, &cloth);
  const double stride = street_uniform(scene, 0, 0.2);
  add_post(scene, street_moved(at, stride, 0.1), 0.16, 0.5 * height);
  add_post(scene, street_moved(at, -stride, -0.1), 0.16, 0.5 * height);
}

// A pole, a sign, a person, a row of bicycles or a bin.
void street_add_furniture(street_scene *scene, street_pose at) {
  const double kind = street_uniform(scene, 0, 1);
  street_material material = hard(scene);
  if (kind < 0.4) {
    if (!street_claim(scene, at, 0.3, 0.3)) return;
    const double height = street_uniform(scene, 0.8, 6);
    add_post(scene, at, street_uniform(scene, 0.06, 0.25), height);
    if (kind < 0.15 && height > 2.5) {
      street_add_solid(scene, at, street_block(0.05, 0.7, height - 0.7, height), &material);
    }
  } else if (kind < 0.6) {
    if (street_claim(scene, at, 0.6, 0.6)) add_person(scene, at, street_uniform(scene, 1.3, 1.95));
  } else if (kind < 0.8) {
    const int count = (int)street_uniform(scene, 1, 6);
    at = street_turned(at, street_uniform(scene, 0, M_PI));
    material.transparency = street_uniform(scene, 0.2, 0.7);
    street_solid bicycle = street_block(1.8, street_uniform(scene, 0.15, 0.5), 0, 1.1);
    bicycle.ellipsoid = true;
    for (int i = 0; i < count; i++) {
      const street_pose stand = street_moved(at, 0, 0.7 * i);
      if (!claim(scene, stand, &bicycle)) return;
      street_add_solid(scene, stand, bicycle, &material);
      if (count == 1) add_person(scene, stand, 1.75);
    }
  } else {
    const street_solid bin = random_block(scene, (const double[]){0.4, 1.6, 0.4, 1, 0.7, 1.6});
    if (claim(scene, at, &bin)) street_add_solid(scene, at, bin, &material);
  }
}

// As large as a car: a skip, a shed, a trailer, or a heap of boxes.
void street_add_clutter(street_scene *scene, street_pose at) {
  street_solid block = random_block(scene, (const double[]){1.5, 5.5, 1, 2.5, 0.6, 2.5});
  if (!claim(scene, at, &block)) return;
  const street_material material = hard(scene);
  if (street_chance(scene, 0.5)) {
    if (street_chance(scene, 0.3)) block.bottom = street_uniform(scene, 0.1, 0.5);
    if (street_chance(scene, 0.3)) {
      block.base.back *= 0.7;
      block.base.front *= 0.7;
    }
    street_add_solid(scene, at, block, &material);
    return;
  }
  const int count = (int)street_uniform(scene, 3, 9);
  for (int i = 0; i < count; i++) {
    street_solid part = random_block(
        scene, (const double[]){0.3, block.base.front, 0.3, block.base.left, 0.3, block.top});
    part.ellipsoid = street_chance(scene, 0.25);
    street_add_solid(scene, within(scene, at, &block, 0.5), part, &material);
  }
}
