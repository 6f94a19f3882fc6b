"""Points with continuous coordinates, and the cells around them."""

from __future__ import annotations

import itertools

import torch

from voxlace import _abi
from voxlace._abi import lib
from voxlace.errors import ArgumentError

from . import tensors
from .maps import Inserted, Manager, Map, check_together, insert
from .recording import recordable
from .region import Axes


def cells(coords: torch.Tensor, stride: Axes) -> torch.Tensor:
    """The int32 coordinates of the cell of this tensor stride that holds each row."""
    whole = tensors.to_int32(coords)
    return whole if max(stride) == 1 else whole - whole % whole.new_tensor([1, *stride])


def corners(coords: torch.Tensor, stride: Axes) -> torch.Tensor:
    """[rows, 2^D, 1 + D]: the cells between which each row lies."""
    low = cells(coords, stride)
    steps = list(itertools.product([0], *([0, step] for step in stride)))
    return low[:, None] + low.new_tensor(steps)


class Points:
    """Rows (batch, x1 ... xD) of float32, in cells of tensor stride 1. Make them with place()."""

    key = None  # They are no map.

    def __init__(self, manager: Manager, coords: torch.Tensor) -> None:
        self.manager = manager
        self.rows, self.dims = coords.shape[0], coords.shape[1] - 1
        self.voxels: dict[tuple[Axes, str], Inserted] = {}  # From quantize().
        self._coords = coords
        self._routes: dict[tuple[Map, _abi.Sampling], int] = {}

    def __deepcopy__(self, memo: object) -> Points:
        return self

    @recordable
    def coords(self) -> torch.Tensor:
        return self._coords.clone()

    @recordable
    def cells(self, stride: Axes) -> torch.Tensor:
        return cells(self._coords, stride)

    def origin(self) -> Map:
        return quantize(self, (1,) * self.dims).map.origin()

    def route(self, source: Map, sampling: _abi.Sampling) -> int:
        """The address of the route from the rows of `source` to the points."""
        check_together(self, source)
        if source.dims != self.dims:
            raise ArgumentError(f"the points are {self.dims}D, and the voxels {source.dims}D")
        if (source, sampling) not in self._routes:
            arguments = source.key, self._coords.data_ptr(), self.rows, sampling
            address = self.manager.address(lib.vlx_route_points, self.manager.handle, *arguments)
            self._routes[source, sampling] = address
        return self._routes[source, sampling]


Site = Map | Points  # What the rows of a feature matrix lie on.


@recordable
def place(manager: Manager, coords: torch.Tensor) -> Points:
    """Copies `coords`."""
    tensors.check_matrix(coords, "coordinates")
    copy = torch.empty(coords.shape, dtype=torch.float32, device=manager.device)
    return Points(manager, copy.copy_(coords.detach()))


@recordable
def quantize(points: Points, stride: Axes, string_id: str = "") -> Inserted:
    """The map of the cells that hold points. Cached."""
    if (stride, string_id) not in points.voxels:
        inserted = insert(points.manager, points.cells(stride), stride, string_id)
        points.voxels.setdefault((stride, string_id), inserted)
    return points.voxels[stride, string_id]
