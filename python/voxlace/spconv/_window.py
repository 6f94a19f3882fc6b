"""What convolutions and pools share: a window that slides, an indice key and a count of voxels."""

from typing import Any

import torch

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.spconv.core import ConvAlgo, IndiceData, PerAxis, SparseConvTensor, expand_nd
from voxlace.spconv.modules import SparseModule

_COUNT = "max_num_voxels_during_training"


class WindowModule(SparseModule):
    def __init__(
        self,
        ndim: int,
        kernel_size: PerAxis,
        stride: PerAxis,
        padding: PerAxis,
        dilation: PerAxis,
        subm: bool,
        indice_key: str | None,
        algo: ConvAlgo | None,
        record_voxel_count: bool,
        name: str | None,
    ) -> None:
        super().__init__(name)
        self.ndim = ndim
        self.kernel_size = expand_nd(ndim, kernel_size)
        self.stride = expand_nd(ndim, stride)
        self.padding = expand_nd(ndim, padding)
        self.dilation = expand_nd(ndim, dilation)
        self.subm = subm
        self.indice_key = indice_key
        self.algo = algo or ConvAlgo.Native
        self.record_voxel_count = record_voxel_count
        if record_voxel_count and not subm:
            self.register_buffer(_COUNT, torch.zeros(1, dtype=torch.int32))

    def get_max_num_voxels(self) -> torch.Tensor | None:
        return self._buffers.get(_COUNT)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        if (count := self.get_max_num_voxels()) is not None:
            state_dict.setdefault(prefix + _COUNT, torch.zeros_like(count))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def _check(self, input: object) -> None:
        if not isinstance(input, SparseConvTensor):
            given = type(input).__name__
            raise TypeError(f"{type(self).__name__} takes a SparseConvTensor, not {given}")
        if len(input.spatial_shape) != self.ndim:
            dims = len(input.spatial_shape)
            raise ArgumentError(f"{type(self).__name__} is {self.ndim}D, and its input {dims}D")

    def _region(self) -> core.Region:
        size, dilation = tuple(self.kernel_size), tuple(self.dilation)
        if self.subm:
            return core.Region(size, dilation=dilation, rule=core.Rule.SUBMANIFOLD)
        stride, padding = tuple(self.stride), tuple(self.padding)
        return core.Region(size, stride, dilation, padding, rule=core.Rule.SPCONV)

    def _output(
        self, input: SparseConvTensor, region: core.Region, features: torch.Tensor, made: core.Map
    ) -> SparseConvTensor:
        out, key = input._on(features, made), self.indice_key
        if (count := self.get_max_num_voxels()) is not None:
            with torch._C.DisableTorchFunction():  # The exporter need not see it.
                count.clamp_(min=made.rows)
        if key is not None and key not in input.indice_dict:
            sides = input._cells, input.spatial_shape, out._cells, out.spatial_shape
            out.indice_dict = {**input.indice_dict, key: IndiceData(region, *sides)}
        elif key is not None and not self.subm:
            raise ArgumentError(f"an earlier layer has the indice_key {key!r}")
        return out

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "indice_key"
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
