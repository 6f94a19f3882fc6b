#include "tests/detectors/plain_boxes.h"

#include <algorithm>
#include <cmath>

namespace vlxtest {
namespace {

Box MakeBox(int32_t scan, double logit, int32_t label, const std::vector<double> &values) {
  const auto score = static_cast<float>(1 / (1 + std::exp(-logit)));
  return {scan, score, label, Floats(values.begin(), values.end())};
}

std::vector<double> Slice(const Tensor &tensor, const Ints &cell, int32_t index, int32_t width) {
  const auto first = tensor.rows.at(cell).begin() + index * width;
  return {first, first + width};
}

// The best `limit` of each scan, or all with 0. Equal scores keep their order.
Boxes Best(Boxes boxes, int32_t limit) {
  std::stable_sort(boxes.begin(), boxes.end(), [](const Box &a, const Box &b) {
    return a.scan != b.scan ? a.scan < b.scan : a.score > b.score;
  });
  std::map<int32_t, int32_t> counts;
  Boxes best;
  for (const Box &box : boxes) {
    if (limit == 0 || counts[box.scan]++ < limit) best.push_back(box);
  }
  return best;
}

double Modulo(double x, double period) { return x - std::floor(x / period) * period; }

double Spread(const vlx_voxelizer &grid, int32_t axis, int32_t index, int32_t count) {
  const double low = grid.min[axis];
  return count == 1 ? low : low + (grid.max[axis] - low) * index / (count - 1);
}

Floats AllIous(const Boxes &boxes, vlx_box_kind kind) {
  Floats rows;
  for (const Box &box : boxes) rows.insert(rows.end(), box.values.begin(), box.values.begin() + 7);
  const DeviceArray<float> input(rows);
  const DeviceArray<float> ious(boxes.size() * boxes.size());
  const vlx_matrix matrix = {input.data(), static_cast<int32_t>(boxes.size()), 7};
  const vlx_iou_options options = {kind};
  Check(vlx_box_iou(MakeContext(1), &options, &matrix, &matrix, nullptr, ious.data()));
  return ious.Read();
}

std::string Print(const Box &box) {
  return testing::PrintToString(std::make_tuple(box.scan, box.score, box.label, box.values));
}

}  // namespace

Boxes PlainAnchorHead(const std::vector<Tensor> &tensors, const vlx_anchor_head &head,
                      const vlx_voxelizer &grid) {
  const Tensor &scores = tensors[0];
  Boxes boxes;
  for (const auto &[cell, row] : scores.rows) {
    for (int32_t a = 0; a < head.anchor_count; a++) {
      const vlx_anchor &anchor = head.anchors[a];
      const auto logits = Slice(scores, cell, a, scores.channels / head.anchor_count);
      const auto best = std::max_element(logits.begin(), logits.end());
      auto t = Slice(tensors[1], cell, a, 7);
      double yaw = t[6] + anchor.yaw;
      if (tensors.size() > 2) {
        const auto bins = Slice(tensors[2], cell, a, 2);
        yaw = Modulo(yaw - head.direction_offset, M_PI) + head.direction_offset;
        if (bins[1] > bins[0]) yaw += M_PI;
      }
      if (head.legacy_boxes) {
        std::swap(t[3], t[4]);
        yaw = Modulo(-yaw - M_PI / 2 + M_PI, 2 * M_PI) - M_PI;
      }
      const double diagonal = std::hypot(double{anchor.size[0]}, double{anchor.size[1]});
      const Box box =
          MakeBox(cell[0], *best, static_cast<int32_t>(best - logits.begin()),
                  {Spread(grid, 0, cell[2], scores.shape[1]) + t[0] * diagonal,
                   Spread(grid, 1, cell[1], scores.shape[0]) + t[1] * diagonal,
                   anchor.z + t[2] * anchor.size[2], std::exp(t[3]) * anchor.size[0],
                   std::exp(t[4]) * anchor.size[1], std::exp(t[5]) * anchor.size[2], yaw});
      if (box.score >= head.score_threshold) boxes.push_back(box);
    }
  }
  return Best(boxes, head.max_boxes);
}

Boxes PlainCenterHead(const std::vector<Tensor> &tensors, const vlx_center_head &head,
                      const vlx_voxelizer &grid, int32_t tensor_stride) {
  Boxes boxes;
  for (const auto &[cell, logits] : tensors[0].rows) {
    const auto center = Slice(tensors[1], cell, 0, 2);
    const auto size = Slice(tensors[3], cell, 0, 3);
    const auto rotation = Slice(tensors[4], cell, 0, 2);
    std::vector<double> values = {
        (cell[2] + center[0]) * tensor_stride * grid.voxel_size[0] + grid.min[0],
        (cell[1] + center[1]) * tensor_stride * grid.voxel_size[1] + grid.min[1],
        tensors[2].rows.at(cell)[0],
        std::exp(size[0]),
        std::exp(size[1]),
        std::exp(size[2]),
        std::atan2(rotation[1], rotation[0])};
    for (size_t i = 0; i < 2 && tensors.size() > 5; i++) {
      values.push_back(tensors[5].rows.at(cell)[i]);
    }
    for (int32_t c = 0; c < tensors[0].channels; c++) {
      boxes.push_back(MakeBox(cell[0], logits[c], head.labels ? head.labels[c] : c, values));
    }
  }
  Boxes kept;
  for (const Box &box : Best(boxes, head.max_boxes)) {
    bool keep = box.score > head.score_threshold;
    for (int32_t axis = 0; axis < 3 && head.range; axis++) {
      keep &= box.values[axis] >= head.range[axis] && box.values[axis] <= head.range[3 + axis];
    }
    if (keep) kept.push_back(box);
  }
  return kept;
}

Boxes PlainSuppress(const Boxes &boxes, const vlx_nms_options &options, bool by_class) {
  const Boxes candidates = Best(boxes, options.max_candidates);
  const bool centers = options.kind == VLX_BOX_CENTER;
  const Floats ious = centers ? Floats() : AllIous(candidates, options.kind);
  std::vector<bool> suppressed(candidates.size());
  Boxes kept;
  for (size_t i = 0; i < candidates.size(); i++) {
    if (suppressed[i]) continue;
    const Box &a = kept.emplace_back(candidates[i]);
    for (size_t j = i + 1; j < candidates.size(); j++) {
      const Box &b = candidates[j];
      if (a.scan != b.scan || (by_class && a.label != b.label)) continue;
      const float distance = std::hypot(a.values[0] - b.values[0], a.values[1] - b.values[1]);
      if (centers ? distance <= options.threshold
                  : ious[i * candidates.size() + j] > options.threshold) {
        suppressed[j] = true;
      }
    }
  }
  return Best(kept, options.max_kept);
}

Boxes PlainMerge(Boxes a, const Boxes &b) {
  a.insert(a.end(), b.begin(), b.end());
  return Best(a, 0);
}

testing::AssertionResult SameBoxes(const Boxes &actual, const Boxes &expected, double tolerance) {
  const auto near = [tolerance](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  };
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); i++) {
    const Box &a = actual[i];
    const Box &b = expected[i];
    if (a.scan != b.scan || a.label != b.label || !near(a.score, b.score) ||
        !std::equal(a.values.begin(), a.values.end(), b.values.begin(), b.values.end(), near)) {
      return testing::AssertionFailure() << "box " << i << ": " << Print(a) << ", not " << Print(b);
    }
  }
  return testing::AssertionResult(actual.size() == expected.size())
         << actual.size() << " boxes, against " << expected.size();
}

}  // namespace vlxtest
