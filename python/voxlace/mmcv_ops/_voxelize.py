"""Hard and dynamic voxelization."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from voxlace import _abi
from voxlace._abi import lib
from voxlace._voxelize import grid_shape, make_voxelizer, voxel_capacity
from voxlace.mmcv_ops._calls import context_for, dense_rows


class HardVoxels(NamedTuple):
    points: torch.Tensor  # [voxels, max_points, fields]
    coords: torch.Tensor
    point_counts: torch.Tensor
    point_to_voxel: torch.Tensor


def hard_voxelize(points: torch.Tensor, voxelizer: _abi.Voxelizer) -> HardVoxels:
    rows = dense_rows(points, "points")
    count, fields = rows.shape
    room = voxel_capacity(voxelizer, count)
    buffers = HardVoxels(
        rows.new_empty(room, max(voxelizer.max_points, 0), fields),
        rows.new_empty(room, voxelizer.dims, dtype=torch.int32),
        rows.new_empty(room, dtype=torch.int32),
        rows.new_empty(count, dtype=torch.int32),
    )
    voxels = _abi.Voxels(room, **{name: b.data_ptr() for name, b in buffers._asdict().items()})
    view = lib.vlx_points_f32(rows.data_ptr(), count, fields)
    lib.vlx_voxelize(context_for(rows.device), voxelizer, view, None, voxels)
    held, coords, counts = (buffer[: voxels.count] for buffer in buffers[:3])
    return HardVoxels(held.to(points.dtype), coords, counts, buffers.point_to_voxel)


def voxelization(
    points: torch.Tensor,
    voxel_size: Sequence[float] | float,
    coors_range: Sequence[float],
    max_points: int = 35,
    max_voxels: int = 20000,
    deterministic: bool = True,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Gives (voxels, coordinates, points per voxel) or, if a limit is -1, each point's cell.

    Coordinates are (z, y, x). The result is always deterministic.
    """
    if -1 not in (max_points, max_voxels):
        voxelizer = make_voxelizer(voxel_size, coors_range, max_points, max_voxels)
        return hard_voxelize(points, voxelizer)[:3]
    rows, voxelizer = dense_rows(points, "points"), make_voxelizer(voxel_size, coors_range)
    cells = rows.new_empty(len(rows), voxelizer.dims, dtype=torch.int32)
    view = lib.vlx_points_f32(rows.data_ptr(), *rows.shape)
    lib.vlx_voxelize_dynamic(context_for(rows.device), voxelizer, view, cells.data_ptr(), None)
    return cells


class Voxelization(nn.Module):
    """`voxelization` as a module. `max_voxels` may be a pair: for training, and for evaluation."""

    def __init__(
        self,
        voxel_size: Sequence[float],
        point_cloud_range: Sequence[float],
        max_num_points: int,
        max_voxels: Sequence[int] | int = 20000,
        deterministic: bool = True,
    ) -> None:
        super().__init__()
        self.voxel_size = voxel_size
        self.point_cloud_range = point_cloud_range
        self.max_num_points = max_num_points
        self.max_voxels = (
            tuple(max_voxels) if isinstance(max_voxels, Sequence) else (max_voxels, max_voxels)
        )
        self.deterministic = deterministic
        self.grid_size = torch.tensor(grid_shape(voxel_size, point_cloud_range))
        self.pcd_shape = [1, *self.grid_size[:2].flip(0)]

    def forward(
        self, input: torch.Tensor
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        limit = self.max_voxels[0 if self.training else 1]
        grid = self.voxel_size, self.point_cloud_range
        return voxelization(input, *grid, self.max_num_points, limit)

    def extra_repr(self) -> str:
        names = "voxel_size", "point_cloud_range", "max_num_points", "max_voxels"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)
