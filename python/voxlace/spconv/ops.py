"""The spatial shapes of layers' outputs."""

from collections.abc import Sequence

from voxlace.spconv.core import ConvAlgo as ConvAlgo

_Axes = Sequence[int]


def get_conv_output_size(
    input_size: _Axes, kernel_size: _Axes, stride: _Axes, padding: _Axes, dilation: _Axes
) -> list[int]:
    axes = zip(input_size, kernel_size, stride, padding, dilation, strict=True)
    return [(extent + 2 * p - d * (k - 1) - 1) // s + 1 for extent, k, s, p, d in axes]


def get_deconv_output_size(
    input_size: _Axes,
    kernel_size: _Axes,
    stride: _Axes,
    padding: _Axes,
    dilation: _Axes,
    output_padding: _Axes,
) -> list[int]:
    axes = zip(input_size, kernel_size, stride, padding, output_padding, strict=True)
    return [(extent - 1) * s - 2 * p + k + more for extent, k, s, p, more in axes]
