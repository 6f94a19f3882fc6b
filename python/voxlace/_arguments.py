"""Python's values as C's arguments. ctypes would wrap a large number and cut a string silently."""

import numbers
import operator
import os
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxlace import _abi
from voxlace.errors import ArgumentError, FileError, RangeError

Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]
PathName: TypeAlias = str | os.PathLike[str]
PerAxis: TypeAlias = int | Sequence[int]

_Choice = TypeVar("_Choice", bound=IntEnum)

DTYPES: dict[np.dtype[Any], _abi.Dtype] = {
    np.dtype(f"{kind.name[0].lower()}{int(kind.name[1:]) // 8}"): kind
    for kind in _abi.Dtype
    if kind is not _abi.Dtype.BF16
}


def int32(value: SupportsIndex, what: str) -> int:
    number = operator.index(value)
    if not -(2**31) <= number < 2**31:
        raise RangeError(f"{what} is {number}, which leaves int32")
    return number


def text(value: PathName) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ArgumentError(f"{value!r} holds a null character")
    return encoded


def check_writable(*paths: PathName) -> None:
    """For files that belong together: if one is read-only, none may be replaced."""
    for path in filter(os.path.exists, paths):
        if not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
            raise FileError(f"cannot write {os.fspath(path)}: it is read-only")


def choice(options: type[_Choice], name: str, what: str) -> _Choice:
    """The member that has this name in lower case."""
    members = {member.name.lower().removeprefix("box_"): member for member in options}
    if name not in members:
        raise ArgumentError(f"{what} is {name!r}; it must be one of {', '.join(members)}")
    return members[name]


def axes(values: PerAxis | None, what: str) -> _abi.Axes:
    if values is None:
        return _abi.Axes()
    listed = [values] if isinstance(values, int | numbers.Integral) else list(values)
    if len(listed) > _abi.MAX_DIMS:
        raise ArgumentError(f"{what} has {len(listed)} axes; the most is {_abi.MAX_DIMS}")
    return _abi.Axes(len(listed), tuple(int32(value, what) for value in listed))


def _shaped(values: ArrayLike, what: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != len(shape) or any(
        wanted not in (None, extent) for wanted, extent in zip(shape, array.shape, strict=True)
    ):
        wanted = ", ".join("any" if extent is None else str(extent) for extent in shape)
        raise ArgumentError(f"{what} has the shape {list(array.shape)}; it must be [{wanted}]")
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"{what} holds {array.dtype}, not real numbers")
    int32(max(array.shape), f"an extent of {what}")
    return array


def floats(values: ArrayLike, what: str, *shape: int | None) -> Floats:
    """A dense float32 array of this shape, in which None is any extent. Copies only if it must."""
    return np.require(_shaped(values, what, shape), np.float32, ["C", "A"])


def ints(values: ArrayLike, what: str, *shape: int | None) -> Ints:
    """As `floats`, for int32."""
    array = _shaped(values, what, shape)
    if array.size and not np.can_cast(array.dtype, np.int32):
        if array.dtype.kind == "f":
            raise ArgumentError(f"{what} holds {array.dtype}; it must hold integers")
        int32(array.min(), f"a value of {what}")
        int32(array.max(), f"a value of {what}")
    return np.require(array, np.int32, ["C", "A"])


def address(array: NDArray[Any] | None) -> int | None:
    return None if array is None else array.ctypes.data


def matrix(array: Floats) -> _abi.Matrix:
    return _abi.Matrix(array.ctypes.data, *array.shape)


class PointsView:
    """A matrix of any type and memory order as a `vlx_points`, which is valid while this lives."""

    def __init__(self, points: ArrayLike) -> None:
        array = _shaped(points, "points", (None, None))
        if array.dtype not in DTYPES:  # Such as the other byte order.
            array = array.astype(np.float64)
        count, fields = array.shape
        if fields > _abi.MAX_FIELDS:
            raise ArgumentError(
                f"points has the shape {[count, fields]}; it must be [points, fields], with at "
                f"most {_abi.MAX_FIELDS} fields"
            )
        if not 0 < fields * array.strides[1] <= array.strides[0]:  # C takes a record per point.
            array = array.copy()
        self._array = array
        packed = fields * array.itemsize, array.itemsize
        stride, step = packed if array.flags.c_contiguous else array.strides
        layout = None
        if array.dtype != np.float32 or step != array.itemsize:
            kind = DTYPES[array.dtype]
            layout = (_abi.Field * fields)(*((field * step, kind) for field in range(fields)))
        self.points = _abi.Points(array.ctypes.data, count, stride, fields, layout)


def set_origin(points: _abi.Points, origin: ArrayLike | None, dims: int) -> None:
    if origin is not None:
        points.origin[:dims] = _shaped(origin, "origin", (dims,)).tolist()
