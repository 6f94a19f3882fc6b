"""The shapes of kernels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from voxlace import _torch as core

from ._enums import RegionType
from .MinkowskiCommon import StrideType, convert_to_int_list


def get_kernel_volume(
    region_type: RegionType,
    kernel_size: StrideType,
    region_offset: torch.Tensor | None,
    axis_types: Sequence[RegionType] | None,
    dimension: int,
) -> int:
    if region_type == RegionType.CUSTOM:
        if region_offset is None or region_offset.shape[1:] != (dimension,):
            raise ValueError(f"a custom region needs region_offsets of shape [taps, {dimension}]")
        return len(region_offset)
    sizes = convert_to_int_list(kernel_size, dimension)
    if min(sizes) < 1:
        raise ValueError(f"kernel_size must be positive, and is {sizes}")
    if axis_types is not None and any(kind != region_type for kind in axis_types):
        raise NotImplementedError("axis_types is not supported: list the taps in region_offsets")
    if region_type == RegionType.HYPER_CUBE:
        return math.prod(sizes)
    if not all(size % 2 for size in sizes):
        raise ValueError(f"the kernel_size of a cross must be odd, and is {sizes}")
    return sum(sizes) - dimension + 1


def convert_region_type(
    region_type: RegionType,
    tensor_stride: StrideType,
    kernel_size: StrideType,
    up_stride: StrideType,
    dilation: StrideType,
    region_offset: torch.Tensor | None,
    axis_types: Sequence[RegionType] | None,
    dimension: int,
    center: bool = True,
) -> tuple[RegionType, torch.Tensor, int]:
    volume = get_kernel_volume(region_type, kernel_size, region_offset, axis_types, dimension)
    return region_type, torch.IntTensor() if region_offset is None else region_offset, volume


class KernelGenerator:
    """A kernel's taps. Custom offsets are multiplied by the dilation and the tensor stride."""

    def __init__(
        self,
        kernel_size: StrideType = -1,
        stride: StrideType = 1,
        dilation: StrideType = 1,
        is_transpose: bool = False,
        region_type: RegionType = RegionType.HYPER_CUBE,
        region_offsets: torch.Tensor | None = None,
        expand_coordinates: bool = False,
        axis_types: Sequence[RegionType] | None = None,
        dimension: int | None = -1,
    ) -> None:
        if dimension is None or dimension < 1:
            raise ValueError(f"dimension must be a positive integer, and is {dimension}")
        self.dimension = dimension
        self.kernel_size = convert_to_int_list(kernel_size, dimension)
        self.kernel_stride = convert_to_int_list(stride, dimension)
        self.kernel_dilation = convert_to_int_list(dilation, dimension)
        for name, values in (("stride", self.kernel_stride), ("dilation", self.kernel_dilation)):
            if min(values) < 1:
                raise ValueError(f"{name} must be positive, and is {values}")
        self.region_type = RegionType(region_type)
        self.axis_types = axis_types
        self.expand_coordinates = expand_coordinates
        offsets = None if region_offsets is None else torch.as_tensor(region_offsets, device="cpu")
        if offsets is not None and offsets.numel() and self.region_type != RegionType.CUSTOM:
            raise ValueError("region_offsets needs region_type=RegionType.CUSTOM")
        _, self.region_offsets, self.kernel_volume = convert_region_type(
            self.region_type, 1, self.kernel_size, 1, dilation, offsets, axis_types, dimension
        )
        self.requires_strided_coordinates = max(self.kernel_stride) == 1  # Sic.
        self._offsets = tuple(
            tuple(convert_to_int_list(offset, dimension)) for offset in self.region_offsets
        )

    def get_kernel(
        self, tensor_stride: StrideType, is_transpose: bool
    ) -> tuple[RegionType, torch.Tensor, int]:
        return self.region_type, self.region_offsets, self.kernel_volume

    def region(self, transposed: bool = False) -> core.Region:
        return core.Region(
            size=() if self._offsets else tuple(self.kernel_size),
            stride=tuple(self.kernel_stride),
            dilation=tuple(self.kernel_dilation),
            direction=core.Direction.TRANSPOSED if transposed else core.Direction.FORWARD,
            expand=bool(self.expand_coordinates),
            shape=_SHAPES[self.region_type],
            offsets=self._offsets,
        )

    def _summary(self) -> str:
        taps = f"kernel_size={self.kernel_size}"
        if self.region_type != RegionType.HYPER_CUBE:
            taps = f"region_type={self.region_type.name}, kernel_volume={self.kernel_volume}"
        return f"{taps}, stride={self.kernel_stride}, dilation={self.kernel_dilation}"

    def __repr__(self) -> str:
        return f"KernelGenerator({self._summary()}, expand_coordinates={self.expand_coordinates})"


_SHAPES = {
    RegionType.HYPER_CUBE: core.RegionShape.CUBE,
    RegionType.HYPER_CROSS: core.RegionShape.CROSS,
    RegionType.CUSTOM: core.RegionShape.CUSTOM,
}


class KernelRegion(NamedTuple):
    kernel_size: StrideType
    kernel_stride: StrideType
    kernel_dilation: StrideType
    region_type: RegionType
    offset: torch.Tensor | None
    D: int
