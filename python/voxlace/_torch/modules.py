"""PyTorch's own modules, applied to features."""

import torch
from torch import nn
from torch.nn.modules import module as hooks

from . import memory
from .norms import SyncBatchNorm, batch_norm
from .points import Site
from .recording import recordable
from .tensors import needs_gradient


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


@recordable
def relu(features: torch.Tensor) -> torch.Tensor:
    return torch.clamp_min(features, 0, out=memory.empty(features.shape, features.device))


def run_module(module: nn.Module, features: torch.Tensor, site: Site) -> torch.Tensor:
    """`module(features)`. On the CPU, plain batch norms and ReLUs write into recycled memory."""
    if features.is_cpu and features.dtype == torch.float32 and not _is_observed(module):
        if type(module) is nn.BatchNorm1d or type(module) is SyncBatchNorm:
            return batch_norm(features, module, site)
        if type(module) is nn.ReLU and not (module.inplace or needs_gradient(features)):
            return relu(features)
    result: torch.Tensor = module(features)
    return result
