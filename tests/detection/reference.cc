#include "tests/detection/reference.h"

#include <algorithm>
#include <cmath>
#include <complex>

namespace vlxtest {
namespace {

using Real = long double;
using Point = std::complex<Real>;
using Polygon = std::vector<Point>;

bool Finite(const float *values, int count) {
  return std::all_of(values, values + count, [](float value) { return std::isfinite(value); });
}

struct Box {
  Point centre;
  Real dx = 0, dy = 0, yaw = 0, z = 0, dz = 1;

  Box(vlx_box_kind kind, int offset, const float *row) {
    if (!Finite(row, Columns(kind))) return;
    if (kind == VLX_BOX_2D) {
      dx = Real{row[2]} - row[0] + offset;
      dy = Real{row[3]} - row[1] + offset;
      centre = {row[0] + dx / 2, row[1] + dy / 2};
      return;
    }
    centre = {row[0], row[1]};
    dx = row[3];
    dy = row[4];
    if (kind != VLX_BOX_IGNORING_YAW) yaw = row[6];
    if (kind == VLX_BOX_VOLUME) {
      z = row[2];
      dz = row[5];
    }
  }

  bool Empty() const { return dx <= 0 || dy <= 0 || dz <= 0; }
  Point Heading() const { return std::polar(Real{1}, yaw); }
  Point Local(Point point) const { return (point - centre) * std::conj(Heading()); }
};

// The part of `polygon` with x <= `limit`, turned by a quarter turn.
Polygon ClipAndTurn(const Polygon &polygon, Real limit) {
  Polygon result;
  for (size_t i = 0; i < polygon.size(); i++) {
    const Point from = polygon[i];
    const Point to = polygon[(i + 1) % polygon.size()];
    if (from.real() <= limit) result.emplace_back(-from.imag(), from.real());
    if ((from.real() <= limit) != (to.real() <= limit)) {
      const Real part = (limit - from.real()) / (to.real() - from.real());
      result.emplace_back(-(from.imag() + part * (to.imag() - from.imag())), limit);
    }
  }
  return result;
}

Real SharedArea(const Box &a, const Box &b) {
  const Point turn = b.Heading() * std::conj(a.Heading());
  Polygon polygon;
  for (const Point corner :
       {Point{b.dx, b.dy}, Point{-b.dx, b.dy}, Point{-b.dx, -b.dy}, Point{b.dx, -b.dy}}) {
    polygon.push_back(a.Local(b.centre) + corner * turn / Real{2});
  }
  for (const Real size : {a.dx, a.dy, a.dx, a.dy}) polygon = ClipAndTurn(polygon, size / 2);
  Real twice = 0;
  for (size_t i = 0; i < polygon.size(); i++) {
    twice += (std::conj(polygon[i]) * polygon[(i + 1) % polygon.size()]).imag();
  }
  return twice / 2;
}

// The score that remains, or NaN if the box is out.
float Rescore(const vlx_nms_options &options, float score, float measure) {
  if (options.kind == VLX_BOX_CENTER) return measure <= options.threshold ? NAN : score;
  if (options.method == VLX_NMS_HARD) return measure > options.threshold ? NAN : score;
  const bool reached = measure >= options.threshold;
  if (options.method == VLX_NMS_MATCH) return reached ? NAN : score;
  const double iou = measure;
  if (options.method == VLX_NMS_SOFT_GAUSSIAN) {
    score = static_cast<float>(score * std::exp(-iou * iou / options.sigma));
  } else if (reached) {
    score = options.method == VLX_NMS_SOFT_LINEAR ? static_cast<float>(score * (1 - iou)) : 0;
  }
  return score < options.min_score ? NAN : score;
}

void SortByScore(Ints &rows, const Floats &scores) {
  std::sort(rows.begin(), rows.end(), [&](int32_t a, int32_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
}

Ints Candidates(const vlx_nms_options &options, const Floats &boxes, const Floats &scores) {
  const int32_t columns = Columns(options.kind);
  Ints rows;
  for (size_t row = 0; row < scores.size(); row++) {
    if (!Finite(&boxes[row * columns], options.kind == VLX_BOX_CENTER ? 2 : columns)) continue;
    if (std::isnan(scores[row])) continue;
    if (options.score_threshold > 0 && scores[row] <= options.score_threshold) continue;
    if (IsSoft(options) && scores[row] < options.min_score) continue;
    rows.push_back(static_cast<int32_t>(row));
  }
  SortByScore(rows, scores);
  if (options.max_candidates > 0) {
    rows.resize(std::min<size_t>(rows.size(), options.max_candidates));
  }
  return rows;
}

float Distance(const float *a, const float *b) {
  return static_cast<float>(std::abs(Point{a[0], a[1]} - Point{b[0], b[1]}));
}

}  // namespace

double PlainIou(const vlx_iou_options &options, const float *a, const float *b) {
  Box first(options.kind, options.offset, a);
  Box second(options.kind, options.offset, b);
  if (first.Empty() || second.Empty()) return 0;
  // The corners of a very long box would swallow a short one's digits.
  if (std::max(first.dx, first.dy) < std::max(second.dx, second.dy)) std::swap(first, second);
  const Real above = second.z - first.z;
  const Real height = std::min(first.dz / 2, above + second.dz / 2) -
                      std::max(-first.dz / 2, above - second.dz / 2);
  const Real shared = SharedArea(first, second) * std::max(height, Real{0});
  const Real joined = first.dx * first.dy * first.dz + second.dx * second.dy * second.dz - shared;
  return static_cast<double>(options.intersection ? shared : shared / joined);
}

Containment PlainPointsInBoxes(const Floats &xyz, const Floats &boxes) {
  Containment result;
  for (size_t point = 0; point < xyz.size(); point += 3) {
    result.first.push_back(-1);
    for (size_t row = 0; row < boxes.size() / 7; row++) {
      const Box box(VLX_BOX_VOLUME, 0, &boxes[row * 7]);
      const Point local = box.Local({xyz[point], xyz[point + 1]});
      const bool inside = !box.Empty() && std::abs(local.real()) <= box.dx / 2 &&
                          std::abs(local.imag()) <= box.dy / 2 &&
                          std::abs(xyz[point + 2] - box.z) <= box.dz / 2;
      result.inside.push_back(inside);
      if (inside && result.first.back() < 0) result.first.back() = static_cast<int32_t>(row);
    }
  }
  return result;
}

Kept PlainNms(const vlx_nms_options &options, const Floats &boxes, const Floats &ious,
              const Floats &scores, const Ints &labels) {
  const size_t count = boxes.size() / Columns(options.kind);
  const size_t most = options.max_kept > 0 ? options.max_kept : count;
  Floats current = scores.empty() ? Floats(count) : scores;
  Ints rest = Candidates(options, boxes, current);
  Kept kept;
  while (!rest.empty() && kept.indices.size() < most) {
    const size_t best = rest[0];
    kept.indices.push_back(rest[0]);
    kept.scores.push_back(current[best]);
    kept.members.push_back(rest[0]);
    Ints survivors;
    for (const int32_t row : Ints(rest.begin() + 1, rest.end())) {
      if (labels.empty() || labels[row] == labels[best]) {
        const float measure = options.kind == VLX_BOX_CENTER
                                  ? Distance(&boxes[best * 7], &boxes[row * 7L])
                                  : ious[best * count + row];
        current[row] = Rescore(options, current[row], measure);
      }
      (std::isnan(current[row]) ? kept.members : survivors).push_back(row);
    }
    kept.group_sizes.push_back(static_cast<int32_t>(rest.size() - survivors.size()));
    rest = survivors;
    SortByScore(rest, current);
  }
  if (options.pad) {
    kept.indices.resize(most, -1);
    kept.scores.resize(most);
    kept.group_sizes.resize(most);
  }
  if (scores.empty()) kept.scores.clear();
  if (IsSoft(options)) kept.members = kept.group_sizes = {};
  return kept;
}

}  // namespace vlxtest
