"""Batch and instance normalisation, within one process or across several."""

import ctypes
from typing import Any, NamedTuple, TypeAlias

import torch
import torch.distributed as dist
from torch import nn

from voxlace import _abi
from voxlace._abi import NormKind, lib
from voxlace.errors import ArgumentError

from . import memory, tensors
from .maps import Manager, Map
from .points import Site
from .recording import recordable
from .tensors import Node, address, matrix

Optional = torch.Tensor | None
Group: TypeAlias = "dist.ProcessGroup | None"


class _Job(NamedTuple):
    manager: Manager
    key: _abi.Key | None
    kind: NormKind
    eps: float
    mean: Optional = None
    variance: Optional = None
    total_rows: int | None = None  # In training: those that the statistics cover.
    group: Group = None  # The processes that have them, if there are several.

    def norm(self, weight: Optional, bias: Optional) -> _abi.Norm:
        arrays = map(address, (weight, bias, self.mean, self.variance))
        return _abi.Norm(self.kind, self.eps, *arrays, self.total_rows is not None)


def _parameters(rows: torch.Tensor, weight: Optional, bias: Optional) -> tuple[Optional, Optional]:
    shape = rows.shape[1], rows.device
    return tensors.values(weight, "weight", *shape), tensors.values(bias, "bias", *shape)


def _forward(job: _Job, rows: torch.Tensor, weight: Optional, bias: Optional) -> torch.Tensor:
    manager, out = job.manager, memory.empty(rows.shape, rows.device)
    # A batch norm sums nothing here, and without a key it reads the rows in their order in memory.
    key, norm = None if job.kind == NormKind.BATCH else job.key, job.norm(weight, bias)
    manager.call(lib.vlx_normalize, manager.handle, key, norm, matrix(rows), matrix(out))
    return out


class _Normalize(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Node, job: _Job, rows: torch.Tensor, weight: Optional, bias: Optional
    ) -> torch.Tensor:
        ctx.job = job
        ctx.save_for_backward(rows, weight, bias)
        return _forward(job, rows, weight, bias)

    @staticmethod
    @tensors.first_order
    def backward(ctx: Node, gradient: torch.Tensor) -> tuple[Optional, ...]:
        job, (rows, weight, bias) = ctx.job, ctx.saved_tensors
        weight, bias = _parameters(rows, weight, bias)  # Their `.data` may have been replaced.
        manager, gradient = job.manager, tensors.rows(gradient, rows.device)
        sums = memory.empty((2, rows.shape[1]), rows.device)
        arguments = manager.handle, job.key, job.norm(weight, bias), matrix(rows), matrix(gradient)
        results = _abi.NormGradients(weight=address(sums[0]), bias=address(sums[1]))
        if job.group is not None:
            manager.call(lib.vlx_normalize_backward, *arguments, results)
            totals = sums.clone()
            dist.all_reduce(totals, group=job.group)
            results = _abi.NormGradients(None, None, None, *map(address, totals), job.total_rows)
        of_rows = None
        if ctx.needs_input_grad[1]:
            of_rows = memory.empty(rows.shape, rows.device)
            results.in_ = ctypes.pointer(matrix(of_rows))
        manager.call(lib.vlx_normalize_backward, *arguments, results)
        of_weight = None if weight is None else sums[0].view_as(weight).clone()
        return None, of_rows, of_weight, None if bias is None else sums[1].view_as(bias).clone()


def _normalize(job: _Job, rows: torch.Tensor, weight: Optional, bias: Optional) -> torch.Tensor:
    weight, bias = _parameters(rows, weight, bias)
    run: Any = _Normalize.apply if tensors.needs_gradient(rows, weight, bias) else _forward
    result: torch.Tensor = run(job, rows, weight, bias)
    return result


@recordable
def instance_norm(
    features: torch.Tensor, site: Map, weight: Optional, bias: Optional, eps: float
) -> torch.Tensor:
    job = _Job(site.manager, site.key, NormKind.INSTANCE, eps)
    rows = tensors.rows(features, site.manager.device)
    return tensors.narrowed(_normalize(job, rows, weight, bias), features)


class SyncBatchNorm(nn.BatchNorm1d):
    """For rows [count, channels]. DistributedDataParallel refuses PyTorch's own on the CPU."""

    process_group: Group = None

    @classmethod
    def sharing(cls, norm: nn.BatchNorm1d, process_group: Group = None) -> "SyncBatchNorm":
        """One with the settings and the very tensors of `norm`."""
        made = cls(
            norm.num_features, norm.eps, norm.momentum, norm.affine, norm.track_running_stats
        )
        for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
            setattr(made, name, getattr(norm, name))
        made.process_group = process_group
        return made.train(norm.training)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return batch_norm(input, self, None)


def _group(norm: nn.BatchNorm1d) -> Group:
    if not (isinstance(norm, SyncBatchNorm) and norm.training):
        return None
    if not (dist.is_available() and dist.is_initialized()):
        return None
    group = norm.process_group or dist.group.WORLD
    return group if dist.get_world_size(group) > 1 else None


def _measure(job: _Job, rows: torch.Tensor, group: Group) -> _Job:
    """Adds the batch's statistics to `job`."""
    mean, variance = memory.empty((2, rows.shape[1]), rows.device)
    arguments = job.key, matrix(rows), address(mean), address(variance)
    job.manager.call(lib.vlx_moments, job.manager.handle, *arguments)
    count = len(rows)
    if group is not None:
        own = torch.stack([mean, variance, mean]).double()
        own[2] = count
        everyone = [torch.empty_like(own) for _ in range(dist.get_world_size(group))]
        dist.all_gather(everyone, own, group=group)
        means, variances, counts = torch.stack(everyone, 1)
        count = int(counts[:, 0].sum())
        shares = counts / max(count, 1)
        centre = (shares * means).sum(0)
        spread = (shares * (variances + (means - centre) ** 2)).sum(0)
        mean, variance = centre.float(), spread.float()
    return job._replace(mean=mean, variance=variance, total_rows=count, group=group)


def _track(norm: nn.BatchNorm1d, job: _Job) -> None:
    """Updates the running statistics as PyTorch does."""
    assert norm.num_batches_tracked is not None and job.variance is not None
    norm.num_batches_tracked += 1
    if job.total_rows:
        rate = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
        unbiased = job.variance * (job.total_rows / (job.total_rows - 1))
        for running, value in ((norm.running_mean, job.mean), (norm.running_var, unbiased)):
            assert running is not None and value is not None
            running.data.lerp_(value.to(running.dtype), rate)


@recordable
def batch_norm(features: torch.Tensor, norm: nn.BatchNorm1d, site: Site | None) -> torch.Tensor:
    """What `norm(features)` does, with the same bits on any thread count."""
    manager = site.manager if site else Manager(features.device)
    rows = tensors.rows(features, manager.device)
    channels = rows.shape[1]
    if channels != norm.num_features:
        raise ArgumentError(f"the norm takes {norm.num_features} channels, and is given {channels}")
    job = _Job(manager, site.key if site else None, NormKind.BATCH, norm.eps)
    if norm.training or norm.running_mean is None:
        job = _measure(job, rows, _group(norm))
        if job.total_rows == 1:
            raise ArgumentError("a batch norm needs more than one row for its statistics")
        if norm.training and norm.track_running_stats and norm.running_mean is not None:
            _track(norm, job)
    else:
        mean = tensors.values(norm.running_mean, "running mean", channels, rows.device)
        variance = tensors.values(norm.running_var, "running variance", channels, rows.device)
        job = job._replace(mean=mean, variance=variance)
    return tensors.narrowed(_normalize(job, rows, norm.weight, norm.bias), features)
