"""The coordinate manager. docs/concepts.md explains maps, keys and regions."""

import ctypes
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxlace import _abi, _context
from voxlace._abi import lib
from voxlace._arguments import (
    Ints,
    PerAxis,
    address,
    axes,
    choice,
    floats,
    int32,
    ints,
    matrix,
    text,
)


class Key(NamedTuple):
    """Names a map of one manager."""

    tensor_stride: tuple[int, ...]
    id: str = ""


class Inserted(NamedTuple):
    key: Key
    unique_map: Ints  # Map row -> its first input row.
    inverse_map: Ints  # Input row -> map row.


class MapInfo(NamedTuple):
    rows: int
    batch_count: int  # The highest batch index plus one.
    spatial_shape: tuple[int, ...] | None
    parent: Key | None  # The map from which it was derived.


class KernelMap(NamedTuple):
    """Tap k pairs `in_rows[i]` with `out_rows[i]` for `starts[k] <= i < starts[k + 1]`."""

    starts: NDArray[np.int64]
    in_rows: Ints
    out_rows: Ints


@dataclass(frozen=True, eq=False)
class Region:
    """The taps of a kernel, and the rule by which they pair rows."""

    size: PerAxis | None = None  # Default: 1, as for `stride` and `dilation`.
    stride: PerAxis | None = None
    dilation: PerAxis | None = None
    padding: PerAxis | None = None  # Default: the rule's.
    output_padding: PerAxis | None = None
    rule: str = "minkowski"  # Or "spconv" or "submanifold".
    direction: str = "forward"  # Or "transposed" or "inverse".
    expand: bool = False
    cross: bool = False
    offsets: ArrayLike | None = None  # [taps, dims], in place of `size`.


def _to_c(key: Key) -> _abi.Key:
    stride, made = ints(key.tensor_stride, "tensor_stride", None), _abi.Key()
    lib.vlx_key_make(len(stride), address(stride), text(key.id), made)
    return made


def _from_c(key: _abi.Key) -> Key:
    return Key(tuple(key.tensor_stride[: key.dims]), key.id.decode())


def _region_to_c(region: Region, dims: int) -> _abi.Region:
    names = ("size", "stride", "dilation", "padding", "output_padding")
    made = _abi.Region(
        rule=choice(_abi.Rule, region.rule, "rule"),
        direction=choice(_abi.Direction, region.direction, "direction"),
        expand=region.expand,
        **{name: axes(getattr(region, name), name) for name in names},
    )
    if region.offsets is not None:
        offsets = made.owned_offsets = ints(region.offsets, "offsets", None, dims)
        made.shape = _abi.RegionShape.CUSTOM
        made.offsets, made.offset_count = address(offsets), len(offsets)
    if region.cross:
        made.shape = _abi.RegionShape.CROSS
    return made


class CoordinateManager:
    """Owns the maps and kernel maps of one frame. Threads that share one take turns.

    A coordinate is an int32 row (batch, x1 ... xD). An inserted map numbers its rows by first
    appearance, and a derived one in ascending order.
    """

    def __init__(self, *, threads: int | None = None) -> None:
        context = _context.create(threads)
        self._manager = _abi.Handle(
            lib.vlx_manager_create, lib.vlx_manager_destroy, context, None, owner=context
        )
        self._lock = threading.RLock()

    def reset(self) -> None:
        """Ends a frame: forgets every map, and keeps the memory for the next."""
        with self._lock:
            lib.vlx_manager_reset(self._manager)

    def insert_and_map(
        self,
        coords: ArrayLike,
        tensor_stride: PerAxis = 1,
        id: str = "",
        *,
        spatial_shape: PerAxis | None = None,
    ) -> Inserted:
        """Makes a map of the distinct rows. If the key is taken, its id gets a number."""
        rows = ints(coords, "coords", None, None)
        dims = max(rows.shape[1] - 1, 0)
        stride = np.full(dims, tensor_stride) if np.ndim(tensor_stride) == 0 else tensor_stride
        key = _to_c(Key(tuple(ints(stride, "tensor_stride", dims)), id))
        unique, inverse = np.empty((2, len(rows)), np.int32)
        options = _abi.InsertOptions(
            axes(spatial_shape, "spatial_shape"), address(unique), address(inverse)
        )
        with self._lock:
            lib.vlx_insert_and_map(self._manager, key, address(rows), len(rows), options)
            made = _from_c(key)
            return Inserted(made, unique[: self.describe(made).rows], inverse)

    def describe(self, key: Key) -> MapInfo:
        info = _abi.MapInfo()
        with self._lock:
            lib.vlx_map_describe(self._manager, _to_c(key), info)
        shape = tuple(info.spatial_shape.values[: info.spatial_shape.count])
        parent = _from_c(info.parent) if info.has_parent else None
        return MapInfo(info.rows, info.batch_count, shape or None, parent)

    def coords(self, key: Key) -> Ints:
        """[rows, 1 + dims]"""
        with self._lock:
            coords = np.empty((self.describe(key).rows, 1 + len(key.tensor_stride)), np.int32)
            lib.vlx_map_coords(self._manager, _to_c(key), address(coords))
        return coords

    def find(self, key: Key, queries: ArrayLike) -> Ints:
        """The row of each coordinate, or -1."""
        wanted = ints(queries, "queries", None, 1 + len(key.tensor_stride))
        rows = np.empty(len(wanted), np.int32)
        with self._lock:
            lib.vlx_map_find(self._manager, _to_c(key), address(wanted), len(rows), address(rows))
        return rows

    def batch_rows(self, key: Key, batch: int) -> Ints:
        """The rows that have this batch index, ascending."""
        count = ctypes.c_int32()
        with self._lock:
            rows = np.empty(self.describe(key).rows, np.int32)
            lib.vlx_map_batch_rows(
                self._manager, _to_c(key), int32(batch, "batch"), address(rows), ctypes.byref(count)
            )
        return rows[: count.value].copy()

    def stride(self, key: Key, stride: PerAxis) -> Key:
        """MinkowskiEngine's stride: with tensor stride t, the map of floor(c / (t s)) t s."""
        out = _abi.Key()
        with self._lock:
            lib.vlx_map_stride(self._manager, _to_c(key), axes(stride, "stride"), out, None)
        return _from_c(out)

    def prune(self, key: Key, keep: ArrayLike) -> Key:
        """The map of the rows whose `keep` is true."""
        out = _abi.Key()
        with self._lock:
            mask = ints(keep, "keep", self.describe(key).rows) != 0
            lib.vlx_map_prune(self._manager, _to_c(key), address(mask), out)
        return _from_c(out)

    def top_k(self, key: Key, scores: ArrayLike, k: int) -> Key:
        """The map of each batch's `k` rows with the highest `scores` [rows]."""
        column, out = floats(scores, "scores", None).reshape(-1, 1), _abi.Key()
        with self._lock:
            lib.vlx_map_top_k(self._manager, _to_c(key), matrix(column), int32(k, "k"), out)
        return _from_c(out)

    def union(self, keys: Sequence[Key]) -> Key:
        """The map of the rows of any of these, which have one tensor stride."""
        listed, out = (_abi.Key * len(keys))(*map(_to_c, keys)), _abi.Key()
        with self._lock:
            lib.vlx_map_union(self._manager, listed, len(listed), out)
        return _from_c(out)

    def region_output(self, key: Key, region: Region) -> Key:
        """The map onto which a convolution over `region` writes."""
        taps, out = _region_to_c(region, len(key.tensor_stride)), _abi.Key()
        with self._lock:
            lib.vlx_region_output(self._manager, _to_c(key), taps, out, None)
        return _from_c(out)

    def kernel_map(self, in_key: Key, out_key: Key, region: Region) -> KernelMap:
        """The pairs of rows that each tap joins."""
        taps = _region_to_c(region, len(in_key.tensor_stride))
        made, info = ctypes.c_void_p(), _abi.KernelMapInfo()
        with self._lock:
            lib.vlx_kernel_map_get(
                self._manager, _to_c(in_key), _to_c(out_key), taps, ctypes.byref(made)
            )
            lib.vlx_kernel_map_describe(made, info)
            pairs = KernelMap(
                np.empty(info.taps + 1, np.int64), *np.empty((2, info.pairs), np.int32)
            )
            lib.vlx_kernel_map_pairs(made, address(pairs.starts), *map(address, pairs[1:]))
        return pairs
