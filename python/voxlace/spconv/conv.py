"""Convolutions. A weight is [out_channels, *kernel_size, in_channels]."""

import math
from typing import Any, ClassVar

import torch
from torch import nn

from voxlace import _torch as core
from voxlace.errors import ArgumentError, UnsupportedError
from voxlace.spconv._window import WindowModule
from voxlace.spconv.core import ConvAlgo, PerAxis, SparseConvTensor, expand_nd

_POINTWISE = core.Region(rule=core.Rule.SUBMANIFOLD)


class SparseConvolution(WindowModule):
    def __init__(
        self,
        ndim: int,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis = 3,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        subm: bool = False,
        output_padding: PerAxis = 0,
        transposed: bool = False,
        inverse: bool = False,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        act_type: Any = None,
        act_alpha: float = 0,
        act_beta: float = 0,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation, subm
        super().__init__(ndim, *window, indice_key, algo, record_voxel_count and not inverse, name)
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ArgumentError(
                f"{groups} groups do not divide {in_channels} and {out_channels} channels"
            )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.output_padding = expand_nd(ndim, output_padding)
        self.transposed, self.inverse, self.fp32_accum = transposed, inverse, fp32_accum
        self.act_type, self.act_alpha, self.act_beta = act_type, act_alpha, act_beta
        self.conv1x1 = max(self.kernel_size) == 1 and (subm or max(self.stride) == 1)
        if self.conv1x1 and not subm and any(self.padding):
            raise ArgumentError("a convolution of size 1 and stride 1 takes no padding")
        self.weight_shape = [out_channels, *self.kernel_size, in_channels // groups]
        self.weight = nn.Parameter(torch.empty(self.weight_shape, device=device, dtype=dtype))
        self.bias: nn.Parameter | None
        self.register_parameter("bias", None)
        if bias:
            self.bias = nn.Parameter(torch.empty(out_channels, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(math.prod(self.weight_shape[1:]))
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                nn.init.uniform_(parameter, -bound, bound)

    def is_inverseable(self) -> bool:
        return self.indice_key is not None and not self.subm

    def forward(
        self, input: SparseConvTensor, add_input: SparseConvTensor | None = None
    ) -> SparseConvTensor:
        self._check(input)
        if self.conv1x1:
            out = input.replace_feature(self._convolve(input, input._map(), _POINTWISE)[0])
        elif self.inverse:
            out = self._invert(input)
        else:
            region = self._region()
            if self.transposed and not self.subm:
                more = tuple(self.output_padding)
                region = region._replace(direction=core.Direction.TRANSPOSED, output_padding=more)
            out = self._output(input, region, *self._convolve(input, input._map(), region))
        if add_input is not None:
            out = out + add_input
        return out if self.act_type is None else out.replace_feature(self._activate(out.features))

    def _convolve(
        self, input: SparseConvTensor, source: core.Map, region: core.Region
    ) -> tuple[torch.Tensor, core.Map]:
        channels = self.in_channels, self.out_channels, self.groups
        convolution = core.Convolution(region, core.Layout.SPCONV2, *channels)
        return core.convolve(input.features, source, convolution, self.weight, self.bias)

    def _invert(self, input: SparseConvTensor) -> SparseConvTensor:
        key = self.indice_key
        paired = input.find_indice_pair(key)
        if paired is None or paired.is_subm:
            raise ArgumentError(
                f"no earlier regular convolution or pool has the indice_key {key!r}"
            )
        if paired.ksize != self.kernel_size:
            raise ArgumentError(
                f"the layer with the indice_key {key!r} has the kernel size {paired.ksize}, and "
                f"its inverse {self.kernel_size}"
            )
        source = paired.cells.map(paired.spatial_shape).output(paired.region)
        # A tensor that the model rebuilt has the same indices, but not the same map.
        if input._cells.ready_map(input.spatial_shape) != source and not torch.equal(
            input.indices, source.coords()
        ):
            raise ArgumentError(f"the indices are not those that the layer {key!r} made")
        size = tuple(self.kernel_size)
        region = core.Region(size, rule=core.Rule.SPCONV, direction=core.Direction.INVERSE)
        out = input.replace_feature(self._convolve(input, source, region)[0])
        out._cells, out.spatial_shape = paired.cells, list(paired.spatial_shape)
        return out

    def _activate(self, features: torch.Tensor) -> torch.Tensor:
        """`act_type` is a member of cumm's Activation, or the name of one."""
        match getattr(self.act_type, "name", self.act_type):
            case "None_" | "None":
                return features
            case "ReLU":
                return features.relu()
            case "Sigmoid":
                return features.sigmoid()
            case "LeakyReLU":
                return nn.functional.leaky_relu(features, self.act_alpha)
        raise UnsupportedError(f"voxlace does not support the act_type {self.act_type}")

    def extra_repr(self) -> str:
        bias = self.bias is not None
        return f"{self.in_channels}, {self.out_channels}, {super().extra_repr()}, bias={bias}"


class _Regular(SparseConvolution):
    _ndim: ClassVar[int]
    _transposed: ClassVar[bool] = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        super().__init__(
            self._ndim,
            *shape,
            transposed=self._transposed,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            record_voxel_count=record_voxel_count,
            name=name,
        )


class _Submanifold(SparseConvolution):
    _ndim: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        super().__init__(
            self._ndim,
            *shape,
            subm=True,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            name=name,
        )


class _Inverse(SparseConvolution):
    _ndim: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        indice_key: str,
        bias: bool = True,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        shape = in_channels, out_channels, kernel_size
        super().__init__(
            self._ndim,
            *shape,
            bias=bias,
            inverse=True,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            name=name,
        )


class SparseConv1d(_Regular):
    _ndim = 1


class SparseConv2d(_Regular):
    _ndim = 2


class SparseConv3d(_Regular):
    _ndim = 3


class SparseConv4d(_Regular):
    _ndim = 4


class SparseConvTranspose1d(_Regular):
    _ndim, _transposed = 1, True


class SparseConvTranspose2d(_Regular):
    _ndim, _transposed = 2, True


class SparseConvTranspose3d(_Regular):
    _ndim, _transposed = 3, True


class SparseConvTranspose4d(_Regular):
    _ndim, _transposed = 4, True


class SubMConv1d(_Submanifold):
    _ndim = 1


class SubMConv2d(_Submanifold):
    _ndim = 2


class SubMConv3d(_Submanifold):
    _ndim = 3


class SubMConv4d(_Submanifold):
    _ndim = 4


class SparseInverseConv1d(_Inverse):
    _ndim = 1


class SparseInverseConv2d(_Inverse):
    _ndim = 2


class SparseInverseConv3d(_Inverse):
    _ndim = 3


class SparseInverseConv4d(_Inverse):
    _ndim = 4
