"""Multilinear interpolation at continuous points."""

import torch

from ._function import wrap
from ._key import CoordinateMapKey
from .MinkowskiCommon import MinkowskiModuleBase
from .MinkowskiCoordinateManager import CoordinateManager
from .MinkowskiSparseTensor import SparseTensor, check_sparse


class MinkowskiInterpolationFunction:
    @staticmethod
    def apply(
        input_features: torch.Tensor,
        tfield: torch.Tensor,
        in_key: CoordinateMapKey,
        manager: CoordinateManager,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        features = wrap(input_features, in_key, manager).features_at_coordinates(tfield)
        return features, *manager.interpolation_map_weight(in_key, tfield)


class MinkowskiInterpolation(MinkowskiModuleBase):
    def __init__(self, return_kernel_map: bool = False, return_weights: bool = False) -> None:
        super().__init__()
        self.return_kernel_map = return_kernel_map
        self.return_weights = return_weights

    def forward(
        self, input: SparseTensor, tfield: torch.Tensor
    ) -> torch.Tensor | tuple[object, ...]:
        """Returns the features at `tfield` and, if asked, (rows, points) and their weights."""
        check_sparse(self, input)
        features = input.features_at_coordinates(tfield)
        if not (self.return_kernel_map or self.return_weights):
            return features
        rows, points, weights = input._manager.interpolation_map_weight(
            input.coordinate_key, tfield
        )
        links = [(rows, points)] if self.return_kernel_map else []
        return (features, *links, weights) if self.return_weights else (features, *links)
