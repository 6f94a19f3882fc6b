"""Drops rows."""

import torch

from voxlace import _torch as core

from ._function import unwrap, wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor, check_sparse


class MinkowskiPruning(MinkowskiModuleBase):
    """Keeps the rows whose `mask` is true, in ascending order of their coordinates."""

    def forward(self, input: SparseTensor, mask: torch.Tensor) -> SparseTensor:
        check_sparse(self, input)
        return SparseTensor._on(*core.prune(input.F, input._site, mask), input._manager)


class MinkowskiPruningFunction:
    @staticmethod
    def apply(
        in_feat: torch.Tensor,
        mask: torch.Tensor,
        in_key: CoordinateMapKey,
        out_key: CoordinateMapKey | None,
        manager: CoordinateManager,
    ) -> torch.Tensor:
        return unwrap(MinkowskiPruning()(wrap(in_feat, in_key, manager), mask), out_key)
