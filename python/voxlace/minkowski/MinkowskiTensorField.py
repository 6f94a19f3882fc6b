"""Features on points with continuous coordinates."""

from typing import Any, Self

import torch

from voxlace import _torch as core

from ._enums import GPUMemoryAllocatorType, MinkowskiAlgorithm
from ._key import CoordinateMapKey
from .MinkowskiCommon import StrideType, convert_to_int_list
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor
from .MinkowskiTensor import REDUCTIONS, Tensor, prepare
from .MinkowskiTensor import SparseTensorQuantizationMode as Mode


def _reduction(mode: Mode) -> core.Reduction:
    if mode not in REDUCTIONS:
        raise ValueError(f"a tensor field cannot be quantized by {mode}")
    return REDUCTIONS[mode]


class TensorField(Tensor[core.Points]):
    """`coordinates` are rows (batch, x1 ... xD), in units of a voxel."""

    def __init__(
        self,
        features: torch.Tensor,
        coordinates: torch.Tensor | None = None,
        tensor_stride: StrideType = 1,
        coordinate_field_map_key: CoordinateMapKey | None = None,
        coordinate_manager: CoordinateManager | None = None,
        quantization_mode: Mode = Mode.UNWEIGHTED_AVERAGE,
        allocator_type: GPUMemoryAllocatorType | None = None,
        minkowski_algorithm: MinkowskiAlgorithm | None = None,
        requires_grad: bool | None = None,
        device: torch.device | str | int | None = None,
    ) -> None:
        _reduction(quantization_mode)
        self.quantization_mode = quantization_mode
        key = coordinate_field_map_key
        features, coordinates, self._manager = prepare(
            features, coordinates, key, coordinate_manager, minkowski_algorithm, device
        )
        if coordinates is not None:
            key = self._manager.insert_field(coordinates, tensor_stride)
        assert key is not None
        self.coordinate_field_map_key = key
        self._site = self._manager._field(key)
        core.check_matrix(features, "features", self._site.rows)
        self._F = features if requires_grad is None else features.requires_grad_(requires_grad)

    def _like(self, features: torch.Tensor) -> Self:
        made = object.__new__(type(self))
        made._F, made._site, made._manager = features, self._site, self._manager
        made.coordinate_field_map_key = self.coordinate_field_map_key
        made.quantization_mode = self.quantization_mode
        return made

    @property
    def coordinate_key(self) -> CoordinateMapKey:
        return self.coordinate_field_map_key

    def sparse(
        self,
        tensor_stride: StrideType = 1,
        coordinate_map_key: CoordinateMapKey | None = None,
        quantization_mode: Mode | None = None,
    ) -> SparseTensor:
        """Merges the points in each cell of this tensor stride, or of the given map."""
        mode = quantization_mode or self.quantization_mode
        reduction = _reduction(mode)
        if coordinate_map_key is None:
            site = core.quantize(self._site, tuple(convert_to_int_list(tensor_stride, self.D))).map
        else:
            site = self._manager._map(coordinate_map_key)
        features = core.to_voxels(self.F, self._site, site, core.Sampling.CELL, reduction)
        return self._merged(features, site, mode)

    def splat(self) -> SparseTensor:
        """Spreads each point over the 2^D voxels around it."""
        site = self._manager._insert(core.corners(self.C, (1,) * self.D).flatten(0, 1), 1).map
        features = core.to_voxels(
            self.F, self._site, site, core.Sampling.LINEAR, core.Reduction.SUM
        )
        return self._merged(features, site, Mode.SPLAT_LINEAR_INTERPOLATION)

    def _merged(self, features: torch.Tensor, site: core.Map, mode: Mode) -> SparseTensor:
        made = SparseTensor._on(features, site, self._manager)
        made.quantization_mode = mode  # Export reads from it how points become voxels.
        return made

    def inverse_mapping(self, sparse_tensor_map_key: CoordinateMapKey) -> torch.Tensor:
        """The row of the map whose cell holds each point, or -1."""
        site = self._manager._map(sparse_tensor_map_key)
        return site.rows_of(self._site.cells(site.stride)).long()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_site": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._site = self._manager._field(self.coordinate_field_map_key)
