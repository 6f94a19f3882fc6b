"""A base class for networks that keep their dimension."""

from abc import ABC, abstractmethod

import torch

from .MinkowskiSparseTensor import SparseTensor


class MinkowskiNetwork(torch.nn.Module, ABC):
    def __init__(self, D: int) -> None:
        super().__init__()
        self.D = D

    @abstractmethod
    def forward(self, x: SparseTensor) -> object: ...

    def init(self, x: SparseTensor) -> None:
        raise NotImplementedError("MinkowskiNetwork.init is MinkowskiEngine 0.4's: drop the call")
