"""Features on the rows of a coordinate map."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import torch

from voxlace import _torch as core

from ._enums import GPUMemoryAllocatorType, MinkowskiAlgorithm
from ._key import CoordinateMapKey
from .MinkowskiCommon import StrideType
from .MinkowskiCoordinateManager import CoordinateManager, key_of
from .MinkowskiTensor import REDUCTIONS, Operand, Operation, Tensor, prepare
from .MinkowskiTensor import SparseTensorQuantizationMode as Mode

if TYPE_CHECKING:
    from .MinkowskiTensorField import TensorField

_ARITHMETIC: dict[Operation, core.Arithmetic] = {
    operator.add: core.Arithmetic.ADD,
    operator.sub: core.Arithmetic.SUBTRACT,
    operator.mul: core.Arithmetic.MULTIPLY,
}


class SparseTensor(Tensor[core.Map]):
    """`coordinates` are rows (batch, x1 ... xD). Equal rows are merged by `quantization_mode`."""

    quantization_mode = Mode.RANDOM_SUBSAMPLE
    _unique: torch.Tensor
    _inverse: torch.Tensor

    def __init__(
        self,
        features: torch.Tensor,
        coordinates: torch.Tensor | None = None,
        tensor_stride: StrideType = 1,
        coordinate_map_key: CoordinateMapKey | None = None,
        coordinate_manager: CoordinateManager | None = None,
        quantization_mode: Mode = Mode.RANDOM_SUBSAMPLE,
        allocator_type: GPUMemoryAllocatorType | None = None,
        minkowski_algorithm: MinkowskiAlgorithm | None = None,
        requires_grad: bool | None = None,
        device: torch.device | str | int | None = None,
    ) -> None:
        self.quantization_mode = Mode(quantization_mode)
        features, coordinates, self._manager = prepare(
            features,
            coordinates,
            coordinate_map_key,
            coordinate_manager,
            minkowski_algorithm,
            device,
        )
        if coordinates is not None:
            inserted = self._manager._insert(coordinates, tensor_stride)
            self._site, self._unique, self._inverse = inserted
            features = self._merge(features, inserted)
        elif coordinate_map_key is not None:
            self._site = self._manager._map(coordinate_map_key)
            core.check_matrix(features, "features", self._site.rows)
        self._F = features if requires_grad is None else features.requires_grad_(requires_grad)

    def _merge(self, features: torch.Tensor, inserted: core.Inserted) -> torch.Tensor:
        mode = self.quantization_mode
        if mode == Mode.SPLAT_LINEAR_INTERPOLATION:
            raise ValueError(f"{mode.name} is for TensorField.splat()")
        if inserted.map.rows == core.row_count(features):
            return features.clone()  # Layers may write into it.
        if mode == Mode.NO_QUANTIZATION:
            raise ValueError(f"{mode.name} needs distinct coordinates, and some are repeated")
        if mode == Mode.RANDOM_SUBSAMPLE:
            return features[inserted.unique]
        return core.scatter(features, inserted.inverse, inserted.map.rows, REDUCTIONS[mode])

    @classmethod
    def _on(cls, features: torch.Tensor, site: core.Map, manager: CoordinateManager) -> Self:
        made = object.__new__(cls)
        made._F, made._site, made._manager = features, site, manager
        return made

    def _like(self, features: torch.Tensor) -> Self:
        return self._on(features, self._site, self._manager)

    @cached_property
    def coordinate_map_key(self) -> CoordinateMapKey:
        return key_of(self._site)

    @property
    def coordinate_key(self) -> CoordinateMapKey:
        return self.coordinate_map_key

    @property
    def unique_index(self) -> torch.Tensor:
        """For a tensor made from coordinates: each row's first row among them."""
        return self._unique.long()

    @property
    def inverse_mapping(self) -> torch.Tensor:
        """For a tensor made from coordinates: the row that each of them became."""
        return self._inverse.long()

    def _binary(self, operation: Operation, other: Operand) -> Self:
        if not isinstance(other, Tensor):
            return super()._binary(operation, other)
        self._check_manager(other)
        if other._site == self._site and not core.is_plain_pair(self.F, other.F):
            return super()._binary(operation, other)
        if operation in _ARITHMETIC:
            result = core.combine(_ARITHMETIC[operation], self.F, self._site, other.F, other._site)
            return self._on(*result, self._manager)
        if other._site == self._site:
            return super()._binary(operation, other)
        site = core.union([self._site, other._site])
        absent = 1 - core.move(torch.ones_like(other.F), other._site, site)
        divisor = core.move(other.F, other._site, site) + absent
        return self._on(core.move(self.F, self._site, site) / divisor, site, self._manager)

    def _cells(self, origin: torch.Tensor, contract: bool) -> torch.Tensor:
        """The coordinates as indices of a dense tensor that starts at `origin` [1, D]."""
        stride = self.C.new_tensor(self.tensor_stride)
        if (origin % stride).any():
            raise ValueError(f"{origin.tolist()} is no multiple of the stride {self.tensor_stride}")
        cells = self.C.long()
        cells[:, 1:] -= origin
        if contract:
            cells[:, 1:] //= stride
        if (cells < 0).any():
            raise ValueError(f"some coordinates are below the minimum {origin.tolist()}")
        return cells

    def dense(
        self,
        shape: torch.Size | None = None,
        min_coordinate: torch.Tensor | int | None = None,
        contract_stride: bool = True,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Returns the tensor [batch, channels, x1 ... xD], the lowest coordinate (or the one given)
        and the tensor stride. The tensor starts at `min_coordinate`, by default at zero."""
        origin = self.C.new_zeros(1, self.D)
        if min_coordinate is not None:
            origin += torch.as_tensor(min_coordinate, device=self.device).reshape(1, -1)
        cells = self._cells(origin, contract_stride)
        if shape is None and not self._site.rows:
            raise ValueError("dense() of an empty sparse tensor needs a shape")
        extents = (cells.amax(0) + 1).tolist() if shape is None else [shape[0], *shape[2:]]
        if min_coordinate is None and self._site.rows:
            origin = self.C[:, 1:].amin(0, keepdim=True)
        return core.fill(self.F, cells, extents), origin, torch.IntTensor(self.tensor_stride)

    def sparse(
        self,
        min_coords: torch.Tensor | None = None,
        max_coords: torch.Tensor | None = None,
        contract_coords: bool = True,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Returns a `torch.sparse_coo` tensor [batch, x1 ... xD, channels] that starts at the
        lowest coordinate, that coordinate in its cells, and the tensor stride."""
        low = self.C[:, 1:].amin(0) if min_coords is None else min_coords.to(self.device)
        low = low.reshape(1, self.D)
        cells = self._cells(low, contract_coords)
        unit = self.C.new_tensor(self.tensor_stride) if contract_coords else 1
        extents = cells.amax(0) + 1
        if max_coords is not None:
            extents[1:] = (max_coords.to(self.device).flatten() - low[0]) // unit + 1
        size = [*extents.tolist(), self.shape[1]]
        tensor = torch.sparse_coo_tensor(cells.T, self.F, size, check_invariants=True)
        return tensor, low // unit, torch.IntTensor(self.tensor_stride)

    def features_at_coordinates(self, query_coordinates: torch.Tensor) -> torch.Tensor:
        return core.interpolate(self.F, self._site, query_coordinates)

    def interpolate(self, X: TensorField) -> TensorField:
        return X._like(core.to_points(self.F, self._site, X._site, core.Sampling.LINEAR))

    def slice(self, X: TensorField | SparseTensor) -> TensorField:
        """Gives each point of `X` its voxel's features. A sparse tensor stands for the coordinates
        that it was made from."""
        from .MinkowskiTensorField import TensorField

        if not isinstance(X, SparseTensor):
            return X._like(core.to_points(self.F, self._site, X._site, core.Sampling.CELL))
        self._is_same_key(X)
        rows = X.inverse_mapping
        return TensorField(
            self.F[rows],
            self.C[rows],
            coordinate_manager=self._manager,
            quantization_mode=self.quantization_mode,
        )

    def cat_slice(self, X: TensorField | SparseTensor) -> TensorField:
        sliced = self.slice(X)
        own = X.F[X.inverse_mapping] if isinstance(X, SparseTensor) else X.F
        return sliced._like(core.concatenate([sliced.F, own]))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_site": self.coordinate_map_key}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _site=state["_manager"]._map(state["_site"]))


Destination = torch.Tensor | CoordinateMapKey | SparseTensor | None


def check_sparse(layer: object, input: object) -> None:
    if not isinstance(input, SparseTensor):
        raise TypeError(f"{type(layer).__name__} takes a SparseTensor, not {type(input).__name__}")


def destination(input: SparseTensor, where: Destination, region: core.Region) -> core.Map | None:
    """The map that a layer's `coordinates` argument stands for, or None for the usual one."""
    if where is None:
        return None
    if isinstance(where, SparseTensor):
        input._check_manager(where)
        return where._site
    if isinstance(where, CoordinateMapKey):
        return input._manager._map(where) if where.is_key_set() else None
    scale = operator.mul if region.direction == core.Direction.FORWARD else operator.floordiv
    stride = [max(scale(*pair), 1) for pair in zip(input.tensor_stride, region.stride, strict=True)]
    where = where.to(input.device)
    if (
        region.direction == core.Direction.FORWARD
        and (where[:, 1:] % where.new_tensor(stride)).any()
    ):
        stride = [1] * input.D
    return input._manager._insert(where, stride).map
