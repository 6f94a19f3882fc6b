"""Seeded inputs and comparisons for the tests of the PyTorch modules."""

import numpy as np
import torch
import voxlace.minkowski as ME


def coordinates(rows=200, dims=3, side=8, batches=2, seed=0, low=None):
    """Up to `rows` distinct rows (batch, x1 ... xD), shuffled, by default around the origin."""
    rng = np.random.default_rng(seed)
    low = -side // 2 if low is None else low
    cells = np.c_[rng.integers(batches, size=rows), rng.integers(low, low + side, (rows, dims))]
    return torch.from_numpy(rng.permutation(np.unique(cells, axis=0))).int()


def features(rows, channels, seed=0):
    return torch.randn(rows, channels, generator=torch.Generator().manual_seed(seed))


def tensor(channels=4, seed=0, manager=None, **shape):
    coords = coordinates(seed=seed, **shape)
    return ME.SparseTensor(
        features(len(coords), channels, seed), coords, coordinate_manager=manager
    )


def order(coords):
    return np.lexsort(np.asarray(coords).T[::-1]).copy()


def by_coordinate(x):
    return dict(zip(map(tuple, x.C.tolist()), x.F, strict=True))


def assert_near(ours, theirs, tolerance=1e-5):
    ours, theirs = (torch.as_tensor(each).detach().double() for each in (ours, theirs))
    assert ours.shape == theirs.shape
    assert (ours - theirs).norm() <= tolerance * theirs.norm()


def small_net(channels=4, classes=3):
    """Down, a residual block and up, with seeded weights."""
    from voxlace.minkowski.modules.resnet_block import BasicBlock

    torch.manual_seed(0)
    return torch.nn.Sequential(
        ME.MinkowskiConvolution(channels, 8, 3, stride=2, dimension=3),
        ME.MinkowskiBatchNorm(8),
        ME.MinkowskiReLU(),
        BasicBlock(8, 8, dimension=3),
        ME.MinkowskiConvolutionTranspose(8, classes, 2, stride=2, bias=True, dimension=3),
    )
