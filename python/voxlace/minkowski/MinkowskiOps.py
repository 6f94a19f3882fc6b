"""Linear layers, joins of tensors on the same coordinates, and conversions from dense tensors."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch

from voxlace import _torch as core

from .MinkowskiCommon import MinkowskiModuleBase
from .MinkowskiSparseTensor import SparseTensor
from .MinkowskiTensor import Tensor, TensorT
from .MinkowskiTensorField import TensorField


class MinkowskiLinear(torch.nn.Module):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(in_features, out_features, bias)

    def forward(self, input: TensorT) -> TensorT:
        return input._like(self.linear(input.F))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.linear.extra_repr()})"


def _aligned(arguments: Sequence[TensorT | Sequence[TensorT]]) -> Sequence[TensorT]:
    """Tensors on the same coordinates, given one by one or as one list."""
    tensors: Sequence[Any] = (
        arguments[0] if arguments and isinstance(arguments[0], Sequence) else arguments
    )
    if not tensors or not isinstance(tensors[0], Tensor):
        raise TypeError("give one or more sparse tensors, or tensor fields")
    for other in tensors[1:]:
        tensors[0]._is_same_key(other)
    return tensors


def cat(*sparse_tensors: TensorT | Sequence[TensorT]) -> TensorT:
    tensors = _aligned(sparse_tensors)
    return tensors[0]._like(core.concatenate([each.F for each in tensors]))


def _sum(*sparse_tensors: TensorT | Sequence[TensorT]) -> TensorT:
    return functools.reduce(operator.add, _aligned(sparse_tensors))


def mean(*sparse_tensors: TensorT | Sequence[TensorT]) -> TensorT:
    tensors = _aligned(sparse_tensors)
    return _sum(tensors) / len(tensors)


def var(*sparse_tensors: TensorT | Sequence[TensorT]) -> TensorT:
    tensors = _aligned(sparse_tensors)
    return tensors[0]._like(torch.stack([each.F for each in tensors]).var(0, correction=0))


def dense_coordinates(shape: Sequence[int]) -> torch.Tensor:
    """Every (batch, x1 ... xD) of a tensor [batch, channels, x1 ... xD]."""
    if len(shape) < 3:
        raise ValueError(f"the shape {list(shape)} has no spatial axis")
    axes = (torch.arange(extent, dtype=torch.int32) for extent in (shape[0], *shape[2:]))
    return torch.cartesian_prod(*axes)


def to_sparse(
    x: torch.Tensor,
    format: str | None = None,
    coordinates: torch.Tensor | None = None,
    device: torch.device | str | None = None,
) -> SparseTensor:
    """The cells in which some channel is not zero. `format` is like "BCXX", the default."""
    format = format or "BC".ljust(x.ndim, "X")
    if x.ndim < 3 or len(format) != x.ndim or format.rfind("B") != 0 or format.count("C") != 1:
        raise ValueError(f"the format {format!r} does not fit the shape {list(x.shape)}")
    cells = x.movedim(format.index("C"), -1)
    occupied = (cells != 0).any(-1)
    return SparseTensor(cells[occupied], torch.nonzero(occupied), device=device)


def to_sparse_all(
    dense_tensor: torch.Tensor, coordinates: torch.Tensor | None = None
) -> SparseTensor:
    """Every cell. `coordinates` saves computing dense_coordinates() again."""
    if coordinates is None:
        coordinates = dense_coordinates(dense_tensor.shape)
    return SparseTensor(dense_tensor.movedim(1, -1).flatten(0, -2), coordinates)


class MinkowskiToSparseTensor(MinkowskiModuleBase):
    """As in MinkowskiEngine 0.5.4, zeros are removed only if `coordinates` is given as well."""

    def __init__(self, remove_zeros: bool = True, coordinates: torch.Tensor | None = None) -> None:
        super().__init__()
        self.remove_zeros = remove_zeros
        self.coordinates = coordinates

    def forward(self, input: TensorField | torch.Tensor) -> SparseTensor:
        if isinstance(input, TensorField):
            return input.sparse()
        if self.remove_zeros and self.coordinates is not None:
            return to_sparse(input)
        return to_sparse_all(input, self.coordinates)


class MinkowskiToDenseTensor(MinkowskiModuleBase):
    def __init__(self, shape: torch.Size | None = None) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, input: SparseTensor) -> torch.Tensor:
        return input.dense(self.shape)[0]


class MinkowskiToFeature(MinkowskiModuleBase):
    def forward(self, x: Tensor[Any]) -> torch.Tensor:
        return x.F


class _Stack(torch.nn.Sequential):
    """Gives its input to each of its modules, and joins their results."""

    _join = staticmethod(cat)

    def forward(self, input: TensorT) -> TensorT:
        results: list[TensorT] = [module(input) for module in self]
        return self._join(results)


class MinkowskiStackCat(_Stack):
    pass


class MinkowskiStackSum(_Stack):
    _join = staticmethod(_sum)


class MinkowskiStackMean(_Stack):
    _join = staticmethod(mean)


class MinkowskiStackVar(_Stack):
    _join = staticmethod(var)
