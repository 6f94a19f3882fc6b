"""Sums sparse tensors on the union of their coordinates."""

import functools
import operator
from collections.abc import Sequence

import torch

from ._function import unwrap, wrap
from ._key import CoordinateMapKey
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor, check_sparse


class MinkowskiUnion(torch.nn.Module):
    def forward(self, *inputs: SparseTensor) -> SparseTensor:
        if len(inputs) < 2:
            raise ValueError(f"a union needs two or more sparse tensors, and has {len(inputs)}")
        for input in inputs:
            check_sparse(self, input)
        return functools.reduce(operator.add, inputs)


class MinkowskiUnionFunction:
    @staticmethod
    def apply(
        in_keys: Sequence[CoordinateMapKey],
        out_key: CoordinateMapKey,
        manager: CoordinateManager,
        *in_feats: torch.Tensor,
    ) -> torch.Tensor:
        inputs = [wrap(*pair, manager) for pair in zip(in_feats, in_keys, strict=True)]
        return unwrap(MinkowskiUnion()(*inputs), out_key)
