"""The shipped backbones on spconv's interface, for timing: batch norms are folded into biases."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch import nn

Sparse = Any  # A SparseConvTensor of either package.
Step = Callable[[Sparse], Sparse]


def relu(x: Sparse) -> Sparse:
    x.features.relu_()
    return x


def chain(*steps: Step) -> Step:
    def run(x: Sparse) -> Sparse:
        for step in steps:
            x = step(x)
        return x

    return run


class Networks:
    """Makes networks from `spconv.pytorch` or a stand-in. `place` readies each layer to run."""

    def __init__(self, sp: ModuleType, place: Callable[[nn.Module], nn.Module]) -> None:
        self.sp = sp
        self.place = place

    def submanifold(self, before: int, width: int, level: int, size: int = 3) -> Step:
        conv: Step = self.place(
            self.sp.SubMConv3d(before, width, size, indice_key=f"level{level}size{size}")
        )
        return conv

    def strided(self, before: int, width: int, *shape: object, key: str | None = None) -> Step:
        return chain(self.place(self.sp.SparseConv3d(before, width, *shape, indice_key=key)), relu)

    def residual(self, before: int, width: int, level: int) -> Step:
        first, second = (
            self.submanifold(before, width, level),
            self.submanifold(width, width, level),
        )
        shortcut = self.place(nn.Identity() if before == width else nn.Linear(before, width))

        def run(x: Sparse) -> Sparse:
            y = second(relu(first(x)))
            y.features.add_(shortcut(x.features))
            return relu(y)

        return run

    def voxel_backbone(self, fields: int, residual: bool) -> Step:
        widths = [16, 32, 64, 128 if residual else 64]
        steps = [self.submanifold(fields, widths[0], 0), relu]
        for level, width in enumerate(widths):
            if level > 0:
                padding = (0, 1, 1) if level == 3 else 1
                steps.append(self.strided(widths[level - 1], width, 3, 2, padding))
            for _ in range(2 if residual or level > 0 else 1):
                if residual:
                    steps.append(self.residual(width, width, level))
                else:
                    steps += [self.submanifold(width, width, level), relu]
        return chain(*steps, self.strided(widths[-1], 128, (3, 1, 1), (2, 1, 1)))

    def stage(self, before: int, width: int, level: int, depth: int) -> Step:
        return chain(*(self.residual(width if i else before, width, level) for i in range(depth)))

    def unet_below(self, level: int, channels: int) -> tuple[Step, int]:
        """MinkUNet34C from this level down and back up to it, and the width that comes out."""
        if level == 4:
            return chain(), channels
        down_width, depth, up_width = [(32, 2, 96), (64, 3, 96), (128, 4, 128), (256, 6, 256)][
            level
        ]
        key = f"down{level}"
        inner, inner_width = self.unet_below(level + 1, down_width)
        below = chain(
            self.strided(channels, channels, 2, 2, key=key),
            self.stage(channels, down_width, level + 1, depth),
            inner,
            self.place(self.sp.SparseInverseConv3d(inner_width, up_width, 2, indice_key=key)),
            relu,
        )

        def join(x: Sparse) -> Sparse:
            y = below(x)
            return y.replace_feature(torch.cat([y.features, x.features], 1))

        return chain(join, self.stage(up_width + channels, up_width, level, 2)), up_width

    def minkunet34c(self, fields: int) -> Step:
        body, width = self.unet_below(0, 32)
        classify = self.place(nn.Linear(width, 20))
        stem = self.submanifold(fields, 32, 0, size=5)
        return chain(stem, relu, body, lambda x: x.replace_feature(classify(x.features)))

    def make(self, model: str, fields: int) -> Step:
        if model == "minkunet34c":
            return self.minkunet34c(fields)
        residual = {"second_backbone": False, "centerpoint_backbone": True}[model]
        return self.voxel_backbone(fields, residual)
