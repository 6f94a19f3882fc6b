"""Containers, and PyTorch's own modules on sparse tensors."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.spconv.core import SparseConvTensor


class SparseModule(nn.Module):
    """A SparseSequential gives such a module the sparse tensor, and any other its features."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name
        self._sparse_unique_name = ""


class _OnFeatures(nn.Module):
    """Lets the PyTorch module that follows it among a class's bases take a sparse tensor too."""

    def forward(self, input: Any) -> Any:
        if isinstance(input, SparseConvTensor):
            return input.replace_feature(super().forward(input.features))
        return super().forward(input)


class SparseBatchNorm(_OnFeatures, nn.BatchNorm1d):
    pass


class SparseSyncBatchNorm(_OnFeatures, nn.SyncBatchNorm):
    pass


class SparseReLU(_OnFeatures, nn.ReLU):
    pass


class SparseIdentity(_OnFeatures, nn.Identity):
    pass


def is_spconv_module(module: object) -> bool:
    return isinstance(module, SparseModule | _OnFeatures)


def assign_name_for_sparse_modules(module: nn.Module) -> None:
    for name, child in module.named_modules():
        if isinstance(child, SparseModule):
            child._sparse_unique_name = name


class SparseSequential(SparseModule):
    """Runs modules in order. Takes them one by one, in a dictionary, or by keyword."""

    def __init__(self, *args: Any, **kwargs: nn.Module) -> None:
        super().__init__()
        named = (
            args[0] if len(args) == 1 and isinstance(args[0], Mapping) else dict(enumerate(args))
        )
        for name, module in (*named.items(), *kwargs.items()):
            self.add(module, str(name))

    def add(self, module: nn.Module, name: str | None = None) -> None:
        if name is None:
            name = str(len(self))
        if name in self._modules:
            raise ArgumentError(f"the sequence has a module {name!r} already")
        self.add_module(name, module)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __getitem__(self, idx: int) -> Any:
        return list(self)[idx]

    def forward(self, input: Any) -> Any:
        for module in self:
            if is_spconv_module(module) or not isinstance(input, SparseConvTensor):
                input = module(input)
                continue
            made = input._cells.ready_map(input.spatial_shape)
            if made and made.rows == core.row_count(input.features):
                input = input.replace_feature(core.run_module(module, input.features, made))
            else:
                input = input.replace_feature(module(input.features))
        return input


class ToDense(SparseModule):
    def forward(self, x: SparseConvTensor) -> torch.Tensor:
        return x.dense()


class RemoveGrid(SparseModule):
    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        x.grid = None
        return x
