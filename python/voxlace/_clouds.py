"""Reads point-cloud files. docs/files.md describes them."""

import ctypes
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxlace import _abi, _context
from voxlace._abi import lib
from voxlace._arguments import DTYPES, PathName, int32, text
from voxlace.errors import ArgumentError

FieldMap: TypeAlias = Mapping[str, str | float] | str | None


@dataclass(frozen=True, eq=False)
class Cloud:
    points: NDArray[Any]  # [points, fields]: float32 if that holds every field, or else float64.
    fields: tuple[str, ...]


def open_cloud(
    context: _abi.Handle,
    path: PathName,
    fields: Sequence[str] | None,
    field_map: FieldMap = None,
    bin_fields: int = 0,
) -> _abi.Handle:
    """A `vlx_cloud`. Its notes become warnings."""
    width = int32(bin_fields, "bin_fields")
    if isinstance(fields, str) or (fields is None and field_map):
        raise ArgumentError("`fields` must be a list of names, and `field_map` needs it")
    request: object = width
    if fields is not None:
        if isinstance(field_map, Mapping):
            field_map = ",".join(f"{name}={source}" for name, source in field_map.items())
        names = (ctypes.c_char_p * len(fields))(*map(text, fields))
        request = _abi.CloudRequest(names, len(names), width, text(field_map or ""))
    read = lib.vlx_cloud_read if fields is None else lib.vlx_cloud_read_fields
    cloud = _abi.Handle(read, lib.vlx_cloud_destroy, context, text(path), request, owner=context)
    for note in lib.vlx_cloud_notes(cloud).decode(errors="replace").splitlines():
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=3)
    return cloud


def _copy_values(view: _abi.Points) -> NDArray[Any]:
    shape = view.count, view.field_count
    if view.count == 0:
        return np.empty(shape, np.float64 if view.fields else np.float32)
    memory = (ctypes.c_char * (view.count * view.stride)).from_address(view.data)
    if not view.fields:
        return np.frombuffer(memory, np.float32).reshape(shape).copy()
    dtypes = {kind: dtype for dtype, kind in DTYPES.items()}
    columns = [
        np.ndarray(view.count, dtypes[field.type], memory, field.offset, (view.stride,))
        for field in view.fields[: view.field_count]
    ]
    return np.stack(columns, axis=1, dtype=np.result_type(np.float32, *columns))


def read_cloud(
    path: PathName,
    fields: Sequence[str] | None = None,
    *,
    field_map: FieldMap = None,
    bin_fields: int = 0,
) -> Cloud:
    """Reads a .ply, .pcd, .las, .xyz, .csv, .txt, .pts, .npy or .bin file.

    Args:
        path: the file. Positions come in its own coordinates.
        fields: names to pick, as a model does: with synonyms, and colours as 0 to 255. Default:
            every field as it is stored, the position first.
        field_map: other sources for some of `fields`, such as {"intensity": "column4/255"}.
        bin_fields: the float32 values in a row of a .bin file. Default: as many as `fields`.
    """
    cloud = open_cloud(_context.of_this_thread(), path, fields, field_map, bin_fields)
    view = lib.vlx_cloud_points(cloud)
    names = (lib.vlx_cloud_field_name(cloud, i) for i in range(view.field_count))
    return Cloud(_copy_values(view), tuple(name.decode(errors="replace") for name in names))
