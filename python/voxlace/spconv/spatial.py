"""Operations on the indices themselves."""

from voxlace import _torch as core
from voxlace.spconv.core import SparseConvTensor
from voxlace.spconv.modules import SparseModule


class RemoveDuplicate(SparseModule):
    """Keeps the first of the rows that have the same indices."""

    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        return x.select_by_index(core.insert(core.Manager(x.indices.device), x.indices).unique)
