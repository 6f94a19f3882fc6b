"""Modules that take or give a list of tensors."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.spconv.core import SparseConvTensor
from voxlace.spconv.functional import check_alike, sparse_add
from voxlace.spconv.modules import SparseModule


def _check_aligned(tensors: Sequence[SparseConvTensor]) -> None:
    check_alike(tensors)
    if len({core.row_count(each.features) for each in tensors}) != 1:
        raise ArgumentError("the tensors have different indices; AddTableMisaligned adds such")


class JoinTable(SparseModule):
    """Joins the channels of tensors with the same indices."""

    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        _check_aligned(input)
        return input[0].replace_feature(core.concatenate([each.features for each in input]))


class AddTable(SparseModule):
    """Adds tensors with the same indices."""

    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        _check_aligned(input)
        return sum(input[1:], input[0])


class AddTableMisaligned(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        return sparse_add(*input)


class ConcatTable(SparseModule):
    """Gives each of its modules the same input, and lists their outputs."""

    def add(self, module: nn.Module) -> "ConcatTable":
        self.add_module(str(len(self._modules)), module)
        return self

    def forward(self, input: Any) -> list[Any]:
        return [module(input) for module in self._modules.values() if module is not None]
