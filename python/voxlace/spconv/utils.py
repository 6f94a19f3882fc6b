"""Points to voxels, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from voxlace import _torch as core
from voxlace._voxelize import grid_shape, make_voxelizer
from voxlace.errors import ArgumentError
from voxlace.mmcv_ops._voxelize import hard_voxelize


class PointToVoxel:
    """Hard voxelization, on the device of the points. Coordinates come out as (z, y, x)."""

    def __init__(
        self,
        vsize_xyz: Sequence[float],
        coors_range_xyz: Sequence[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
        device: torch.device | str = "cpu",
    ) -> None:
        limits = max_num_points_per_voxel, max_num_voxels
        self._voxelizer = made = make_voxelizer(vsize_xyz, coors_range_xyz, *limits)
        self.ndim = dims = made.dims
        self.device = torch.device(device)
        self.num_point_features = num_point_features
        self.max_num_voxels = max_num_voxels
        self.max_num_points_per_voxel = max_num_points_per_voxel
        # These three are in the order of the coordinates.
        self.vsize = made.voxel_size[:dims][::-1]
        self.coors_range = made.min[:dims][::-1] + made.max[:dims][::-1]
        self.grid_size = list(grid_shape(vsize_xyz, coors_range_xyz)[::-1])

    def __call__(
        self, pc: torch.Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Gives the voxels' points, their coordinates and their counts of points."""
        return self.generate_voxel_with_id(pc, clear_voxels, empty_mean)[:3]

    def generate_voxel_with_id(
        self, pc: torch.Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """Also gives each point's voxel, or -1. Unused slots are zero, or their voxel's mean."""
        if pc.shape[1:] != (self.num_point_features,):
            raise ArgumentError(
                f"the points have the shape {list(pc.shape)}, and num_point_features is "
                f"{self.num_point_features}"
            )
        voxels, coords, counts, voxel_ids = hard_voxelize(pc, self._voxelizer)
        if empty_mean:
            used = torch.arange(voxels.shape[1], device=pc.device) < counts[:, None]
            means = voxels.sum(1, keepdim=True) / counts[:, None, None]
            voxels = torch.where(used[..., None], voxels, means)
        return voxels, coords, counts, voxel_ids.long()


def gather_features_by_pc_voxel_id(
    seg_res_features: torch.Tensor, pc_voxel_id: torch.Tensor, invalid_value: float = 0
) -> torch.Tensor:
    """Gives each point its voxel's row, or `invalid_value` if it has no voxel."""
    filler = seg_res_features.new_full((1, *seg_res_features.shape[1:]), invalid_value)
    return torch.cat([seg_res_features, filler])[pc_voxel_id.to(seg_res_features.device)]


class _HostArray(NamedTuple):
    """As much of cumm's tensor as the callers of a voxel generator use."""

    array: NDArray[Any]

    def numpy(self) -> NDArray[Any]:
        return self.array.copy()

    def numpy_view(self) -> NDArray[Any]:
        return self.array


class _Point2VoxelCPU(PointToVoxel):
    """The same for NumPy's arrays and cumm's tensors."""

    def point_to_voxel(self, points: Any, clear_voxels: bool = True) -> tuple[_HostArray, ...]:
        return self._generate(points, empty_mean=False)

    def point_to_voxel_empty_mean(
        self, points: Any, clear_voxels: bool = True
    ) -> tuple[_HostArray, ...]:
        return self._generate(points, empty_mean=True)

    def _generate(self, points: Any, empty_mean: bool) -> tuple[_HostArray, ...]:
        pc = core.as_tensor(points if isinstance(points, np.ndarray) else points.numpy())
        return tuple(_HostArray(part.numpy()) for part in self(pc, empty_mean=empty_mean))


Point2VoxelCPU1d = Point2VoxelCPU2d = Point2VoxelCPU3d = Point2VoxelCPU4d = _Point2VoxelCPU
