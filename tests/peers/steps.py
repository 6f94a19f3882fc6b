"""The steps before and after a network, written plainly: voxels, decoding and NMS.

A detection is a row (x, y, z, dx, dy, dz, yaw, score, label), and then a velocity if it has one.
"""

from dataclasses import dataclass

import numpy as np

SCORE, LABEL = 7, 8


@dataclass
class Grid:
    size: tuple
    low: tuple
    high: tuple
    max_points: int
    max_voxels: int

    @property
    def shape(self):
        return np.round(np.subtract(self.high, self.low) / self.size).astype(int)


KITTI = Grid((0.05, 0.05, 0.1), (0, -40, -3), (70.4, 40, 1), 5, 40000)
NUSCENES = Grid((0.075, 0.075, 0.2), (-54, -54, -5), (54, 54, 3), 10, 160000)


def voxelize(points, grid):
    """The (0, z, y, x) of each voxel, and the mean of its first points."""
    cells = np.floor((points[:, :3] - np.float32(grid.low)) / np.float32(grid.size)).astype(int)
    inside = ((cells >= 0) & (cells < grid.shape)).all(1)
    voxels = {}
    for (x, y, z), point in zip(cells[inside].tolist(), points[inside].tolist(), strict=True):
        voxels.setdefault((0, z, y, x), []).append(point)
    coords = list(voxels)[: grid.max_voxels]
    means = [np.mean(voxels[cell][: grid.max_points], 0) for cell in coords]
    return np.int32(coords), np.float32(means)


def footprint(box):
    """The corners as complex numbers, anticlockwise."""
    x, y, _, dx, dy, _, yaw = box[:7]
    signs = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    return [complex(x, y) + complex(i * dx, j * dy) / 2 * np.exp(1j * yaw) for i, j in signs]


def sides(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def cross(a, b):
    return (a.conjugate() * b).imag


def iou(a, b):
    polygon = footprint(a)
    for start, end in sides(footprint(b)):
        clipped = []
        for p, q in sides(polygon):
            depth_p, depth_q = cross(end - start, p - start), cross(end - start, q - start)
            if depth_p >= 0:
                clipped.append(p)
            if depth_p * depth_q < 0:
                clipped.append(p + (q - p) * depth_p / (depth_p - depth_q))
        polygon = clipped
    shared = sum(cross(p, q) for p, q in sides(polygon)) / 2
    return shared / (a[3] * a[4] + b[3] * b[4] - shared)


def best_first(detections):
    return detections[np.argsort(-detections[:, SCORE], kind="stable")]


def nms(detections, threshold, limit):
    kept = detections[:0]
    for box in detections:
        reach = (np.hypot(*box[3:5]) + np.hypot(*kept[:, 3:5].T)) / 2
        near = kept[np.hypot(*(kept[:, :2] - box[:2]).T) < reach]
        if len(kept) < limit and all(iou(box, other) <= threshold for other in near):
            kept = np.vstack([kept, box])
    return kept


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def decode_anchors(cells, raw):
    """SECOND's boxes on KITTI."""
    sizes = np.repeat([[3.9, 1.6, 1.56], [0.8, 0.6, 1.73], [1.76, 0.6, 1.73]], 2, axis=0)
    bottoms, rotations = np.repeat([-1.78, -0.6, -0.6], 2), np.tile([0, 1.57], 3)
    logits, t, directions = (
        raw[name].reshape(len(cells), 6, -1) for name in ("conv_cls", "conv_box", "conv_dir_cls")
    )
    centers = cells[:, ::-1] / cells.max(0)[::-1] * np.subtract(KITTI.high, KITTI.low)[:2]
    xy = (centers + KITTI.low[:2])[:, None] + t[..., :2] * np.hypot(*sizes[:, :2].T)[:, None]
    z = bottoms + sizes[:, 2] * (0.5 + t[..., 2])
    yaw = (t[..., 6] + rotations - 0.78539) % np.pi + 0.78539 + np.pi * directions.argmax(2)
    columns = [xy, z, np.exp(t[..., 3:6]) * sizes, yaw, sigmoid(logits.max(2)), logits.argmax(2)]
    found = best_first(np.dstack(columns).reshape(-1, 9))
    return nms(found[found[:, SCORE] >= 0.1][:4096], 0.01, 500)


def decode_centers(cells, raw, head_labels):
    """CenterPoint's and VoxelNeXt's boxes on nuScenes."""
    kept = []
    for head, labels in enumerate(head_labels):
        hm, center, z, dim, rot, vel = (
            raw[f"{head}.{name}"] for name in ("hm", "center", "center_z", "dim", "rot", "vel")
        )
        xy = (cells[:, ::-1] + center) * 8 * NUSCENES.size[:2] + NUSCENES.low[:2]
        boxes = np.column_stack([xy, z, np.exp(dim), np.arctan2(rot[:, 1], rot[:, 0])])
        by_class = [
            np.column_stack([boxes, sigmoid(hm[:, i]), np.full(len(hm), label), vel])
            for i, label in enumerate(labels)
        ]
        found = best_first(np.vstack(by_class))[:500]
        inside = (np.abs(found[:, :3]) <= (61.2, 61.2, 10)).all(1)
        kept.append(nms(found[inside & (found[:, SCORE] > 0.1)], 0.2, 83))
    return best_first(np.vstack(kept))
