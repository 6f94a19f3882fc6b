"""Kernel regions as hashable values."""

import ctypes
import functools
from collections.abc import Sequence
from typing import NamedTuple

from voxlace import _abi
from voxlace.errors import ArgumentError, RangeError

Axes = tuple[int, ...]


class Region(NamedTuple):
    """A vlx_region. No values select an axis's default, and one value serves every axis."""

    size: Axes = ()
    stride: Axes = ()
    dilation: Axes = ()
    padding: Axes = ()
    output_padding: Axes = ()
    rule: _abi.Rule = _abi.Rule.MINKOWSKI
    direction: _abi.Direction = _abi.Direction.FORWARD
    expand: bool = False
    shape: _abi.RegionShape = _abi.RegionShape.CUBE
    offsets: tuple[Axes, ...] = ()


def int32s(values: Sequence[int]) -> "ctypes.Array[ctypes.c_int32]":
    array = (ctypes.c_int32 * len(values))(*values)
    if list(array) != list(values):
        raise RangeError(f"{list(values)} leaves int32")
    return array


def axes(values: Sequence[int]) -> _abi.Axes:
    if len(values) > _abi.MAX_DIMS:
        raise RangeError(f"{len(values)} dimensions pass the limit of {_abi.MAX_DIMS}")
    return _abi.Axes(len(values), tuple(int32s(values)))


class CompiledRegion:
    """The struct, with the offsets that it points to."""

    def __init__(self, region: Region, dims: int) -> None:
        if any(len(offset) != dims for offset in region.offsets):
            raise ArgumentError(f"the kernel's offsets are not {dims}D, as the coordinates are")
        self._offsets = int32s([value for offset in region.offsets for value in offset])
        self.struct = _abi.Region(
            region.rule,
            region.direction,
            *map(axes, region[:5]),
            region.expand,
            region.shape,
            len(region.offsets),
            ctypes.addressof(self._offsets) if region.offsets else None,
        )
        taps = ctypes.c_int32()
        _abi.lib.vlx_region_taps(self.struct, dims, ctypes.byref(taps))
        self.taps = taps.value


compile_region = functools.lru_cache(maxsize=1024)(CompiledRegion)
