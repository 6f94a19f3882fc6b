"""The scripts that made the golden files, run on our modules."""

import numpy as np
import pytest
import torch
import voxlace.minkowski as ME
from safetensors.torch import load_file
from sparse_samples import assert_near, order

SEED = 1  # That of the golden files.


@pytest.fixture(scope="module")
def room(shared):
    return np.fromfile(shared / "scans/scannet.bin", np.float32).reshape(-1, 6)


def test_every_case_gives_the_golden_answer(shared, peer_script, room):
    torch.manual_seed(SEED)
    seen = set()
    for name, ours, _ in peer_script("cases").minkowski(ME, room, np.random.default_rng(SEED)):
        golden = load_file(shared / f"golden/ops/{name}.safetensors")
        assert ours.keys() == golden.keys(), name
        for part, expected in golden.items():
            print(name, part)
            if expected.is_floating_point():
                assert_near(ours[part], expected)
            else:
                assert torch.equal(ours[part], expected)
        seen.add(name)
    assert seen == {path.stem for path in shared.glob("golden/ops/me_*")}


def test_a_checkpoint_loads_strictly_and_gives_the_golden_answer(shared, peer_script, room):
    nets = peer_script("nets")
    net = nets.minkunet(ME, 6, 20, **nets.UNET_SLIM).eval()
    net.load_state_dict(load_file(shared / "models/minkunet_slim.safetensors"), strict=True)
    coords, features = nets.quantize(room, 0.05)
    with torch.no_grad():
        result = net(ME.SparseTensor(features, coords))
    golden = load_file(shared / "golden/networks/minkunet_slim.scannet.safetensors")
    rows = order(result.C)
    assert torch.equal(result.C[rows], golden["out_coords"])
    assert_near(result.F[rows][::16], golden["out_feats_every_16th_row"], 1e-4)
