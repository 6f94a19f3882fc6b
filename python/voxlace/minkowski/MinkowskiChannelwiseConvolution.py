"""Depthwise convolution."""

import torch

from voxlace import _torch as core

from .MinkowskiCommon import MinkowskiModuleBase, StrideType
from .MinkowskiConvolution import convolve, initialize
from .MinkowskiKernelGenerator import KernelGenerator
from .MinkowskiSparseTensor import Destination, SparseTensor, check_sparse


class MinkowskiChannelwiseConvolution(MinkowskiModuleBase):
    def __init__(
        self,
        in_channels: int,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        bias: bool = False,
        kernel_generator: KernelGenerator | None = None,
        dimension: int = -1,
    ) -> None:
        super().__init__()
        taps = kernel_generator or KernelGenerator(
            kernel_size, stride, dilation, dimension=dimension
        )
        self.kernel_generator = taps
        self.in_channels = in_channels
        self.dimension = taps.dimension
        self.kernel_shape = (taps.kernel_volume, in_channels)
        self.kernel = torch.nn.Parameter(torch.empty(self.kernel_shape))
        self.bias = torch.nn.Parameter(torch.empty(1, in_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self, is_transpose: bool = False) -> None:
        initialize(self.kernel, self.bias, self.kernel.numel())

    def forward(self, input: SparseTensor, coords: Destination = None) -> SparseTensor:
        check_sparse(self, input)
        channels = self.in_channels
        convolution = core.Convolution(
            self.kernel_generator.region(), core.Layout.MINKOWSKI, channels, channels, channels
        )
        return convolve(input, self.kernel, self.bias, convolution, coords)

    def extra_repr(self) -> str:
        return f"in={self.in_channels}, {self.kernel_generator._summary()}"
