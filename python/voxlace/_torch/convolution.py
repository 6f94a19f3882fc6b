"""Sparse convolution.

Every call reads the parameters themselves. A packed copy could go stale through a write to `.data`,
which PyTorch does not count, and checking one would read as many bytes as packing does.
"""

import ctypes
from typing import Any, NamedTuple

import torch

from voxlace import _abi
from voxlace._abi import lib
from voxlace.errors import ArgumentError

from . import memory, tensors
from .maps import Map
from .recording import recordable
from .region import CompiledRegion, Region, compile_region
from .tensors import Node, address, matrix


class Convolution(NamedTuple):
    region: Region
    layout: _abi.Layout
    in_channels: int
    out_channels: int
    groups: int = 1


class _Job(NamedTuple):
    convolution: Convolution
    region: CompiledRegion
    target: Map
    kernel_map: int

    def parameters(
        self, kernel: torch.Tensor, bias: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        _, _, in_channels, out_channels, groups = self.convolution
        count = self.region.taps * in_channels * out_channels // max(groups, 1)
        device = self.target.manager.device
        weights = tensors.values(kernel, "kernel", count, device)
        assert weights is not None
        return weights, tensors.values(bias, "bias", out_channels, device)

    def options(self, kernel: torch.Tensor, bias: torch.Tensor | None) -> _abi.ConvOptions:
        """For the results of parameters(), which the caller keeps alive."""
        _, layout, in_channels, out_channels, groups = self.convolution
        shape = self.target.dims, self.region.struct, in_channels, out_channels, layout
        return _abi.ConvOptions(*shape, kernel.data_ptr(), address(bias), groups=groups)


def _forward(
    job: _Job, features: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    manager, options = job.target.manager, job.options(kernel, bias)
    out = memory.empty((job.target.rows, job.convolution.out_channels), manager.device)
    manager.call(lib.vlx_conv_forward, options, job.kernel_map, matrix(features), matrix(out))
    return out


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Node,
        job: _Job,
        features: torch.Tensor,
        kernel: torch.Tensor,
        bias: torch.Tensor | None,
    ) -> torch.Tensor:
        ctx.job = job
        ctx.shapes = features.shape, kernel.shape, None if bias is None else bias.shape
        ctx.save_for_backward(features if kernel.requires_grad else None, kernel, bias)
        return _forward(job, features, kernel, bias)

    @staticmethod
    @tensors.first_order
    def backward(ctx: Node, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        features, kernel, bias = ctx.saved_tensors
        kernel, bias = ctx.job.parameters(kernel, bias)  # Their `.data` may have been replaced.
        manager = ctx.job.target.manager
        gradient = tensors.rows(gradient, manager.device)
        of_features, of_kernel, of_bias = (
            memory.empty(shape, manager.device) if wanted else None
            for shape, wanted in zip(ctx.shapes, ctx.needs_input_grad[1:], strict=True)
        )
        results = _abi.ConvGradients(kernel=address(of_kernel), bias=address(of_bias))
        if of_features is not None:
            results.in_ = ctypes.pointer(matrix(of_features))
        arguments = tensors.matrix_or_none(features), matrix(gradient), results
        options = ctx.job.options(kernel, bias)
        manager.call(lib.vlx_conv_backward, options, ctx.job.kernel_map, *arguments)
        return None, of_features, of_kernel, of_bias


@recordable
def convolve(
    features: torch.Tensor,
    source: Map,
    convolution: Convolution,
    kernel: torch.Tensor,
    bias: torch.Tensor | None = None,
    target: Map | None = None,
) -> tuple[torch.Tensor, Map]:
    """Returns the output and its map: `target`, or else the region's."""
    region, in_channels = convolution.region, convolution.in_channels
    rows = tensors.rows(features, source.manager.device)
    if rows.shape[1] != in_channels:
        raise ArgumentError(f"the layer takes {in_channels} channels, and is given {rows.shape[1]}")
    compiled = compile_region(region, source.dims)
    job = _Job(convolution, compiled, *source.kernel_map(region, target))
    weights, bias = job.parameters(kernel, bias)
    run: Any = _Convolve.apply if tensors.needs_gradient(rows, weights, bias) else _forward
    return tensors.narrowed(run(job, rows, weights, bias), features), job.target
