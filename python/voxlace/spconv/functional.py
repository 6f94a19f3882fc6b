"""Sums of tensors with different indices."""

from collections.abc import Sequence

from voxlace import _torch as core
from voxlace.errors import ArgumentError
from voxlace.spconv.core import SparseConvTensor


def check_alike(tensors: Sequence[SparseConvTensor]) -> None:
    grids = {(int(each.batch_size), *each.spatial_shape) for each in tensors}
    if len(grids) != 1:
        raise ArgumentError(f"the tensors must have one batch size and shape, not {sorted(grids)}")


def sparse_add(*tens: SparseConvTensor) -> SparseConvTensor:
    """The sum on the union of the indices, where absent rows count as zero.

    If one operand has all of those, the result has its indices, in its order, and its indice keys.
    """
    check_alike(tens)
    maps = [each._map() for each in tens]
    widest, target = max(zip(tens, maps, strict=True), key=lambda pair: pair[1].rows)
    maps = [
        made
        if made.manager is target.manager
        else core.insert(target.manager, each.indices, spatial_shape=made.spatial_shape).map
        for each, made in zip(tens, maps, strict=True)
    ]
    union = core.union(maps)
    if union.rows > target.rows:
        widest, target = widest.shadow_copy(), union
        widest.indice_dict = {}
    first, *others = (
        each.features if made == target else core.move(each.features, made, target)
        for each, made in zip(tens, maps, strict=True)
    )
    return widest._on(sum(others, first), target)


sparse_add_hash_based = sparse_add
