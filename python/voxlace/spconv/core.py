"""The sparse tensor."""

from __future__ import annotations

import enum
import math
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import torch

from voxlace import _torch as core
from voxlace.errors import ArgumentError, UnsupportedError
from voxlace.spconv._cells import Cells

PerAxis: TypeAlias = int | Iterable[int]


class ConvAlgo(enum.Enum):
    """Accepted and ignored: there is one algorithm."""

    Native = 0
    MaskImplicitGemm = 1
    MaskSplitImplicitGemm = 2


def expand_nd(ndim: int, val: PerAxis) -> list[int]:
    """One value for each axis."""
    values = [val] * ndim if isinstance(val, int | numbers.Integral) else list(val)
    if len(values) != ndim:
        raise ArgumentError(f"{val} does not have {ndim} axes")
    return [int(value) for value in values]


class IndiceData(NamedTuple):
    """What a layer with an `indice_key` leaves for its inverse."""

    region: core.Region
    cells: Cells
    spatial_shape: list[int]
    out_cells: Cells
    out_spatial_shape: list[int]

    @property
    def is_subm(self) -> bool:
        return self.region.rule == core.Rule.SUBMANIFOLD

    @property
    def ksize(self) -> list[int]:
        return list(self.region.size)

    @property
    def indices(self) -> torch.Tensor:
        return self.cells.indices()

    @property
    def out_indices(self) -> torch.Tensor:
        return self.out_cells.indices()


class SparseConvTensor:
    """`features` [rows, channels] at distinct int32 `indices` [rows, 1 + dims], batch first."""

    # Models hand these on from one tensor to the next. They have no effect.
    benchmark = False
    benchmark_record = thrust_allocator = int8_scale = _timer = None
    is_quantized = False

    def __init__(
        self,
        features: torch.Tensor,
        indices: torch.Tensor,
        spatial_shape: Iterable[int],
        batch_size: int,
        grid: torch.Tensor | None = None,
        voxel_num: torch.Tensor | None = None,
        indice_dict: dict[Any, IndiceData] | None = None,
        benchmark: bool = False,
        permanent_thrust_allocator: bool = False,
        enable_timer: bool = False,
        force_algo: ConvAlgo | None = None,
    ) -> None:
        if benchmark or enable_timer:
            raise UnsupportedError("voxlace does not support `benchmark` and `enable_timer`")
        core.check_matrix(features, "features")
        core.check_matrix(indices, "indices")
        self.features = features
        self._cells = Cells(indices)
        self.spatial_shape = [int(extent) for extent in spatial_shape]
        self.batch_size = batch_size
        self.indice_dict = {} if indice_dict is None else indice_dict
        self.grid, self.voxel_num, self.force_algo = grid, voxel_num, force_algo
        with torch._C.DisableTorchFunction():  # A mere check, which the exporter need not see.
            shape, dims = list(indices.shape), len(self.spatial_shape)
            if indices.is_floating_point() or shape[1] != 1 + dims:
                raise ArgumentError(
                    f"for {dims} spatial axes the indices must be integers [rows, {1 + dims}], "
                    f"and are {indices.dtype} {shape}"
                )

    @classmethod
    def from_dense(cls, x: torch.Tensor) -> SparseConvTensor:
        """The cells of [batch, x1 ... xD, channels] in which some channel is not zero."""
        occupied = x.ne(0).any(-1)
        return cls(x[occupied], occupied.nonzero().int().contiguous(), x.shape[1:-1], len(x))

    @property
    def indices(self) -> torch.Tensor:
        return self._cells.indices()

    @indices.setter
    def indices(self, indices: torch.Tensor) -> None:
        if indices is not self._cells._indices:
            self._cells = Cells(indices)

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    def _map(self) -> core.Map:
        made = self._cells.map(self.spatial_shape)
        core.check_matrix(self.features, "features", made.rows)
        return made

    def _on(self, features: torch.Tensor, made: core.Map) -> SparseConvTensor:
        """The output of a layer."""
        out = self.replace_feature(features)
        if made != self._cells._map:
            out._cells, out.spatial_shape = Cells(made=made), list(made.spatial_shape)
        return out

    def shadow_copy(self) -> SparseConvTensor:
        """Another tensor with the same members."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), spatial_shape=list(self.spatial_shape))
        return copy

    def replace_feature(self, feature: torch.Tensor) -> SparseConvTensor:
        copy = self.shadow_copy()
        copy.features = feature
        return copy

    def select_by_index(self, valid_indices: torch.Tensor) -> SparseConvTensor:
        chosen = self.replace_feature(self.features[valid_indices])
        chosen.indices, chosen.indice_dict = self.indices[valid_indices], {}
        return chosen

    def find_indice_pair(self, key: object) -> IndiceData | None:
        return None if key is None else self.indice_dict.get(key)

    def dense(self, channels_first: bool = True) -> torch.Tensor:
        """[batch, channels, x1 ... xD], or with the channels last."""
        dense = core.to_dense(self.features, self._map(), int(self.batch_size))
        return dense if channels_first else dense.movedim(1, -1).contiguous()

    def minus(self) -> SparseConvTensor:
        return self.replace_feature(-self.features)

    def __add__(self, other: SparseConvTensor | torch.Tensor) -> SparseConvTensor:
        """Row by row, whatever the indices; see `functional.sparse_add`."""
        features = other.features if isinstance(other, SparseConvTensor) else other
        return self.replace_feature(self.features + features)

    __radd__ = __add__

    def __repr__(self) -> str:
        return f"SparseConvTensor[shape={self.features.shape}]"
