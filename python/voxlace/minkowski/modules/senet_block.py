"""Residual blocks with squeeze and excitation."""

from torch import nn

from ..MinkowskiBroadcast import MinkowskiBroadcastMultiplication
from ..MinkowskiNonlinearity import MinkowskiReLU, MinkowskiSigmoid
from ..MinkowskiOps import MinkowskiLinear
from ..MinkowskiPooling import MinkowskiGlobalPooling
from ..MinkowskiSparseTensor import SparseTensor
from .resnet_block import BasicBlock, Bottleneck, _Residual


class SELayer(nn.Module):
    def __init__(self, channel: int, reduction: int = 16, D: int = -1) -> None:
        super().__init__()
        narrow = channel // reduction
        squeeze = MinkowskiLinear(channel, narrow), MinkowskiReLU(inplace=True)
        self.fc = nn.Sequential(*squeeze, MinkowskiLinear(narrow, channel), MinkowskiSigmoid())
        self.pooling = MinkowskiGlobalPooling()
        self.broadcast_mul = MinkowskiBroadcastMultiplication()

    def forward(self, x: SparseTensor) -> SparseTensor:
        result: SparseTensor = self.broadcast_mul(x, self.fc(self.pooling(x)))
        return result


class _Excited(_Residual):
    se: SELayer

    def _branch(self, x: SparseTensor) -> SparseTensor:
        result: SparseTensor = self.se(super()._branch(x))
        return result


class SEBasicBlock(_Excited, BasicBlock):
    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        dilation: int = 1,
        downsample: nn.Module | None = None,
        reduction: int = 16,
        D: int = -1,
    ) -> None:
        super().__init__(inplanes, planes, stride, dilation, downsample, dimension=D)
        self.se = SELayer(planes, reduction)


class SEBottleneck(_Excited, Bottleneck):
    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        dilation: int = 1,
        downsample: nn.Module | None = None,
        D: int = 3,
        reduction: int = 16,
    ) -> None:
        super().__init__(inplanes, planes, stride, dilation, downsample, dimension=D)
        self.se = SELayer(planes * self.expansion, reduction)
