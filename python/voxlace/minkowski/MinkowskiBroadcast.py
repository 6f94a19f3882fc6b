"""Gives each row the features of its batch index, from a global pooling."""

import torch

from voxlace import _torch as core

from ._enums import BroadcastMode
from ._function import wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor, check_sparse

_ARITHMETIC = {
    BroadcastMode.ELEMENTWISE_ADDITON: core.Arithmetic.ADD,
    BroadcastMode.ELEMENTWISE_MULTIPLICATION: core.Arithmetic.MULTIPLY,
}


def _combine(mode: BroadcastMode, input: SparseTensor, pooled: SparseTensor) -> torch.Tensor:
    input._check_manager(pooled)
    return core.combine_global(_ARITHMETIC[mode], input.F, input._site, pooled.F, pooled._site)


class MinkowskiBroadcastFunction:
    @staticmethod
    def apply(
        input_features: torch.Tensor,
        input_features_global: torch.Tensor,
        operation_type: BroadcastMode,
        in_key: CoordinateMapKey,
        global_key: CoordinateMapKey,
        manager: CoordinateManager,
    ) -> torch.Tensor:
        pooled = wrap(input_features_global, global_key, manager)
        return _combine(operation_type, wrap(input_features, in_key, manager), pooled)


class MinkowskiBroadcastBase(MinkowskiModuleBase):
    def __init__(self, operation_type: BroadcastMode) -> None:
        super().__init__()
        self.operation_type = BroadcastMode(operation_type)
        self.broadcast = MinkowskiBroadcastFunction()

    def forward(self, input: SparseTensor, input_glob: SparseTensor) -> SparseTensor:
        check_sparse(self, input)
        features = _combine(self.operation_type, input, input_glob)
        return SparseTensor._on(features, input._site, input._manager)


class MinkowskiBroadcastAddition(MinkowskiBroadcastBase):
    def __init__(self) -> None:
        super().__init__(BroadcastMode.ELEMENTWISE_ADDITON)


class MinkowskiBroadcastMultiplication(MinkowskiBroadcastBase):
    def __init__(self) -> None:
        super().__init__(BroadcastMode.ELEMENTWISE_MULTIPLICATION)


class MinkowskiBroadcast(torch.nn.Module):
    def forward(self, input: SparseTensor, input_glob: SparseTensor) -> SparseTensor:
        check_sparse(self, input)
        input._check_manager(input_glob)
        features = core.broadcast(input_glob.F, input_glob._site, input._site)
        return SparseTensor._on(features, input._site, input._manager)


class MinkowskiBroadcastConcatenation(MinkowskiBroadcast):
    def forward(self, input: SparseTensor, input_glob: SparseTensor) -> SparseTensor:
        features = core.concatenate([input.F, super().forward(input, input_glob).F])
        return SparseTensor._on(features, input._site, input._manager)
