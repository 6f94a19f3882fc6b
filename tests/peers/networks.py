"""Three of OpenPCDet's detectors in PyTorch and spconv, with the tensor names of its checkpoints.

Each maps voxels to the raw tensors of its head: (y, x) cells, and a dict of [cells, channels].
"""

import spconv.pytorch as sp
import torch
from torch import nn

HEAD_LABELS = [[0], [1, 2], [3, 4], [5], [6, 7], [8, 9]]
REGRESSIONS = {"center": 2, "center_z": 1, "dim": 3, "rot": 2, "vel": 2}


def sparse_unit(conv, eps=1e-3):
    return sp.SparseSequential(conv, nn.BatchNorm1d(conv.out_channels, eps=eps), nn.ReLU())


def dense_unit(conv, eps=1e-3):
    return [conv, nn.BatchNorm2d(conv.out_channels, eps=eps), nn.ReLU()]


def plain_block(width, key):
    return sparse_unit(sp.SubMConv3d(width, width, 3, bias=False, indice_key=key))


class ResidualBlock(sp.SparseModule):
    def __init__(self, width, key):
        super().__init__()
        self.conv1, self.conv2 = (sp.SubMConv3d(width, width, 3, indice_key=key) for _ in range(2))
        self.bn1, self.bn2 = (nn.BatchNorm1d(width, eps=1e-3) for _ in range(2))

    def forward(self, x):
        y = self.conv1(x)
        y = self.conv2(y.replace_feature(self.bn1(y.features).relu()))
        return y.replace_feature((self.bn2(y.features) + x.features).relu())


def sparse_stages(fields, widths, block, conv4_padding):
    """conv_input, conv1, conv2 and so on."""
    stages = nn.ModuleDict()
    stages["conv_input"] = sparse_unit(sp.SubMConv3d(fields, widths[0], 3, bias=False))
    depth = 2 if block is ResidualBlock else 1
    stages["conv1"] = sp.SparseSequential(*(block(widths[0], "1") for _ in range(depth)))
    for level in range(2, len(widths) + 1):
        before, width = widths[level - 2 : level]
        padding = conv4_padding if level == 4 else 1
        down = sp.SparseConv3d(before, width, 3, stride=2, padding=padding, bias=False)
        blocks = (block(width, str(level)) for _ in range(2))
        stages[f"conv{level}"] = sp.SparseSequential(sparse_unit(down), *blocks)
    return stages


def bev_block(before, width, stride):
    layers = [nn.ZeroPad2d(1), *dense_unit(nn.Conv2d(before, width, 3, stride, bias=False))]
    for _ in range(5):
        layers += dense_unit(nn.Conv2d(width, width, 3, padding=1, bias=False))
    return nn.Sequential(*layers)


def bev_up(before, stride):
    return nn.Sequential(*dense_unit(nn.ConvTranspose2d(before, 256, stride, stride, bias=False)))


def center_heads(branch):
    """`branch` makes the layers for a number of output channels."""
    return nn.ModuleList(
        nn.ModuleDict({name: branch(n) for name, n in (REGRESSIONS | {"hm": len(labels)}).items()})
        for labels in HEAD_LABELS
    )


def run_heads(heads, x):
    return {
        f"{index}.{name}": branch(x)
        for index, head in enumerate(heads)
        for name, branch in head.items()
    }


class BevDetector(nn.Module):
    def __init__(self, fields, widths, block):
        super().__init__()
        self.backbone_3d = sparse_stages(fields, widths, block, (0, 1, 1))
        flatten = sp.SparseConv3d(widths[-1], 128, (3, 1, 1), (2, 1, 1), bias=False)
        self.backbone_3d["conv_out"] = sparse_unit(flatten)
        self.backbone_2d = nn.Module()
        self.backbone_2d.blocks = nn.ModuleList([bev_block(256, 128, 1), bev_block(128, 256, 2)])
        self.backbone_2d.deblocks = nn.ModuleList([bev_up(128, 1), bev_up(256, 2)])

    def forward(self, x):
        for stage in self.backbone_3d.values():
            x = stage(x)
        x, levels = x.dense().flatten(1, 2), []
        for block, up in zip(self.backbone_2d.blocks, self.backbone_2d.deblocks, strict=True):
            x = block(x)
            levels.append(up(x))
        x = torch.cat(levels, 1)
        cells = torch.cartesian_prod(*map(torch.arange, x.shape[2:]))
        return cells, {name: y[0].flatten(1).T for name, y in self.head(x).items()}


class Second(BevDetector):
    def __init__(self):
        super().__init__(4, [16, 32, 64, 64], plain_block)
        widths = {"conv_cls": 18, "conv_box": 42, "conv_dir_cls": 12}
        self.dense_head = nn.ModuleDict({name: nn.Conv2d(512, n, 1) for name, n in widths.items()})

    def head(self, x):
        return {name: conv(x) for name, conv in self.dense_head.items()}


class CenterPoint(BevDetector):
    def __init__(self):
        super().__init__(5, [16, 32, 64, 128], ResidualBlock)

        def unit(before):
            return nn.Sequential(*dense_unit(nn.Conv2d(before, 64, 3, padding=1), eps=1e-5))

        self.dense_head = nn.Module()
        self.dense_head.shared_conv = unit(512)
        self.dense_head.heads_list = center_heads(
            lambda n: nn.Sequential(unit(64), nn.Conv2d(64, n, 3, padding=1))
        )

    def head(self, x):
        return run_heads(self.dense_head.heads_list, self.dense_head.shared_conv(x))


class VoxelNeXt(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone_3d = sparse_stages(5, [16, 32, 64, 128, 128, 128], ResidualBlock, 1)
        spread = sp.SparseConv2d(128, 128, 3, padding=1, bias=False)
        self.backbone_3d["conv_out"] = sparse_unit(spread)
        self.backbone_3d["shared_conv"] = sparse_unit(sp.SubMConv2d(128, 128, 3), eps=1e-5)
        self.dense_head = nn.Module()
        self.dense_head.heads_list = center_heads(
            lambda n: sp.SparseSequential(
                sparse_unit(sp.SubMConv2d(128, 128, 1), eps=1e-5), sp.SubMConv2d(128, n, 1)
            )
        )

    def forward(self, x):
        *stages, conv_out, shared_conv = self.backbone_3d.values()
        levels = [x := stage(x) for stage in stages][-3:]
        places = torch.cat([level.indices[:, [0, 2, 3]] << i for i, level in enumerate(levels)])
        cells, rows = places.unique(dim=0, return_inverse=True)
        features = torch.cat([level.features for level in levels])
        sums = torch.zeros(len(cells), 128).index_add(0, rows, features)
        x = shared_conv(conv_out(sp.SparseConvTensor(sums, cells, levels[0].spatial_shape[1:], 1)))
        heads = run_heads(self.dense_head.heads_list, x)
        return x.indices[:, 1:].long(), {name: y.features for name, y in heads.items()}


def calibrate(net, voxels):
    """Gives the batch norms random affine terms and one scan's statistics; ends in inference."""
    for module in net.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.uniform_(0.5, 1.5)
            module.bias.uniform_(-0.3, 0.3)
    net.train()(voxels)
    for module in net.modules():
        # On a CPU, spconv adds a bias only while training.
        module.training = isinstance(module, sp.conv.SparseConvolution)
