"""Quantization, collation and initialisation."""

import itertools

import numpy as np
import pytest
import torch
import voxlace.minkowski as ME


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_sparse_quantize(kind):
    points, labels = kind([[1.2], [1.7], [-0.5], [-0.1]]), kind([11, 11, 20, 21])
    results = ME.utils.sparse_quantize(points, points, labels, 255, True, True)
    assert all(type(each) is type(points) for each in results)
    cells, kept, merged, unique, inverse = (each.tolist() for each in results)
    assert (cells, merged, unique, inverse) == ([[1], [-1]], [11, 255], [0, 2], [0, 0, 1, 1])
    assert kept == points[[0, 2]].tolist()
    assert ME.utils.sparse_quantize(points, quantization_size=[0.5]).tolist() == [[2], [3], [-1]]
    assert ME.utils.sparse_quantize(points, return_maps_only=True).tolist() == [0, 2]
    for far in (4608177800.0, float("nan")):
        with pytest.raises(ValueError, match="leave int32"):
            ME.utils.sparse_quantize(kind([[far]]), quantization_size=0.1)


def test_collation():
    samples = [(np.array([[-0.5], [1.5]])[::-1], np.ones((2, 1)), np.array([7, 8]))] * 3
    coords, values, labels = ME.utils.SparseCollation(limit_numpoints=5)(samples)
    assert coords.tolist() == [[0, 1], [0, -1], [1, 1], [1, -1]] and coords.dtype == torch.int32
    assert (values.shape, labels.tolist()) == ((4, 1), [7, 8, 7, 8])
    assert ME.utils.batched_coordinates([samples[0][0]], torch.float32)[0].tolist() == [0, 1.5]
    with pytest.raises(ValueError, match="coordinates but"):
        ME.utils.sparse_collate([np.ones((2, 1)), np.ones((1, 1))], [np.ones((1, 1))] * 2)


def test_hashes_tell_rows_apart():
    rows = np.array(list(itertools.product(range(-2, 2), range(3))))
    assert ME.utils.ravel_hash_vec(rows).tolist() == list(range(12))
    assert len(set(ME.utils.fnv_hash_vec(rows))) == 12
    assert ME.utils.fnv_hash_vec(np.array([[ord("a")]])).item() == 0xAF63BD4C8601B7BE


def test_kaiming_normal_counts_the_taps():
    torch.manual_seed(0)
    for mode, fan in (("fan_in", 27 * 20), ("fan_out", 27 * 50)):
        kernel = ME.utils.kaiming_normal_(torch.empty(27, 20, 50), mode=mode, nonlinearity="relu")
        assert kernel.std().item() == pytest.approx((2 / fan) ** 0.5, rel=0.02)
