"""The script that made the golden answers, given our modules in place of spconv and mmcv."""

import golden
import numpy as np
import torch
from voxlace import minkowski, mmcv_ops, spconv

SEED = 1  # That of the golden files.


def test_the_cases_give_the_golden_answers(shared, peer_script):
    cases, rng = peer_script("cases"), np.random.default_rng(SEED)
    indoor, lidar = golden.scan(shared, "scannet", 6), golden.scan(shared, "kitti_000001", 4)
    torch.manual_seed(SEED)
    list(cases.minkowski(minkowski, indoor, rng))  # These drew their random numbers first.
    ours = [*cases.spconv(spconv, indoor, rng), *cases.mmcv(mmcv_ops, lidar, rng)]
    assert len(ours) == 21
    for name, tensors, parameters in ours:
        expected, given = golden.load(shared, f"ops/{name}", "pt")
        assert parameters == given and tensors.keys() == expected.keys(), name
        for key, tensor in tensors.items():
            assert tensor.dtype == expected[key].dtype, (name, key)
            if key in ("out_feats", "weight", "dets"):
                assert golden.error(tensor, expected[key]) < 1e-5, (name, key)
            else:
                assert torch.equal(tensor, expected[key]), (name, key)
