"""Batch and instance normalisation."""

import torch
from torch import nn

from voxlace import _torch as core

from ._enums import PoolingMode
from ._function import wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor, check_sparse
from .MinkowskiTensor import TensorT


class MinkowskiBatchNorm(nn.Module):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
    ) -> None:
        super().__init__()
        self.bn = nn.BatchNorm1d(num_features, eps, momentum, affine, track_running_stats)

    def forward(self, input: TensorT) -> TensorT:
        return input._like(core.run_module(self.bn, input.F, input._site))

    def __repr__(self) -> str:
        return type(self).__name__ + repr(self.bn).removeprefix(type(self.bn).__name__)


class MinkowskiSyncBatchNorm(MinkowskiBatchNorm):
    """Takes its statistics over all the processes of a group, on the CPU too."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: core.Group = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats)
        self.bn = core.SyncBatchNorm.sharing(self.bn, process_group)

    @classmethod
    def convert_sync_batchnorm(
        cls, module: nn.Module, process_group: core.Group = None
    ) -> nn.Module:
        """Replaces each MinkowskiBatchNorm. The new ones share the old ones' tensors."""
        if isinstance(module, MinkowskiBatchNorm):
            converted = cls(module.bn.num_features).train(module.training)
            converted.bn = core.SyncBatchNorm.sharing(module.bn, process_group)
            return converted
        for name, child in module._modules.items():
            if child is not None:
                module._modules[name] = cls.convert_sync_batchnorm(child, process_group)
        return module


class MinkowskiInstanceNormFunction:
    @staticmethod
    def apply(
        in_feat: torch.Tensor,
        in_key: CoordinateMapKey,
        global_key: CoordinateMapKey | None,
        manager: CoordinateManager,
        gpooling_mode: PoolingMode | None = None,
    ) -> torch.Tensor:
        site = wrap(in_feat, in_key, manager)._site
        return core.instance_norm(in_feat, site, None, None, MinkowskiInstanceNorm.eps)


class MinkowskiInstanceNorm(MinkowskiModuleBase):
    eps = 1e-8

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.num_features = num_features
        self.weight = nn.Parameter(torch.ones(1, num_features))
        self.bias = nn.Parameter(torch.zeros(1, num_features))

    def reset_parameters(self) -> None:
        nn.init.ones_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, input: SparseTensor) -> SparseTensor:
        check_sparse(self, input)
        features = core.instance_norm(input.F, input._site, self.weight, self.bias, self.eps)
        return SparseTensor._on(features, input._site, input._manager)

    def extra_repr(self) -> str:
        return f"nchannels={self.num_features}"


class MinkowskiStableInstanceNorm(MinkowskiInstanceNorm):
    eps = 1e-6
