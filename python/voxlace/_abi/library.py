"""Loads the shared library, turns statuses into exceptions, and owns the objects that it makes."""

import ctypes
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from voxlace import errors
from voxlace._abi.enums import Status
from voxlace._abi.prototypes import PROTOTYPES, STATUS

_ERRORS: dict[int, type[errors.Error]] = {
    Status.ERROR_ARGUMENT: errors.ArgumentError,
    Status.ERROR_MEMORY: errors.OutOfMemoryError,
    Status.ERROR_CAPACITY: errors.CapacityError,
    Status.ERROR_RANGE: errors.RangeError,
    Status.ERROR_NOT_FOUND: errors.NotFoundError,
    Status.ERROR_IO: errors.FileError,
    Status.ERROR_FORMAT: errors.FormatError,
    Status.ERROR_UNSUPPORTED: errors.UnsupportedError,
    Status.ERROR_DEVICE: errors.DeviceError,
}


def _check(status: int) -> None:
    if status:
        raise _ERRORS[status](lib.vlx_last_error().decode(errors="replace"))


class _Library:
    """Binds each function on its first use. After that it is a plain attribute."""

    def __init__(self) -> None:
        packaged = Path(__file__).parents[1] / "libvoxlace.so"
        self.path = os.environ.get("VOXLACE_LIBRARY") or str(packaged)
        try:
            self._shared = ctypes.CDLL(self.path)
        except OSError as error:
            raise ImportError(
                f"voxlace cannot load its library: {error}. It needs the system's OpenMP runtime "
                "(on Debian, libgomp1). In a checkout, run `pip install -e .` or set "
                "VOXLACE_LIBRARY to the path of libvoxlace.so."
            ) from None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in PROTOTYPES:
            raise AttributeError(name)
        function = self._shared[name]
        result, *function.argtypes = PROTOTYPES[name]
        function.restype = _check if result is STATUS else result
        setattr(self, name, function)
        return function


lib = _Library()


def _destroy(destroy: Callable[[int], None], address: int, _owner: object) -> None:
    destroy(address)


class Handle:
    """Owns what `create(*arguments, &object)` makes, and stands for it in calls.

    `owner`, which must not refer back to this, lives until the object is destroyed. A `__del__`
    could not promise that: the collector finalizes the members of a cycle in any order.
    """

    __slots__ = ("__weakref__", "_as_parameter_", "address")

    def __init__(
        self,
        create: Callable[..., None],
        destroy: Callable[[int], None],
        *arguments: object,
        owner: object = None,
    ) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        create(*arguments, ctypes.byref(self._as_parameter_))
        self.address: int = self._as_parameter_.value or 0
        # At exit, other threads and exit handlers may still use the object.
        finalizer: Any = weakref.finalize(self, _destroy, destroy, self.address, owner)
        finalizer.atexit = False
