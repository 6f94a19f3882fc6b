"""Pooling."""

from typing import ClassVar

import torch

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.spconv._window import WindowModule
from voxlace.spconv.core import ConvAlgo, PerAxis, SparseConvTensor
from voxlace.spconv.modules import SparseModule


class _Pool(WindowModule):
    _reduction: ClassVar[core.Reduction]

    def __init__(
        self,
        ndim: int,
        kernel_size: PerAxis = 3,
        stride: PerAxis | None = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        indice_key: str | None = None,
        subm: bool = False,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        window = kernel_size, kernel_size if stride is None else stride, padding, dilation, subm
        super().__init__(ndim, *window, indice_key, algo, record_voxel_count, name)

    def forward(self, input: SparseConvTensor) -> SparseConvTensor:
        self._check(input)
        region = self._region()
        features, made = core.pool(input.features, input._map(), region, self._reduction)
        if self._reduction == core.Reduction.MAX:
            features = features.relu()  # spconv's maximum starts from zero.
        return self._output(input, region, features, made)


class SparseMaxPool(_Pool):
    """The maximum of zero and the inputs in each window."""

    _reduction = core.Reduction.MAX


class SparseAvgPool(_Pool):
    """The mean of the inputs that are present in each window."""

    _reduction = core.Reduction.MEAN


class _Sized(_Pool):
    _ndim: ClassVar[int]

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(self._ndim, *window, indice_key, False, algo, record_voxel_count, name)


class SparseMaxPool1d(_Sized, SparseMaxPool):
    _ndim = 1


class SparseMaxPool2d(_Sized, SparseMaxPool):
    _ndim = 2


class SparseMaxPool3d(_Sized, SparseMaxPool):
    _ndim = 3


class SparseMaxPool4d(_Sized, SparseMaxPool):
    _ndim = 4


class SparseAvgPool1d(_Sized, SparseAvgPool):
    _ndim = 1


class SparseAvgPool2d(_Sized, SparseAvgPool):
    _ndim = 2


class SparseAvgPool3d(_Sized, SparseAvgPool):
    _ndim = 3


class SparseAvgPool4d(_Sized, SparseAvgPool):
    _ndim = 4


class SparseGlobalMaxOrAvgPool(SparseModule):
    """Gives a plain tensor [batch_size, channels], with zeros for a sample that has no rows."""

    def __init__(self, is_mean: bool, name: str | None = None) -> None:
        super().__init__(name)
        self.is_mean = is_mean

    def forward(self, input: SparseConvTensor) -> torch.Tensor:
        source, samples = input._map(), int(input.batch_size)
        if source.batch_count > samples:
            last = source.batch_count - 1
            raise ArgumentError(f"the batch index {last} is outside the batch size {samples}")
        reduction = core.Reduction.MEAN if self.is_mean else core.Reduction.MAX
        pooled, origin = core.global_pool(input.features, source, reduction)
        if origin.rows == samples:
            return pooled
        return core.scatter(pooled, origin.coords()[:, 0], samples, core.Reduction.SUM)


class SparseGlobalAvgPool(SparseGlobalMaxOrAvgPool):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(True, name)


class SparseGlobalMaxPool(SparseGlobalMaxOrAvgPool):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(False, name)
