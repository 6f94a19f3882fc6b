"""The library's operators on PyTorch's tensors, with autograd: the layer under the drop-ins.

A sparse tensor is a feature matrix and a `Map`. Nothing here has state that a module must keep.
"""

from voxlace._abi import Arithmetic, Direction, Layout, Reduction, RegionShape, Rule, Sampling

from .convolution import Convolution, convolve
from .engine import release_memory
from .maps import Inserted, Manager, Map, Name, insert, union
from .modules import run_module
from .norms import Group, SyncBatchNorm, batch_norm, instance_norm
from .operators import (
    broadcast,
    combine,
    combine_global,
    concatenate,
    fill,
    gather,
    global_pool,
    interpolate,
    move,
    pool,
    prune,
    scatter,
    to_dense,
    to_points,
    to_voxels,
)
from .points import Points, Site, cells, corners, place, quantize
from .recording import recordable
from .region import Region
from .tensors import Array, as_tensor, check_matrix, counted, is_plain_pair, row_count, to_int32

__all__ = [
    "Arithmetic",
    "Array",
    "Convolution",
    "Direction",
    "Group",
    "Inserted",
    "Layout",
    "Manager",
    "Map",
    "Name",
    "Points",
    "Reduction",
    "Region",
    "RegionShape",
    "Rule",
    "Sampling",
    "Site",
    "SyncBatchNorm",
    "as_tensor",
    "batch_norm",
    "broadcast",
    "cells",
    "check_matrix",
    "combine",
    "combine_global",
    "concatenate",
    "convolve",
    "corners",
    "counted",
    "fill",
    "gather",
    "global_pool",
    "insert",
    "instance_norm",
    "interpolate",
    "is_plain_pair",
    "move",
    "place",
    "pool",
    "prune",
    "quantize",
    "recordable",
    "release_memory",
    "row_count",
    "run_module",
    "scatter",
    "to_dense",
    "to_int32",
    "to_points",
    "to_voxels",
    "union",
]
