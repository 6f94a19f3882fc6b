// Ray-casts a random street with a 64-beam LiDAR like KITTI's: x forward, y left and z up, in
// metres, with the sensor at the origin, about 1.7 m above the ground. Only arithmetic that IEEE
// 754 defines exactly reaches the result, so a seed gives the same bits on every machine.
#ifndef VOXLACE_EXAMPLES_STREET_STREET_H
#define VOXLACE_EXAMPLES_STREET_STREET_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STREET_BEAMS 64
#define STREET_AZIMUTHS 2000
#define STREET_MAX_CARS 128

typedef struct street_car {
  float box[7];    // x, y, z of the centre, length, width, height, yaw in [-pi, pi].
  int32_t points;  // The returns from this car: none if it is hidden.
} street_car;

typedef struct street_scan {
  int32_t car_count;
  street_car cars[STREET_MAX_CARS];
  int32_t point_count;                              // About 110,000 in a turn, beam after beam.
  float points[STREET_BEAMS * STREET_AZIMUTHS][4];  // x, y, z, and intensity in [0, 1].
} street_scan;

// The seed decides the scene and the noise. Release the result with free(); NULL without memory.
street_scan *street_cast(uint64_t seed);

// The part of that scan in `count` of its azimuths, from 1 to all. They run from +x toward +y, and
// `first` may be any integer. Every car is listed, with its returns in the sector.
street_scan *street_cast_sector(uint64_t seed, int32_t first, int32_t count);

#ifdef __cplusplus
}
#endif

#endif
