"""Contexts for the NumPy interface."""

import os
import re
import threading

from voxlace import _abi
from voxlace._abi import lib
from voxlace._arguments import choice, int32
from voxlace.errors import ArgumentError


def create(threads: int | None = None, device: str = "cpu", precision: str = "f32") -> _abi.Handle:
    place = re.fullmatch(r"cpu|(cuda)(?::(\d{1,4}))?", device)
    if not place:
        raise ArgumentError(f"device is {device!r}; it must be cpu, cuda or cuda:N")
    options = _abi.ContextOptions(
        threads=int32(threads or 0, "threads"),
        device=_abi.Device.CUDA if place[1] else _abi.Device.CPU,
        device_index=int(place[2] or 0),
        precision=choice(_abi.Precision, precision, "precision"),
    )
    return _abi.Handle(lib.vlx_context_create, lib.vlx_context_destroy, options)


_local = threading.local()


def of_this_thread() -> _abi.Handle:
    """Each thread has its own, so that calls which use its arena need no lock."""
    context: _abi.Handle | None = getattr(_local, "context", None)
    if context is None:
        context = _local.context = create()
    return context


# A child counts its threads anew: PyTorch gives a DataLoader's worker just one.
os.register_at_fork(after_in_child=lambda: setattr(_local, "context", None))
