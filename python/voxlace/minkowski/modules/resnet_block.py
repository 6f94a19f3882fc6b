"""ResNet's two blocks."""

from torch import nn

from ..MinkowskiConvolution import MinkowskiConvolution
from ..MinkowskiNonlinearity import MinkowskiReLU
from ..MinkowskiNormalization import MinkowskiBatchNorm
from ..MinkowskiSparseTensor import SparseTensor


class _Residual(nn.Module):
    """relu(branch(x) + downsample(x)), where the branch has the layers conv1, norm1, conv2 ..."""

    expansion: int
    _sizes: tuple[int, ...]  # Of the kernels. The first of size 3 has the stride.

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        dilation: int = 1,
        downsample: nn.Module | None = None,
        bn_momentum: float = 0.1,
        dimension: int = -1,
    ) -> None:
        super().__init__()
        widths = [inplanes, *[planes] * (len(self._sizes) - 1), planes * self.expansion]
        for index, size in enumerate(self._sizes):
            conv = MinkowskiConvolution(
                widths[index],
                widths[index + 1],
                size,
                stride if index == self._sizes.index(3) else 1,
                dilation if size == 3 else 1,
                dimension=dimension,
            )
            norm = MinkowskiBatchNorm(widths[index + 1], momentum=bn_momentum)
            self.add_module(f"conv{index + 1}", conv)
            self.add_module(f"norm{index + 1}", norm)
        self.relu = MinkowskiReLU(inplace=True)
        self.downsample = downsample

    def _branch(self, x: SparseTensor) -> SparseTensor:
        for number in range(1, len(self._sizes) + 1):
            x = getattr(self, f"conv{number}")(self.relu(x) if number > 1 else x)
            x = getattr(self, f"norm{number}")(x)
        return x

    def forward(self, x: SparseTensor) -> SparseTensor:
        total = self._branch(x)
        total += x if self.downsample is None else self.downsample(x)
        result: SparseTensor = self.relu(total)
        return result


class BasicBlock(_Residual):
    expansion = 1
    _sizes = (3, 3)


class Bottleneck(_Residual):
    expansion = 4
    _sizes = (1, 3, 1)
