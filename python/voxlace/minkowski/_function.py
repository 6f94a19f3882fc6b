"""Support for MinkowskiEngine's autograd functions, which take keys in place of tensors."""

import torch

from ._key import CoordinateMapKey
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor


def wrap(features: torch.Tensor, key: CoordinateMapKey, manager: CoordinateManager) -> SparseTensor:
    return SparseTensor(features, coordinate_map_key=key, coordinate_manager=manager)


def unwrap(result: SparseTensor, key: CoordinateMapKey | None) -> torch.Tensor:
    """Returns the features, and tells the caller's `key` where they lie."""
    if key is not None:
        key.set_key(*result._site.name)
    return result.F
