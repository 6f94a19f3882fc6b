// The sensor is a Velodyne HDL-64E: two blocks of 32 lasers on a turning head. Distances along a
// ray are measured on the level.
#include "examples/street/sensor.h"

#include <math.h>
#include <stdlib.h>

static const double max_range = 80;
static const double range_noise = 0.04;  // The most; the deviation is 16 mm.
static const double range_bias = 0.02;   // The most by which one laser is off.

typedef struct laser {
  double height;
  double slope;
} laser;

typedef struct hit {
  double range;
  float intensity;  // Negative if nothing comes back.
  int32_t car;
} hit;

typedef struct column {
  street_pose heading;
  int32_t azimuth;
  hit hits[STREET_BEAMS];
} column;

typedef struct street_sensor {
  laser lasers[STREET_BEAMS];
  uint64_t noise;  // Changes with each solid.
  int32_t first;
  int32_t count;
  column columns[];
} street_sensor;

// The points p with normal . p <= offset.
typedef struct half_space {
  double normal[3];
  double offset;
} half_space;

enum { SIDES = 12, MAX_FACES = SIDES + 2 };

// A solid in the frame of its pose, where heights count from the ground's tangent plane.
typedef struct shape {
  street_solid solid;
  int face_count;
  half_space faces[MAX_FACES];
} shape;

typedef struct ray {
  double from[3];
  double step[3];
} ray;

// The part of a ray that is inside something.
typedef struct span {
  double enter;
  double leave;
  double incidence;  // The cosine, at `enter`.
} span;

static double dot(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double least(double a, double b) { return a < b ? a : b; }
static double most(double a, double b) { return a > b ? a : b; }

static int32_t wrapped(int32_t azimuth) {
  return (azimuth % STREET_AZIMUTHS + STREET_AZIMUTHS) % STREET_AZIMUTHS;
}

// Each ray has random numbers of its own, so that it gives the same point in any sector.
static uint64_t noise_of(const street_sensor *sensor, const column *rays, int beam) {
  return sensor->noise + ((uint64_t)(rays->azimuth * STREET_BEAMS + beam) << 32);
}

static hit hit_on(const street_material *material, double range, double incidence, int32_t car,
                  uint64_t *noise) {
  const double reach = material->reach * (0.3 + 0.7 * incidence) * (0.5 + street_fraction(noise));
  const bool lost = range > reach || street_fraction(noise) < material->loss;
  const double intensity = material->reflectance * (0.7 + 0.6 * street_fraction(noise));
  return (hit){range, lost ? -1 : (float)least(intensity, 1), car};
}

// How far a rectangle with rounded corners extends in a direction.
static double extent(const street_rect *rect, double radius, double x, double y) {
  return most(x * rect->back, x * rect->front) + most(y * rect->right, y * rect->left) -
         radius * (fabs(x) + fabs(y) - 1);
}

static void make_faces(shape *body) {
  static const double cosines[SIDES] = {1,  0.866,  0.5,  0, -0.5, -0.866,
                                        -1, -0.866, -0.5, 0, 0.5,  0.866};
  const street_solid *solid = &body->solid;
  body->faces[0] = (half_space){{0, 0, 1}, solid->top};
  body->faces[1] = (half_space){{0, 0, -1}, -solid->bottom};
  body->face_count = 2;
  for (int side = 0; side<SIDES; side += solid->radius> 0 ? 1 : SIDES / 4) {
    const double x = cosines[side];
    const double y = cosines[(side + SIDES / 4) % SIDES];
    const double base = extent(&solid->base, solid->radius, x, y);
    const double lean =
        (base - extent(&solid->cap, solid->radius, x, y)) / (solid->top - solid->bottom);
    body->faces[body->face_count++] = (half_space){{x, y, lean}, base + lean * solid->bottom};
  }
}

static bool cross_faces(const shape *body, const ray *line, span *inside) {
  const double *normal = body->faces[0].normal;
  *inside = (span){.enter = 0, .leave = max_range};
  for (int i = 0; i < body->face_count; i++) {
    const half_space *face = &body->faces[i];
    const double approach = dot(face->normal, line->step);
    const double range = (face->offset - dot(face->normal, line->from)) / approach;
    if (!signbit(approach)) {
      inside->leave = least(range, inside->leave);
    } else if (range > inside->enter) {
      inside->enter = range;
      normal = face->normal;
    }
    if (inside->enter >= inside->leave) return false;
  }
  inside->incidence = fabs(dot(normal, line->step)) / sqrt(dot(normal, normal));
  return inside->enter > 0;
}

static bool cross_ellipsoid(const street_solid *solid, const ray *line, span *inside) {
  const double low[3] = {solid->base.back, solid->base.right, solid->bottom};
  const double high[3] = {solid->base.front, solid->base.left, solid->top};
  ray unit;
  for (int axis = 0; axis < 3; axis++) {
    const double scale = 2 / (high[axis] - low[axis]);
    unit.from[axis] = (line->from[axis] - low[axis]) * scale - 1;
    unit.step[axis] = line->step[axis] * scale;
  }
  const double speed = dot(unit.step, unit.step);
  const double nearest = -dot(unit.from, unit.step) / speed;
  const double square = nearest * nearest - (dot(unit.from, unit.from) - 1) / speed;
  if (square <= 0) return false;
  const double half = sqrt(square);
  *inside = (span){nearest - half, nearest + half, sqrt(square * speed)};
  return inside->enter > 0;
}

// The part of a ray that is above or below either rectangle of a solid, or between them.
static span over_footprint(const street_solid *solid, const ray *line) {
  const street_rect *base = &solid->base;
  const street_rect *cap = &solid->cap;
  const double low[2] = {least(base->back, cap->back), least(base->right, cap->right)};
  const double high[2] = {most(base->front, cap->front), most(base->left, cap->left)};
  span over = {.enter = 0, .leave = max_range};
  for (int axis = 0; axis < 2; axis++) {
    const double a = (low[axis] - line->from[axis]) / line->step[axis];
    const double b = (high[axis] - line->from[axis]) / line->step[axis];
    over.enter = most(least(a, b), over.enter);
    over.leave = least(most(a, b), over.leave);
  }
  return over;
}

static void cast_column(street_scene *scene, column *rays, street_pose at, const shape *body,
                        const street_material *material) {
  const double x = rays->heading.cos_yaw;
  const double y = rays->heading.sin_yaw;
  ray line = {{-at.x * at.cos_yaw - at.y * at.sin_yaw, at.x * at.sin_yaw - at.y * at.cos_yaw},
              {x * at.cos_yaw + y * at.sin_yaw, y * at.cos_yaw - x * at.sin_yaw}};
  const street_solid *solid = &body->solid;
  const span over = over_footprint(solid, &line);
  if (over.enter >= over.leave) return;

  const street_ground *ground = &scene->ground;
  const double rise_x = ground->slope[0] + 2 * ground->bend[0] * at.x;
  const double rise_y = ground->slope[1] + 2 * ground->bend[1] * at.y;
  const double level = street_ground_height(ground, at) - rise_x * at.x - rise_y * at.y;
  for (int beam = 0; beam < STREET_BEAMS; beam++) {
    hit *nearest = &rays->hits[beam];
    if (nearest->range < over.enter) continue;
    line.from[2] = scene->sensor->lasers[beam].height - level;
    line.step[2] = scene->sensor->lasers[beam].slope - rise_x * x - rise_y * y;
    const double near_z = line.from[2] + over.enter * line.step[2];
    const double far_z = line.from[2] + over.leave * line.step[2];
    if (most(near_z, far_z) < solid->bottom) break;
    if (least(near_z, far_z) > solid->top) continue;

    span inside;
    if (solid->ellipsoid ? !cross_ellipsoid(solid, &line, &inside)
                         : !cross_faces(body, &line, &inside)) {
      continue;
    }
    uint64_t noise = noise_of(scene->sensor, rays, beam);
    const double share = street_fraction(&noise);
    const double range = inside.enter + material->depth * share * share;
    if (range < least(inside.leave, nearest->range) &&
        street_fraction(&noise) >= material->transparency) {
      *nearest = hit_on(material, range, inside.incidence, scene->car, &noise);
    }
  }
}

static double farthest_corner(const street_rect *rect) {
  return most(-rect->back, rect->front) + most(-rect->right, rect->left);
}

void street_add_solid(street_scene *scene, street_pose at, street_solid solid,
                      const street_material *material) {
  street_sensor *sensor = scene->sensor;
  sensor->noise = street_bits(&scene->random);

  // These bounds have room to spare, so the C library's last bits do not matter.
  const double per_radian = STREET_AZIMUTHS / (2 * M_PI);
  const double sine =
      most(farthest_corner(&solid.base), farthest_corner(&solid.cap)) / hypot(at.x, at.y);
  const int32_t half = sine < 0.99 ? (int32_t)(asin(sine) * per_radian) + 3 : STREET_AZIMUTHS / 2;
  const int32_t begin = wrapped((int32_t)(atan2(at.y, at.x) * per_radian) - half - sensor->first);
  if (begin >= sensor->count && begin + 2 * half <= STREET_AZIMUTHS) return;

  shape body = {.solid = solid};
  make_faces(&body);
  for (int32_t i = begin; i < begin + 2 * half; i++) {
    const int32_t index = i % STREET_AZIMUTHS;
    if (index < sensor->count) cast_column(scene, &sensor->columns[index], at, &body, material);
  }
}

static void aim(street_sensor *sensor) {
  for (int beam = 0; beam < STREET_BEAMS; beam++) {
    const bool upper = beam < STREET_BEAMS / 2;
    const double degrees = upper ? 1.94 - 0.343 * beam : -9.03 - 0.515 * (beam - 32);
    const street_pose pitch = street_pose_at(0, 0, degrees * M_PI / 180);
    sensor->lasers[beam] = (laser){upper ? 0.2 : 0.12, pitch.sin_yaw / pitch.cos_yaw};
  }
  for (int32_t i = 0; i < sensor->count; i++) {
    column *rays = &sensor->columns[i];
    rays->azimuth = wrapped(sensor->first + i);
    rays->heading = street_pose_at(0, 0, 2 * M_PI * rays->azimuth / STREET_AZIMUTHS);
  }
}

// The sensor's pitch and roll are part of the ground's slope.
static void add_ground(street_scene *scene) {
  street_ground *ground = &scene->ground;
  ground->level = street_uniform(scene, -1.9, -1.55);
  const double hilliness = street_uniform(scene, 0.2, 1);
  for (int axis = 0; axis < 2; axis++) {
    ground->slope[axis] = hilliness * street_uniform(scene, -0.035, 0.035);
    ground->bend[axis] = hilliness * street_uniform(scene, -4e-4, 4e-4);
  }
  const street_material asphalt = {
      .reflectance = 0.25, .reach = street_uniform(scene, 40, 80), .loss = 0.02};
  street_sensor *sensor = scene->sensor;
  sensor->noise = street_bits(&scene->random);
  for (column *rays = sensor->columns; rays < sensor->columns + sensor->count; rays++) {
    const double x = rays->heading.cos_yaw;
    const double y = rays->heading.sin_yaw;
    const double bend = ground->bend[0] * x * x + ground->bend[1] * y * y;
    for (int beam = 0; beam < STREET_BEAMS; beam++) {
      const double drop = sensor->lasers[beam].height - ground->level;
      const double closing =
          ground->slope[0] * x + ground->slope[1] * y - sensor->lasers[beam].slope;
      const double square = closing * closing + 4 * bend * drop;
      const double range = square > 0 ? 2 * drop / (closing + sqrt(square)) : 0;
      uint64_t noise = noise_of(sensor, rays, beam);
      rays->hits[beam] = range > 0 && range < max_range
                             ? hit_on(&asphalt, range, 1, STREET_NO_CAR, &noise)
                             : (hit){max_range, -1, STREET_NO_CAR};
    }
  }
}

static void write_points(street_scene *scene) {
  street_sensor *sensor = scene->sensor;
  street_scan *scan = scene->scan;
  sensor->noise = street_bits(&scene->random);
  for (int beam = 0; beam < STREET_BEAMS; beam++) {
    const double bias = street_uniform(scene, -range_bias, range_bias);
    for (const column *rays = sensor->columns; rays < sensor->columns + sensor->count; rays++) {
      const hit *nearest = &rays->hits[beam];
      if (nearest->intensity < 0) continue;
      uint64_t noise = noise_of(sensor, rays, beam);
      double range = nearest->range + bias + range_noise * street_fraction(&noise);
      range -= range_noise * street_fraction(&noise);
      float *point = scan->points[scan->point_count++];
      point[0] = (float)(range * rays->heading.cos_yaw);
      point[1] = (float)(range * rays->heading.sin_yaw);
      point[2] = (float)(sensor->lasers[beam].height + range * sensor->lasers[beam].slope);
      point[3] = nearest->intensity;
      if (nearest->car != STREET_NO_CAR) scan->cars[nearest->car].points++;
    }
  }
}

street_scan *street_cast_sector(uint64_t seed, int32_t first, int32_t count) {
  if (count < 1 || count > STREET_AZIMUTHS) return NULL;
  street_scan *scan = calloc(1, sizeof *scan);
  street_sensor *sensor = malloc(sizeof *sensor + count * sizeof(column));
  if (scan && sensor) {
    sensor->first = wrapped(first);
    sensor->count = count;
    aim(sensor);
    street_scene scene = {
        .random = street_bits(&seed), .sensor = sensor, .scan = scan, .car = STREET_NO_CAR};
    add_ground(&scene);
    street_lay_out(&scene);
    write_points(&scene);
  } else {
    free(scan);
    scan = NULL;
  }
  free(sensor);
  return scan;
}

street_scan *street_cast(uint64_t seed) { return street_cast_sector(seed, 0, STREET_AZIMUTHS); }
