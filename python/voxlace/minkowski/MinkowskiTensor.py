"""What sparse tensors and tensor fields have in common."""

import builtins
import operator
from collections.abc import Callable
from enum import Enum
from functools import cached_property
from typing import Any, Generic, Self, TypeAlias, TypeVar

import torch

from voxlace import _torch as core

from ._enums import MinkowskiAlgorithm
from ._key import CoordinateMapKey
from .MinkowskiCoordinateManager import CoordinateManager, rows_by_batch


class SparseTensorOperationMode(Enum):
    SEPARATE_COORDINATE_MANAGER = 0
    SHARE_COORDINATE_MANAGER = 1


class SparseTensorQuantizationMode(Enum):
    RANDOM_SUBSAMPLE = 0  # Takes the first of equal rows.
    UNWEIGHTED_AVERAGE = 1
    UNWEIGHTED_SUM = 2
    NO_QUANTIZATION = 3
    MAX_POOL = 4
    SPLAT_LINEAR_INTERPOLATION = 5


REDUCTIONS = {
    SparseTensorQuantizationMode.RANDOM_SUBSAMPLE: core.Reduction.FIRST,
    SparseTensorQuantizationMode.UNWEIGHTED_AVERAGE: core.Reduction.MEAN,
    SparseTensorQuantizationMode.UNWEIGHTED_SUM: core.Reduction.SUM,
    SparseTensorQuantizationMode.MAX_POOL: core.Reduction.MAX,
}


class _Sharing:
    mode = SparseTensorOperationMode.SEPARATE_COORDINATE_MANAGER
    manager: CoordinateManager | None = None


def set_sparse_tensor_operation_mode(operation_mode: SparseTensorOperationMode) -> None:
    _Sharing.mode = SparseTensorOperationMode(operation_mode)


def sparse_tensor_operation_mode() -> SparseTensorOperationMode:
    return _Sharing.mode


def global_coordinate_manager() -> CoordinateManager | None:
    return _Sharing.manager


def set_global_coordinate_manager(coordinate_manager: CoordinateManager | None) -> None:
    _Sharing.manager = coordinate_manager


def clear_global_coordinate_manager() -> None:
    _Sharing.manager = None


def prepare(
    features: torch.Tensor,
    coordinates: torch.Tensor | None,
    key: CoordinateMapKey | None,
    manager: CoordinateManager | None,
    algorithm: MinkowskiAlgorithm | None,
    device: torch.device | str | int | None,
) -> tuple[torch.Tensor, torch.Tensor | None, CoordinateManager]:
    """Checks a constructor's arguments, brings them to one device, and chooses the manager."""
    core.check_matrix(features, "features")
    if device is not None:
        features = features.to(device)
    if coordinates is None:
        if key is None or manager is None:
            raise ValueError("give either coordinates, or a key and its coordinate_manager")
        return features, None, manager
    if key is not None:
        raise ValueError("give either coordinates or a key, not both")
    core.check_matrix(coordinates, "coordinates", core.row_count(features))
    shared = _Sharing.mode == SparseTensorOperationMode.SHARE_COORDINATE_MANAGER
    if manager is None and shared:
        manager = _Sharing.manager
    if manager is None:
        manager = CoordinateManager(coordinates.shape[1] - 1, minkowski_algorithm=algorithm)
        if shared:
            _Sharing.manager = manager
    return features, coordinates.to(features.device), manager


SiteT = TypeVar("SiteT", core.Map, core.Points)
Operand: TypeAlias = "Tensor[Any] | torch.Tensor | float"
Operation = Callable[[Any, Any], torch.Tensor]


class Tensor(Generic[SiteT]):
    _F: torch.Tensor
    _site: SiteT
    _manager: CoordinateManager
    quantization_mode: SparseTensorQuantizationMode

    def _like(self, features: torch.Tensor) -> Self:
        """Other features on the same coordinates."""
        raise NotImplementedError

    @property
    def coordinate_key(self) -> CoordinateMapKey:
        raise NotImplementedError

    @property
    def coordinate_manager(self) -> CoordinateManager:
        return self._manager

    @property
    def tensor_stride(self) -> list[int]:
        return self.coordinate_key.get_tensor_stride()

    @cached_property
    def _C(self) -> torch.Tensor:
        return self._site.coords()

    @property
    def coordinates(self) -> torch.Tensor:
        return self._C

    @property
    def features(self) -> torch.Tensor:
        return self._F

    @property
    def dimension(self) -> int:
        return self._manager.D

    C = coordinates
    F = features
    D = _D = dimension

    @cached_property
    def _batchwise_row_indices(self) -> list[torch.Tensor]:
        return rows_by_batch(self._site)[1]

    @property
    def decomposition_permutations(self) -> list[torch.Tensor]:
        return self._batchwise_row_indices

    @property
    def decomposed_coordinates(self) -> list[torch.Tensor]:
        return [self.C[rows, 1:] for rows in self._batchwise_row_indices]

    @property
    def decomposed_features(self) -> list[torch.Tensor]:
        return [self.F[rows] for rows in self._batchwise_row_indices]

    @property
    def decomposed_coordinates_and_features(self) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        return self.decomposed_coordinates, self.decomposed_features

    def coordinates_at(self, batch_index: int) -> torch.Tensor:
        return self.C[self._rows_at(batch_index), 1:]

    def features_at(self, batch_index: int) -> torch.Tensor:
        return self.F[self._rows_at(batch_index)]

    def coordinates_and_features_at(self, batch_index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.coordinates_at(batch_index), self.features_at(batch_index)

    def _rows_at(self, batch_index: int) -> torch.Tensor | slice:
        rows = self._batchwise_row_indices
        return rows[batch_index] if batch_index < len(rows) else slice(0)

    @property
    def requires_grad(self) -> bool:
        return self.F.requires_grad

    @property
    def shape(self) -> torch.Size:
        return self.F.shape

    @property
    def device(self) -> torch.device:
        return self.F.device

    @property
    def dtype(self) -> torch.dtype:
        return self.F.dtype

    def size(self) -> torch.Size:
        return self.F.size()

    def get_device(self) -> int:
        return self.F.get_device()

    def __len__(self) -> int:
        return len(self.F)

    # As in MinkowskiEngine, the next four change the tensor itself.

    def requires_grad_(self, requires_grad: bool = True) -> None:
        self.F.requires_grad_(requires_grad)

    def detach(self) -> Self:
        self._F = self.F.detach()
        return self

    def float(self) -> Self:
        self._F = self.F.float()
        return self

    def double(self) -> Self:
        self._F = self.F.double()
        return self

    def _check_manager(self, other: "Tensor[Any]") -> None:
        if not isinstance(other, Tensor) or type(other._site) is not type(self._site):
            raise TypeError(f"a {type(self).__name__} cannot be joined with {type(other).__name__}")
        if other._manager is not self._manager:
            raise ValueError(
                "the tensors have different coordinate managers: make the second with "
                "coordinate_manager=first.coordinate_manager"
            )

    def _is_same_key(self, other: "Tensor[Any]") -> None:
        self._check_manager(other)
        if other._site != self._site:
            keys = f"{self.coordinate_key} and {other.coordinate_key}"
            raise ValueError(f"the tensors must be on the same coordinates, and have {keys}")

    def _binary(self, operation: Operation, other: Operand) -> Self:
        if isinstance(other, Tensor):
            self._is_same_key(other)
            other = other.F
        return self._like(operation(self.F, other))

    def _in_place(self, operation: Operation, other: Operand) -> Self:
        self._F = Tensor._binary(self, operation, other).F
        return self

    def __add__(self, other: Operand) -> Self:
        return self._binary(operator.add, other)

    def __sub__(self, other: Operand) -> Self:
        return self._binary(operator.sub, other)

    def __mul__(self, other: Operand) -> Self:
        return self._binary(operator.mul, other)

    def __truediv__(self, other: Operand) -> Self:
        return self._binary(operator.truediv, other)

    def __pow__(self, power: builtins.float) -> Self:
        return self._like(self.F**power)

    def __iadd__(self, other: Operand) -> Self:
        return self._in_place(operator.iadd, other)

    def __isub__(self, other: Operand) -> Self:
        return self._in_place(operator.isub, other)

    def __imul__(self, other: Operand) -> Self:
        return self._in_place(operator.imul, other)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(\n  coordinates={self.C}\n  features={self.F}\n"
            f"  {self.coordinate_key}\n  spatial dimension={self.D})"
        )


TensorT = TypeVar("TensorT", bound=Tensor[Any])
