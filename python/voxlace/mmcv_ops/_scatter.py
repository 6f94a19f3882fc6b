"""Reduces the points of each cell, with gradients."""

from collections.abc import Sequence

import torch
from torch import nn

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.mmcv_ops._calls import check_one_device

_REDUCTIONS = {"max": core.Reduction.MAX, "sum": core.Reduction.SUM, "mean": core.Reduction.MEAN}
_SORTED = core.Region(expand=True)  # Reaches the same cells, and a derived map is in order.


def dynamic_scatter(
    feats: torch.Tensor, coors: torch.Tensor, reduce_type: str = "max"
) -> tuple[torch.Tensor, torch.Tensor]:
    """Gives the "max", "sum" or "mean" of each distinct row of `coors`, and those rows, ascending.

    A row with a negative value is left out. Of four or more columns, the first is a batch index.
    """
    if reduce_type not in _REDUCTIONS:
        raise ArgumentError(f"reduce_type is {reduce_type!r}; it must be max, sum or mean")
    core.check_matrix(coors, "coordinates")
    core.check_matrix(feats, "features", len(coors))
    check_one_device(feats, coors)
    added = int(coors.shape[1] < 4)
    cells = nn.functional.pad(core.to_int32(coors), (added, 0))
    inside = core.insert(core.Manager(feats.device), cells[cells.amin(1) >= 0]).map
    voxels = inside.output(_SORTED)
    reduced = core.scatter(feats, voxels.rows_of(cells), voxels.rows, _REDUCTIONS[reduce_type])
    return reduced, voxels.coords()[:, added:].to(coors.dtype).contiguous()


class DynamicScatter(nn.Module):
    """`dynamic_scatter` as a module, by the mean or else the maximum."""

    def __init__(
        self, voxel_size: Sequence[float], point_cloud_range: Sequence[float], average_points: bool
    ) -> None:
        super().__init__()
        self.voxel_size = voxel_size
        self.point_cloud_range = point_cloud_range
        self.average_points = average_points

    def forward(
        self, points: torch.Tensor, coors: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return dynamic_scatter(points, coors, "mean" if self.average_points else "max")

    forward_single = forward

    def extra_repr(self) -> str:
        names = "voxel_size", "point_cloud_range", "average_points"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)
