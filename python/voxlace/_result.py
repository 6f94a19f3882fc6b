"""What a model gives for a frame. Every array is the caller's own."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from voxlace import _abi
from voxlace._arguments import Floats, Ints


@dataclass(frozen=True, eq=False)
class Output:
    """A sparse tensor. A dense one has a row for every cell."""

    coords: Ints  # [rows, 1 + dims], batch first; or (scan, point) if `per_point`.
    features: Floats  # [rows, channels]
    tensor_stride: tuple[int, ...]  # Input cells per cell of this tensor.
    coord_step: tuple[int, ...]  # Between neighbouring cells: `tensor_stride`, or ones.
    per_point: bool
    # With `labels_only`, [rows]: the highest channel, or -1 for a dropped point. Then `features`
    # has no columns, and nor has `coords` if `per_point`.
    labels: Ints | None = None


@dataclass(frozen=True, eq=False)
class Detections:
    """Ordered by scan, then by descending score."""

    boxes: Floats  # [count, 7]: x, y, z, dx, dy, dz, yaw, relative to the scan's origin.
    scores: Floats
    labels: Ints  # Indices of the model's `classes`.
    batch: Ints  # Indices of the scans.
    velocities: Floats | None  # [count, 2], if the model predicts them.


@dataclass(frozen=True, eq=False)
class Result:
    outputs: dict[str, Output]  # By name, in the order of the description.
    detections: Detections | None  # None unless the model detects.
    voxels: int
    dropped_points: int  # Outside the grid, or not finite.
    skipped_points: int  # In voxels past the model's limit.
    origins: NDArray[np.float64] | None = None  # [scans, dims]. None for a frame of voxels.

    def absolute_boxes(self) -> NDArray[np.float64]:
        """The detections' boxes in their scans' own coordinates: with the origins added back."""
        if self.detections is None:
            return np.empty((0, 7))
        boxes = self.detections.boxes.astype(np.float64)
        if self.origins is not None:
            shifts = self.origins[self.detections.batch, :3]
            boxes[:, : shifts.shape[1]] += shifts
        return boxes


def _copy(source: int | None, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    array = np.empty(shape, dtype)
    if source and math.prod(shape):
        ctypes.memmove(array.ctypes.data, source, array.nbytes)
    return array


def _copy_output(output: _abi.Output, labels: int | None) -> Output:
    columns = 0 if labels and output.per_point else 1 + output.dims
    return Output(
        _copy(output.coords, np.int32, output.rows, columns),
        _copy(output.features, np.float32, output.rows, 0 if labels else output.channels),
        tuple(output.tensor_stride[: output.dims]),
        tuple(output.coord_step[: output.dims]),
        output.per_point,
        _copy(labels, np.int32, output.rows) if labels else None,
    )


def _copy_detections(found: _abi.Detections) -> Detections:
    return Detections(
        _copy(found.boxes, np.float32, found.count, 7),
        _copy(found.scores, np.float32, found.count),
        _copy(found.labels, np.int32, found.count),
        _copy(found.batch, np.int32, found.count),
        _copy(found.velocities, np.float32, found.count, 2) if found.velocities else None,
    )


def copy_result(result: _abi.Result, detects: bool, labels: Sequence[int] | None = None) -> Result:
    outputs = result.outputs[: result.output_count] if result.output_count else []
    return Result(
        {
            output.name.decode(): _copy_output(output, labels[i] if labels else None)
            for i, output in enumerate(outputs)
        },
        _copy_detections(result.detections) if detects else None,
        result.voxels,
        result.dropped_points,
        result.skipped_points,
    )
