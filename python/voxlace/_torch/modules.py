"""PyTorch's own modules, applied to features."""

import torch
from torch import nn
from torch.nn.modules import module as hooks

from .norms import SyncBatchNorm, batch_norm
from .points import Site


def _is_observed(module: nn.Module) -> bool:
    """Whether calling it does more than its class's forward()."""
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or hooks._global_forward_hooks
        or hooks._global_forward_pre_hooks
        or hooks._global_backward_hooks
        or hooks._global_backward_pre_hooks
        or "forward" in module.__dict__
    )


def run_module(module: nn.Module, features: torch.Tensor, site: Site) -> torch.Tensor:
    """`module(features)`. The library takes over a plain batch norm on the CPU."""
    if (
        (type(module) is nn.BatchNorm1d or type(module) is SyncBatchNorm)
        and features.is_cpu
        and features.dtype == torch.float32
        and not _is_observed(module)
    ):
        return batch_norm(features, module, site)
    result: torch.Tensor = module(features)
    return result
