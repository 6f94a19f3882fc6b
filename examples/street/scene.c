// Places on the ground.
#include "examples/street/scene.h"

#include <math.h>

// The sine and cosine are summed here, because their last bits differ between C libraries.
street_pose street_pose_at(double x, double y, double yaw) {
  street_pose pose = {.x = x, .y = y, .yaw = remainder(yaw, 2 * M_PI)};
  const double square = pose.yaw * pose.yaw;
  double cos_term = 1;
  double sin_term = pose.yaw;
  for (int n = 2; n <= 26; n += 2) {
    pose.cos_yaw += cos_term;
    pose.sin_yaw += sin_term;
    cos_term *= -square / (n * (n - 1));
    sin_term *= -square / (n * (n + 1));
  }
  return pose;
}

street_pose street_moved(street_pose from, double forward, double left) {
  from.x += forward * from.cos_yaw - left * from.sin_yaw;
  from.y += forward * from.sin_yaw + left * from.cos_yaw;
  return from;
}

street_pose street_turned(street_pose from, double angle) {
  return street_pose_at(from.x, from.y, from.yaw + angle);
}

double street_ground_height(const street_ground *ground, street_pose at) {
  return ground->level + (ground->slope[0] + ground->bend[0] * at.x) * at.x +
         (ground->slope[1] + ground->bend[1] * at.y) * at.y;
}

street_solid street_block(double length, double width, double bottom, double top) {
  const street_rect rect = {-length / 2, length / 2, -width / 2, width / 2};
  return (street_solid){.base = rect, .cap = rect, .bottom = bottom, .top = top};
}

// Whether `b` lies wholly beyond a side of `a`.
static bool beyond(const street_plot *a, const street_plot *b) {
  const double x = b->at.x - a->at.x;
  const double y = b->at.y - a->at.y;
  const double along = fabs(a->at.cos_yaw * b->at.cos_yaw + a->at.sin_yaw * b->at.sin_yaw);
  const double across = fabs(a->at.cos_yaw * b->at.sin_yaw - a->at.sin_yaw * b->at.cos_yaw);
  return fabs(x * a->at.cos_yaw + y * a->at.sin_yaw) >
             a->half_length + along * b->half_length + across * b->half_width ||
         fabs(y * a->at.cos_yaw - x * a->at.sin_yaw) >
             a->half_width + across * b->half_length + along * b->half_width;
}

bool street_claim(street_scene *scene, street_pose at, double length, double width) {
  if (scene->plot_count == STREET_MAX_PLOTS) return false;
  const street_plot plot = {at, length / 2, width / 2};
  for (int32_t i = 0; i < scene->plot_count; i++) {
    if (!beyond(&plot, &scene->plots[i]) && !beyond(&scene->plots[i], &plot)) return false;
  }
  scene->plots[scene->plot_count++] = plot;
  return true;
}
