"""Points to voxels."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxlace import _abi, _context
from voxlace._abi import lib
from voxlace._arguments import (
    Floats,
    Ints,
    PointsView,
    address,
    choice,
    floats,
    int32,
    ints,
    set_origin,
)
from voxlace.errors import ArgumentError


@dataclass(frozen=True, eq=False)
class Voxels:
    """Numbered by first appearance."""

    coords: Ints  # [voxels, dims]
    features: Floats  # [voxels, fields]: the reduction of the points kept.
    point_counts: Ints  # [voxels]: the points kept.
    first_point: Ints  # [voxels]
    point_to_voxel: Ints  # [points]: -1 if the point was dropped or its voxel skipped.
    points: Floats | None  # [voxels, max_points, fields], unused slots zero; with `max_points`.
    labels: Ints | None  # [voxels]; with `labels`.
    dropped: int  # Points outside the grid, or whose position is not finite.


def make_voxelizer(
    voxel_size: ArrayLike,
    range: ArrayLike | None,
    max_points: int | None = None,
    max_voxels: int | None = None,
) -> _abi.Voxelizer:
    """mmcv's grid or, without a range, MinkowskiEngine's quantization."""
    bounds = None if range is None else floats(range, "range", None)
    if np.ndim(voxel_size) == 0:
        voxel_size = np.full(3 if bounds is None else len(bounds) // 2, voxel_size)
    sizes = floats(voxel_size, "voxel_size", None)
    dims = len(sizes)
    if not 1 <= dims <= _abi.MAX_DIMS:
        raise ArgumentError(f"voxel_size has {dims} axes; there must be 1 to {_abi.MAX_DIMS}")
    voxelizer: _abi.Voxelizer
    if bounds is None:
        voxelizer = lib.vlx_voxelizer_unbounded(dims, 1)
        voxelizer.voxel_size[:dims] = sizes.tolist()
    else:
        bounds = floats(bounds, "range", 2 * dims)
        voxelizer = lib.vlx_voxelizer_grid(dims, address(sizes), address(bounds))
    for name, limit in (("max_points", max_points), ("max_voxels", max_voxels)):
        if limit is not None:
            setattr(voxelizer, name, int32(limit, name))
    return voxelizer


def voxel_capacity(voxelizer: _abi.Voxelizer, points: int) -> int:
    limit: int = voxelizer.max_voxels
    return min(points, limit) if limit >= 0 else points


def grid_shape(voxel_size: ArrayLike, range: ArrayLike) -> tuple[int, ...]:
    """The cells of a grid, as (x, y, z)."""
    voxelizer = make_voxelizer(voxel_size, range)
    shape = (ctypes.c_int32 * voxelizer.dims)()
    lib.vlx_grid_shape(voxelizer, shape)
    return tuple(shape)


def voxelize(
    points: ArrayLike,
    voxel_size: ArrayLike,
    range: ArrayLike | None = None,
    *,
    max_points: int | None = None,
    max_voxels: int | None = None,
    reduce: str | None = None,
    labels: ArrayLike | None = None,
    ignore_label: int = -100,
    origin: ArrayLike | None = None,
) -> Voxels:
    """Groups the rows of `points` [count, fields], whose first fields are the position.

    Args:
        voxel_size: one per axis, as (x, y, z), or one for all.
        range: the minima, then the maxima. With it, this is mmcv's grid: cells count from the
            minima and come out as (z, y, x). Without, a cell is floor(p / size), as (x, y, z).
        max_points: a voxel keeps only its first points.
        max_voxels: later voxels are skipped.
        reduce: "mean", "sum", "max" or "first". Default: "mean" with a range, else "first".
        labels: one per point. A voxel whose points disagree gets `ignore_label`.
        origin: subtracted from the positions in double precision.
    """
    voxelizer = make_voxelizer(voxel_size, range, max_points, max_voxels)
    if reduce is not None:
        voxelizer.reduction = choice(_abi.Reduction, reduce, "reduce")
    view = PointsView(points)
    set_origin(view.points, origin, voxelizer.dims)
    count, fields = view.points.count, view.points.field_count
    point_labels = None if labels is None else ints(labels, "labels", count)

    room = voxel_capacity(voxelizer, count)
    rows = {
        "coords": np.empty((room, voxelizer.dims), np.int32),
        "features": np.empty((room, fields), np.float32),
        "point_counts": np.empty(room, np.int32),
        "first_point": np.empty(room, np.int32),
    }
    if voxelizer.max_points > 0:
        rows["points"] = np.empty((room, voxelizer.max_points, fields), np.float32)
    if point_labels is not None:
        rows["labels"] = np.empty(room, np.int32)
    point_to_voxel = np.empty(count, np.int32)
    voxels = _abi.Voxels(
        capacity=room,
        point_to_voxel=address(point_to_voxel),
        point_labels=address(point_labels),
        ignore_label=int32(ignore_label, "ignore_label"),
        **{name: address(array) for name, array in rows.items()},
    )
    lib.vlx_voxelize(_context.of_this_thread(), voxelizer, view.points, None, voxels)
    used: dict[str, Any] = {"points": None, "labels": None}
    used.update((name, array[: voxels.count]) for name, array in rows.items())
    return Voxels(point_to_voxel=point_to_voxel, dropped=voxels.dropped, **used)


def voxelize_dynamic(
    points: ArrayLike, voxel_size: ArrayLike, range: ArrayLike, *, origin: ArrayLike | None = None
) -> Ints:
    """Each point's cell [points, dims] in mmcv's grid, as (z, y, x); all -1 if it is dropped."""
    voxelizer = make_voxelizer(voxel_size, range)
    view = PointsView(points)
    set_origin(view.points, origin, voxelizer.dims)
    cells = np.empty((view.points.count, voxelizer.dims), np.int32)
    context = _context.of_this_thread()
    lib.vlx_voxelize_dynamic(context, voxelizer, view.points, address(cells), None)
    return cells
