"""Managers and their coordinate maps.

Everything that points into a manager holds it, autograd's nodes included, and a manager holds none
of them. So it is reset and recycled the moment that the last of them goes.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import torch

from voxlace import _abi
from voxlace._abi import lib
from voxlace.errors import ArgumentError

from . import engine, tensors
from .memory import when_gone
from .recording import recordable
from .region import Axes, Region, axes, compile_region, int32s

if TYPE_CHECKING:
    from .points import Site

Name = tuple[Axes, str]  # A tensor stride and an id.


class _Facts(NamedTuple):
    name: Name
    key: _abi.Key
    info: _abi.MapInfo


class Manager:
    """The maps of one frame. Threads may share it: their calls take turns."""

    def __init__(self, device: torch.device) -> None:
        self._engine = engine.current(device)
        self.device = self._engine.device
        self.handle = self._engine.take_manager()
        when_gone(self, self._engine.recycle, self.handle)
        self._lock = threading.Lock()
        self._facts: dict[Name, _Facts] = {}
        self._kernel_maps: dict[tuple[Name, Region, Name | None], tuple[Name, int]] = {}
        self._origins: dict[tuple[int, ...], Name] = {}

    def call(self, function: Callable[..., None], *arguments: object) -> None:
        """Calls a function of the library that uses this manager, or something of it."""
        with self._lock, self._engine.in_order():
            function(*arguments)

    def address(self, function: Callable[..., None], *arguments: object) -> int:
        """The same, for a function whose last argument receives a pointer."""
        result = ctypes.c_void_p()
        self.call(function, *arguments, ctypes.byref(result))
        return result.value or 0

    def integers(self, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=torch.int32, device=self.device)

    def adopt(self, key: _abi.Key) -> Map:
        """The map that a call of the library has named."""
        name = tuple(key.tensor_stride[: key.dims]), key.id.decode(errors="surrogateescape")
        if name not in self._facts:
            info = _abi.MapInfo()
            self.call(lib.vlx_map_describe, self.handle, key, info)
            self._facts.setdefault(name, _Facts(name, key, info))
        return Map(self, self._facts[name])

    def find(self, name: Name) -> Map | None:
        facts = self._facts.get(name)
        return facts and Map(self, facts)

    def maps(self) -> list[Map]:
        return [Map(self, facts) for facts in list(self._facts.values())]

    def __deepcopy__(self, memo: object) -> Manager:
        return self  # Maps never change, so copies of tensors can share them.

    def __reduce__(self) -> NoReturn:
        raise TypeError("a coordinate manager cannot be pickled: send features and coordinates")


class Map:
    """A set of coordinates (batch, x1 ... xD), numbered from 0."""

    __slots__ = ("_facts", "key", "manager", "name", "rows")

    def __init__(self, manager: Manager, facts: _Facts) -> None:
        self.manager = manager
        self._facts = facts
        self.name = facts.name
        self.key = facts.key
        self.rows: int = facts.info.rows

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and self._facts is other._facts

    def __hash__(self) -> int:
        return id(self._facts)

    def __deepcopy__(self, memo: object) -> Map:
        return self

    @property
    def stride(self) -> Axes:
        return self.name[0]

    @property
    def dims(self) -> int:
        return len(self.name[0])

    @property
    def batch_count(self) -> int:
        return int(self._facts.info.batch_count)

    @property
    def spatial_shape(self) -> Axes:
        """Empty if the map has none."""
        shape = self._facts.info.spatial_shape
        return tuple(shape.values[: shape.count])

    @recordable
    def coords(self) -> torch.Tensor:
        """A new int32 tensor [rows, 1 + dims]."""
        coords = self.manager.integers(self.rows, 1 + self.dims)
        self.manager.call(lib.vlx_map_coords, self.manager.handle, self.key, coords.data_ptr())
        return coords

    @recordable
    def rows_of(self, coords: torch.Tensor) -> torch.Tensor:
        """The int32 row of each of `coords`, or -1."""
        manager = self.manager
        queries = _coordinates(coords, self.dims, manager)
        rows = manager.integers(len(queries))
        arguments = queries.data_ptr(), len(queries), rows.data_ptr()
        manager.call(lib.vlx_map_find, manager.handle, self.key, *arguments)
        return rows

    def output(self, region: Region) -> Map:
        """The map onto which a layer over `region` writes."""
        manager, key, compiled = self.manager, _abi.Key(), compile_region(region, self.dims)
        manager.call(lib.vlx_region_output, manager.handle, self.key, compiled.struct, key, None)
        return manager.adopt(key)

    def kernel_map(self, region: Region, target: Map | None = None) -> tuple[Map, int]:
        """The output map, by default the region's, and the address of the kernel map onto it."""
        manager = self.manager
        check_together(self, target or self)
        question = self.name, region, target.name if target else None
        if question not in manager._kernel_maps:
            out, compiled = target or self.output(region), compile_region(region, self.dims)
            arguments = manager.handle, self.key, out.key, compiled.struct
            address = manager.address(lib.vlx_kernel_map_get, *arguments)
            manager._kernel_maps[question] = out.name, address
        name, address = manager._kernel_maps[question]
        return Map(manager, manager._facts[name]), address

    @recordable
    def pairs(self, target: Map, region: Region) -> list[torch.Tensor]:
        """For each tap, an int32 [2, pairs] of this map's rows over `target`'s."""
        manager, info = self.manager, _abi.KernelMapInfo()
        address = self.kernel_map(region, target)[1]
        manager.call(lib.vlx_kernel_map_describe, address, info)
        starts = torch.empty(info.taps + 1, dtype=torch.int64, device=manager.device)
        rows = manager.integers(2, info.pairs)
        arrays = starts.data_ptr(), rows[0].data_ptr(), rows[1].data_ptr()
        manager.call(lib.vlx_kernel_map_pairs, address, *arrays)
        return [each.contiguous() for each in torch.split(rows, starts.diff().tolist(), 1)]

    def global_route(self) -> tuple[Map, int]:
        """The map with a row for each batch index here, and the address of the route onto it.
        Maps with the same batch indices get the same one."""
        manager, key = self.manager, _abi.Key()
        address = manager.address(lib.vlx_route_global, manager.handle, self.key, key)
        origin = manager.adopt(key)
        batches = (self.dims, *origin.coords()[:, 0].tolist())
        name = manager._origins.setdefault(batches, origin.name)
        return Map(manager, manager._facts[name]), address

    @recordable
    def origin(self) -> Map:
        return self.global_route()[0]


class Inserted(NamedTuple):
    map: Map
    unique: torch.Tensor  # int32: each map row's first input row.
    inverse: torch.Tensor  # int32: each input row's map row.


def check_together(*sites: Site) -> None:
    if any(site.manager is not sites[0].manager for site in sites):
        raise ArgumentError("the tensors have different coordinate managers")


def _coordinates(coords: torch.Tensor, dims: int, manager: Manager) -> torch.Tensor:
    if coords.ndim != 2 or coords.shape[1] != 1 + dims:
        shape = list(coords.shape)
        raise ArgumentError(f"the coordinates have the shape {shape}, not [rows, 1 + {dims}]")
    return tensors.to_int32(coords).to(manager.device).contiguous()


@recordable
def insert(
    manager: Manager,
    coords: torch.Tensor,
    stride: Axes = (),
    string_id: str = "",
    spatial_shape: Sequence[int] = (),
) -> Inserted:
    """Makes a map of the distinct rows of `coords`, in order of first appearance."""
    tensors.check_matrix(coords, "coordinates")
    dims = len(stride) or coords.shape[1] - 1
    coords = _coordinates(coords, dims, manager)
    key, count = _abi.Key(), len(coords)
    lib.vlx_key_make(dims, int32s(stride) if stride else None, string_id.encode(), key)
    unique, inverse = manager.integers(count), manager.integers(count)
    options = _abi.InsertOptions(axes(spatial_shape), unique.data_ptr(), inverse.data_ptr())
    manager.call(lib.vlx_insert_and_map, manager.handle, key, coords.data_ptr(), count, options)
    made = manager.adopt(key)
    return Inserted(made, unique[: made.rows], inverse)


def union(maps: Sequence[Map]) -> Map:
    check_together(*maps)
    manager, key = maps[0].manager, _abi.Key()
    keys = (_abi.Key * len(maps))(*(each.key for each in maps))
    manager.call(lib.vlx_map_union, manager.handle, keys, len(maps), key)
    return manager.adopt(key)
