"""Tensors as the library takes them: float32 rows and int32 coordinates."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt
import torch

from voxlace import _abi
from voxlace.errors import ArgumentError, RangeError, UnsupportedError

from .recording import recordable

Array: TypeAlias = torch.Tensor | npt.NDArray[Any]
Node: TypeAlias = Any  # Autograd's `ctx`, whose attributes are made as it runs.
Gradients = TypeVar("Gradients")


def as_tensor(array: Array) -> torch.Tensor:
    """Also takes NumPy arrays that PyTorch cannot share: reversed or read-only ones."""
    if isinstance(array, np.ndarray):
        return torch.from_numpy(np.require(array, array.dtype.newbyteorder("="), ["C", "W"]))
    return torch.as_tensor(array)


@recordable
def row_count(tensor: torch.Tensor) -> int:
    """For checks. Unlike with len(), the exporter knows that no result depends on it."""
    return tensor.shape[0]


@recordable
def counted(rows: int) -> int:
    """Marks a count that goes to the user, so that the exporter sees what depends on it."""
    return rows


@recordable
def check_matrix(tensor: object, name: str, rows: int | None = None) -> None:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"the {name} must be a torch.Tensor, not {type(tensor).__name__}")
    if tensor.ndim != 2 or rows not in (None, tensor.shape[0]):
        wanted = "a matrix" if rows is None else f"a matrix of {rows} rows"
        raise ArgumentError(f"the {name} must be {wanted}, and have the shape {list(tensor.shape)}")


@recordable
def is_plain_pair(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether arithmetic on the two needs no conversion and no broadcasting."""
    return a.dtype == b.dtype == torch.float32 and a.shape == b.shape and a.shape[1] > 0


@recordable
def to_int32(coordinates: torch.Tensor) -> torch.Tensor:
    """Rounds down, and refuses what would wrap."""
    if coordinates.dtype == torch.int32:
        return coordinates
    if coordinates.dtype == torch.uint64:  # As int64, the largest would become negative.
        coordinates = coordinates.double()
    whole = coordinates.detach().floor() if coordinates.is_floating_point() else coordinates.long()
    if whole.numel():
        low, high = (end.item() for end in whole.aminmax())
        if not -(2**31) <= low <= high < 2**31:
            raise RangeError(f"coordinates from {low} to {high} are not finite, or leave int32")
    return whole.int()


def refuse_tracing() -> None:
    """A trace does not see the library write, and so would give uninitialised memory."""
    if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        raise UnsupportedError("voxlace does not support torch.jit.trace: use voxlace.export")


def floats(tensor: torch.Tensor, name: str, device: torch.device) -> torch.Tensor:
    """Widens half precision, under autograd."""
    if tensor.device != device:
        raise ArgumentError(f"the {name} and the coordinates are on {tensor.device} and {device}")
    if tensor.dtype == torch.float32:
        return tensor
    if tensor.dtype in (torch.float16, torch.bfloat16):
        return tensor.float()
    raise UnsupportedError(
        f"voxlace computes in float32, and does not support {name} of {tensor.dtype}: use .float()"
    )


def rows(tensor: torch.Tensor, device: torch.device, name: str = "features") -> torch.Tensor:
    """A float32 matrix that has a pitch. Slices of channels are not copied."""
    refuse_tracing()
    tensor = floats(tensor, name, device)
    if tensor.ndim != 2:
        raise ArgumentError(f"the {name} must be a matrix, and have the shape {list(tensor.shape)}")
    pitch, step = tensor.stride()
    return tensor if step == 1 and pitch >= tensor.shape[1] else tensor.contiguous()


def values(
    tensor: torch.Tensor | None, name: str, count: int, device: torch.device
) -> torch.Tensor | None:
    """A parameter as `count` consecutive floats, in its own shape."""
    if tensor is None:
        return None
    if tensor.numel() != count:
        raise ArgumentError(f"the {name} has the shape {list(tensor.shape)}, not {count} values")
    return floats(tensor, name, device).contiguous()


def matrix(tensor: torch.Tensor) -> _abi.Matrix:
    """A view of the result of rows(), which the caller keeps alive."""
    count, channels = tensor.shape
    return _abi.Matrix(tensor.data_ptr(), count, channels, tensor.stride(0) if count > 1 else 0)


def matrix_or_none(tensor: torch.Tensor | None) -> _abi.Matrix | None:
    return None if tensor is None else matrix(tensor)


def address(tensor: torch.Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()


def narrowed(result: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    """A result has the type of the features that it came from."""
    return result if features.dtype == torch.float32 else result.to(features.dtype)


def first_order(
    backward: Callable[[Node, torch.Tensor], Gradients],
) -> Callable[[Node, torch.Tensor], Gradients]:
    """PyTorch's `once_differentiable` would often let a second derivative be zero in silence."""

    @functools.wraps(backward)
    def checked(ctx: Node, gradient: torch.Tensor) -> Gradients:
        if torch.is_grad_enabled():
            raise UnsupportedError("voxlace has no second derivatives: remove create_graph=True")
        return backward(ctx, gradient)

    return checked


def needs_gradient(*tensors: torch.Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
