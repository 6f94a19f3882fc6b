"""The point-cloud and box operators of `mmcv.ops`, with its signatures, on the CPU and on CUDA."""

from voxlace.mmcv_ops._boxes import (
    boxes_iou3d,
    boxes_overlap_bev,
    nms,
    nms3d,
    nms3d_normal,
    nms_match,
    soft_nms,
)
from voxlace.mmcv_ops._scatter import DynamicScatter, dynamic_scatter
from voxlace.mmcv_ops._voxelize import Voxelization, voxelization

__all__ = [
    "DynamicScatter",
    "Voxelization",
    "boxes_iou3d",
    "boxes_overlap_bev",
    "dynamic_scatter",
    "nms",
    "nms3d",
    "nms3d_normal",
    "nms_match",
    "soft_nms",
    "voxelization",
]
