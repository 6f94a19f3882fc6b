"""The example input, as features and coordinates from which it can be made again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import torch

from voxlace import minkowski
from voxlace._abi import Reduction
from voxlace.errors import ArgumentError
from voxlace.minkowski.MinkowskiTensor import REDUCTIONS

from . import trees

Sparse: TypeAlias = Any  # The drop-ins' tensors share no class.


def is_sparse(value: object) -> bool:
    """Whether it is a tensor of either drop-in."""
    return not isinstance(value, torch.Tensor) and isinstance(
        getattr(value, "features", None), torch.Tensor
    )


def parts_of(value: Sparse) -> tuple[torch.Tensor, torch.Tensor]:
    """Its features and its coordinates."""
    own = isinstance(value, minkowski.SparseTensor | minkowski.TensorField)
    return value.features, value.C if own else value.indices


@dataclass(frozen=True)
class Example:
    arguments: tuple[object, ...]
    holders: tuple[Any, ...]  # Among the arguments: a sparse tensor, or features and coordinates.
    features: torch.Tensor
    coords: torch.Tensor

    @staticmethod
    def of(example_input: object) -> Example:
        arguments = example_input if type(example_input) is tuple else (example_input,)
        given = [leaf for _, leaf in trees.leaves(arguments)]
        holders: list[Any] = [each for each in given if is_sparse(each) or torch.is_tensor(each)]
        holders.sort(key=lambda each: torch.is_tensor(each) and not each.is_floating_point())
        if len(holders) == 1 and is_sparse(holders[0]):
            features, coords = parts_of(holders[0])
        elif (
            len(holders) == 2
            and not any(map(is_sparse, holders))
            and not holders[1].is_floating_point()
        ):
            features, coords = holders
        else:
            raise ArgumentError(
                "the example must hold one sparse tensor or tensor field, or else one matrix of "
                "features and one of integer coordinates, and no other tensor"
            )
        if features.dtype != torch.float32 or features.ndim != 2 or coords.ndim != 2:
            raise ArgumentError(
                "the example's features must be a float32 matrix, and its coordinates a matrix"
            )
        if not 0 < len(features) == len(coords):
            raise ArgumentError(
                f"the example has {len(features)} rows and {len(coords)} coordinates"
            )
        return Example(arguments, tuple(holders), features.detach().clone(), coords.clone())

    @property
    def is_field(self) -> bool:
        return self.coords.is_floating_point()

    @property
    def is_splatted(self) -> bool:
        mode = getattr(self.holders[0], "quantization_mode", None)
        return mode == minkowski.SparseTensorQuantizationMode.SPLAT_LINEAR_INTERPOLATION

    def input_defaults(self) -> dict[str, object]:
        """What a sparse tensor says of how its points were merged."""
        holder = self.holders[0]
        if isinstance(holder, minkowski.SparseTensor) and holder.quantization_mode in REDUCTIONS:
            reduction = REDUCTIONS[holder.quantization_mode]
            return {} if reduction == Reduction.FIRST else {"reduce": reduction.name.lower()}
        return {}

    def varied(self) -> Example:
        """Two thirds of the rows, each with the features of another."""
        generator = torch.Generator().manual_seed(0)
        count = len(self.coords)
        kept, others = (
            torch.randperm(count, generator=generator)[: count - count // 3] for _ in "ab"
        )
        return replace(self, features=self.features[others], coords=self.coords[kept])

    def arguments_from(self, features: torch.Tensor, coords: torch.Tensor) -> tuple[object, ...]:
        holder = self.holders[0]
        parts: tuple[object, ...] = features, coords
        if isinstance(holder, minkowski.SparseTensor):
            parts = (minkowski.SparseTensor(features, coords, holder.tensor_stride),)
        elif isinstance(holder, minkowski.TensorField):
            mode = holder.quantization_mode
            parts = (minkowski.TensorField(features, coords, quantization_mode=mode),)
        elif is_sparse(holder):
            parts = (type(holder)(features, coords, holder.spatial_shape, holder.batch_size),)
        swaps = dict(zip(map(id, self.holders), parts, strict=True))
        return tuple(
            trees.rebuild(each, lambda leaf: swaps.get(id(leaf), leaf)) for each in self.arguments
        )
