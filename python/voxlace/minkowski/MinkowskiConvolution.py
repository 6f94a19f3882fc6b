"""Convolutions."""

import math

import torch

from voxlace import _torch as core

from ._enums import ConvolutionMode
from ._function import unwrap, wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase, StrideType
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiKernelGenerator import KernelGenerator
from .MinkowskiSparseTensor import Destination, SparseTensor, check_sparse, destination

_POINTWISE = core.Region()


def convolve(
    input: SparseTensor,
    kernel: torch.Tensor,
    bias: torch.Tensor | None,
    convolution: core.Convolution,
    coordinates: Destination,
) -> SparseTensor:
    target = destination(input, coordinates, convolution.region)
    result = core.convolve(input.F, input._site, convolution, kernel, bias, target)
    return SparseTensor._on(*result, input._manager)


def initialize(kernel: torch.Tensor, bias: torch.Tensor | None, fan: int) -> None:
    for parameter in (kernel, bias):
        if parameter is not None:
            torch.nn.init.uniform_(parameter, -1 / math.sqrt(fan), 1 / math.sqrt(fan))


class MinkowskiConvolutionFunction:
    transposed = False

    @classmethod
    def apply(
        cls,
        input_features: torch.Tensor,
        kernel_weights: torch.Tensor,
        kernel_generator: KernelGenerator,
        convolution_mode: ConvolutionMode,
        in_key: CoordinateMapKey,
        out_key: CoordinateMapKey | None,
        manager: CoordinateManager,
    ) -> torch.Tensor:
        region = kernel_generator.region(cls.transposed)
        convolution = core.Convolution(region, core.Layout.MINKOWSKI, *kernel_weights.shape[-2:])
        input = wrap(input_features, in_key, manager)
        return unwrap(convolve(input, kernel_weights, None, convolution, out_key), out_key)


class MinkowskiConvolutionTransposeFunction(MinkowskiConvolutionFunction):
    transposed = True


class MinkowskiConvolutionBase(MinkowskiModuleBase):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        bias: bool = False,
        kernel_generator: KernelGenerator | None = None,
        is_transpose: bool = False,
        expand_coordinates: bool = False,
        convolution_mode: ConvolutionMode = ConvolutionMode.DEFAULT,
        dimension: int | None = -1,
    ) -> None:
        super().__init__()
        taps = kernel_generator or KernelGenerator(
            kernel_size, stride, dilation, dimension=dimension
        )
        taps.expand_coordinates = expand_coordinates
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.is_transpose = is_transpose
        self.kernel_generator = taps
        self.dimension = taps.dimension
        self.convolution_mode = convolution_mode
        self.use_mm = taps.kernel_volume == 1 and taps.requires_strided_coordinates
        self.conv = (
            MinkowskiConvolutionTransposeFunction if is_transpose else MinkowskiConvolutionFunction
        )()
        volume = () if self.use_mm else (taps.kernel_volume,)
        self.kernel = torch.nn.Parameter(torch.empty(*volume, in_channels, out_channels))
        self.bias = torch.nn.Parameter(torch.empty(1, out_channels)) if bias else None
        self.reset_parameters(is_transpose)

    def reset_parameters(self, is_transpose: bool = False) -> None:
        channels = self.out_channels if is_transpose else self.in_channels
        initialize(self.kernel, self.bias, channels * self.kernel_generator.kernel_volume)

    def forward(self, input: SparseTensor, coordinates: Destination = None) -> SparseTensor:
        check_sparse(self, input)
        if self.use_mm:
            region, coordinates = _POINTWISE, None
        else:
            region = self.kernel_generator.region(self.is_transpose)
        kernel = self.kernel
        convolution = core.Convolution(region, core.Layout.MINKOWSKI, *kernel.shape[-2:])
        return convolve(input, kernel, self.bias, convolution, coordinates)

    def extra_repr(self) -> str:
        return f"in={self.in_channels}, out={self.out_channels}, {self.kernel_generator._summary()}"


class _Convolution(MinkowskiConvolutionBase):
    _transposed: bool

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        bias: bool = False,
        kernel_generator: KernelGenerator | None = None,
        expand_coordinates: bool = False,
        convolution_mode: ConvolutionMode = ConvolutionMode.DEFAULT,
        dimension: int | None = None,
    ) -> None:
        shape = (in_channels, out_channels, kernel_size, stride, dilation, bias, kernel_generator)
        super().__init__(*shape, self._transposed, expand_coordinates, convolution_mode, dimension)


class MinkowskiConvolution(_Convolution):
    _transposed = False


class MinkowskiConvolutionTranspose(_Convolution):
    """Returns to the coordinates that its input was strided from."""

    _transposed = True


class MinkowskiGenerativeConvolutionTranspose(MinkowskiConvolutionBase):
    """Makes every coordinate that its kernel reaches."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        bias: bool = False,
        kernel_generator: KernelGenerator | None = None,
        convolution_mode: ConvolutionMode = ConvolutionMode.DEFAULT,
        dimension: int | None = None,
    ) -> None:
        shape = (in_channels, out_channels, kernel_size, stride, dilation, bias, kernel_generator)
        super().__init__(*shape, True, True, convolution_mode, dimension)
