"""Pooling: local, transposed and global."""

from typing import Any

import torch

from voxlace import _torch as core

from ._enums import PoolingMode
from ._function import unwrap, wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase, StrideType
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiKernelGenerator import KernelGenerator
from .MinkowskiSparseTensor import Destination, SparseTensor, check_sparse, destination
from .MinkowskiTensor import Tensor


def _reduction(mode: PoolingMode) -> core.Reduction:
    return (core.Reduction.SUM, core.Reduction.MEAN, core.Reduction.MAX)[mode % 3]


def _pool(
    input: SparseTensor, mode: PoolingMode, region: core.Region, coordinates: Destination
) -> SparseTensor:
    reduction = (
        _reduction(mode) if region.direction == core.Direction.FORWARD else core.Reduction.SUM
    )
    target = destination(input, coordinates, region)
    result = core.pool(input.F, input._site, region, reduction, target)
    return SparseTensor._on(*result, input._manager)


def _pool_globally(input: Tensor[Any], mode: PoolingMode) -> SparseTensor:
    result = core.global_pool(input.F, input._site, _reduction(mode))
    return SparseTensor._on(*result, input._manager)


class MinkowskiLocalPoolingFunction:
    transposed = False

    @classmethod
    def apply(
        cls,
        input_features: torch.Tensor,
        pooling_mode: PoolingMode,
        kernel_generator: KernelGenerator,
        in_key: CoordinateMapKey,
        out_key: CoordinateMapKey | None,
        manager: CoordinateManager,
    ) -> torch.Tensor:
        input = wrap(input_features, in_key, manager)
        region = kernel_generator.region(cls.transposed)
        return unwrap(_pool(input, pooling_mode, region, out_key), out_key)


class MinkowskiLocalPoolingTransposeFunction(MinkowskiLocalPoolingFunction):
    transposed = True


class MinkowskiGlobalPoolingFunction:
    @staticmethod
    def apply(
        input_features: torch.Tensor,
        pooling_mode: PoolingMode,
        in_key: CoordinateMapKey,
        out_key: CoordinateMapKey | None,
        manager: CoordinateManager,
    ) -> torch.Tensor:
        return unwrap(_pool_globally(wrap(input_features, in_key, manager), pooling_mode), out_key)


class MinkowskiDirectMaxPoolingFunction:
    @staticmethod
    def apply(
        in_map: torch.Tensor,
        out_map: torch.Tensor,
        in_feat: torch.Tensor,
        out_nrows: int,
        is_sorted: bool = False,
    ) -> torch.Tensor:
        return core.scatter(in_feat[in_map], out_map, out_nrows, core.Reduction.MAX)


class MinkowskiPoolingBase(MinkowskiModuleBase):
    def __init__(
        self,
        kernel_size: StrideType,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        kernel_generator: KernelGenerator | None = None,
        is_transpose: bool = False,
        pooling_mode: PoolingMode = PoolingMode.LOCAL_AVG_POOLING,
        dimension: int | None = -1,
    ) -> None:
        super().__init__()
        taps = kernel_generator or KernelGenerator(
            kernel_size, stride, dilation, dimension=dimension
        )
        self.kernel_generator = taps
        self.is_transpose = is_transpose
        self.pooling_mode = pooling_mode
        self.dimension = taps.dimension
        self.pooling = (
            MinkowskiLocalPoolingTransposeFunction
            if is_transpose
            else MinkowskiLocalPoolingFunction
        )()

    def forward(self, input: SparseTensor, coordinates: Destination = None) -> SparseTensor:
        check_sparse(self, input)
        region = self.kernel_generator.region(self.is_transpose)
        return _pool(input, self.pooling_mode, region, coordinates)

    def extra_repr(self) -> str:
        return self.kernel_generator._summary()


class _Pooling(MinkowskiPoolingBase):
    _mode: PoolingMode

    def __init__(
        self,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        kernel_generator: KernelGenerator | None = None,
        dimension: int | None = None,
    ) -> None:
        super().__init__(
            kernel_size, stride, dilation, kernel_generator, False, self._mode, dimension
        )


class MinkowskiAvgPooling(_Pooling):
    """Divides by the number of inputs that are present."""

    _mode = PoolingMode.LOCAL_AVG_POOLING


class MinkowskiSumPooling(_Pooling):
    _mode = PoolingMode.LOCAL_SUM_POOLING


class MinkowskiMaxPooling(_Pooling):
    _mode = PoolingMode.LOCAL_MAX_POOLING


class MinkowskiPoolingTranspose(MinkowskiPoolingBase):
    """Sums the coarse rows that reach each fine row."""

    def __init__(
        self,
        kernel_size: StrideType,
        stride: StrideType,
        dilation: StrideType = 1,
        kernel_generator: KernelGenerator | None = None,
        expand_coordinates: bool = False,
        dimension: int | None = None,
    ) -> None:
        taps = kernel_generator or KernelGenerator(
            kernel_size,
            stride,
            dilation,
            expand_coordinates=expand_coordinates,
            dimension=dimension,
        )
        super().__init__(kernel_size, kernel_generator=taps, is_transpose=True)


class MinkowskiGlobalPooling(MinkowskiModuleBase):
    """One row for each batch index that occurs, in ascending order."""

    _mode = PoolingMode.GLOBAL_AVG_POOLING_PYTORCH_INDEX

    def __init__(self, mode: PoolingMode | None = None) -> None:
        super().__init__()
        self.pooling_mode = self._mode if mode is None else PoolingMode(mode)
        self.pooling = MinkowskiGlobalPoolingFunction()

    def forward(self, input: Tensor[Any], coordinates: Destination = None) -> SparseTensor:
        if coordinates is not None:
            raise NotImplementedError(f"{type(self).__name__} does not support `coordinates`")
        return _pool_globally(input, self.pooling_mode)


class MinkowskiGlobalAvgPooling(MinkowskiGlobalPooling):
    pass


class MinkowskiGlobalSumPooling(MinkowskiGlobalPooling):
    _mode = PoolingMode.GLOBAL_SUM_POOLING_PYTORCH_INDEX


class MinkowskiGlobalMaxPooling(MinkowskiGlobalPooling):
    _mode = PoolingMode.GLOBAL_MAX_POOLING_PYTORCH_INDEX
