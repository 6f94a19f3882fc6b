"""Sparse 3D convolution. This module needs NumPy only; docs/python.md is its manual.

`voxlace.spconv`, `voxlace.minkowski`, `voxlace.mmcv_ops` and `voxlace.export` need PyTorch.
"""

import importlib
from typing import TYPE_CHECKING

from voxlace._abi import lib as _lib
from voxlace._aliases import install_aliases
from voxlace._boxes import Kept, box_iou, nms, points_in_boxes
from voxlace._clouds import Cloud, read_cloud
from voxlace._coords import CoordinateManager, Inserted, KernelMap, Key, MapInfo, Region
from voxlace._model import Model, bundled_models
from voxlace._result import Detections, Output, Result
from voxlace._voxelize import Voxels, grid_shape, voxelize, voxelize_dynamic
from voxlace.errors import Error

__all__ = [
    "Cloud",
    "CoordinateManager",
    "Detections",
    "Error",
    "Inserted",
    "Kept",
    "KernelMap",
    "Key",
    "MapInfo",
    "Model",
    "Output",
    "Region",
    "Result",
    "Voxels",
    "box_iou",
    "bundled_models",
    "grid_shape",
    "install_aliases",
    "nms",
    "points_in_boxes",
    "read_cloud",
    "voxelize",
    "voxelize_dynamic",
]

__version__: str = _lib.vlx_version().decode()

_NEED_PYTORCH = {"export": "voxlace._export", "release_memory": "voxlace._torch"}

if TYPE_CHECKING:
    from voxlace._export import export as export
    from voxlace._torch import release_memory as release_memory
else:

    def __getattr__(name: str) -> object:
        if name in _NEED_PYTORCH:
            return getattr(importlib.import_module(_NEED_PYTORCH[name]), name)
        raise AttributeError(f"module 'voxlace' has no attribute {name!r}")
