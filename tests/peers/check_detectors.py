"""Compares three shipped detectors with their PyTorch and spconv renderings on real scans.

The weights are seeded, and the batch norms calibrated on a scan. This needs ../shared (or
VLX_SHARED_DIR) and takes a few minutes, so `./dev test` leaves it out. From the repository's root:

    pip install torch spconv safetensors numpy
    ./dev build //cli:voxlace
    python tests/peers/check_detectors.py [MODEL...]
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import networks
import numpy as np
import spconv.pytorch as sp
import steps
import torch
from safetensors.numpy import load_file
from safetensors.torch import save_file

ROOT = Path(__file__).resolve().parents[2]
SCANS = Path(os.environ.get("VLX_SHARED_DIR", ROOT.parent / "shared")) / "scans"
TOLERANCES = {"raw": 1e-4, "score": 1e-4, "label": 0}
TOLERANCES |= dict.fromkeys(["centre", "size", "yaw", "velocity"], 1e-3)

KITTI_SCANS = ["kitti_000001.bin", "kitti_000000.bin", "kitti_000008_fov.bin"]
NUSCENES_SCANS = ["nuscenes_10sweeps.bin", "nuscenes.pcd.bin"]
decode_centers = partial(steps.decode_centers, head_labels=networks.HEAD_LABELS)
MODELS = {
    "second_kitti": (networks.Second, steps.KITTI, steps.decode_anchors, KITTI_SCANS),
    "centerpoint_nuscenes": (networks.CenterPoint, steps.NUSCENES, decode_centers, NUSCENES_SCANS),
    "voxelnext_nuscenes": (networks.VoxelNeXt, steps.NUSCENES, decode_centers, NUSCENES_SCANS),
}


def read_scan(name):
    points = np.fromfile(SCANS / name, np.float32).reshape(-1, 4 if "kitti" in name else 5)
    if name.endswith(".pcd.bin"):
        points[:, 4] = 0  # The beam's number makes way for the time since the key frame.
    return points


def to_voxels(points, grid):
    coords, means = map(torch.from_numpy, steps.voxelize(points, grid))
    x, y, z = grid.shape.tolist()
    return sp.SparseConvTensor(means, coords, [z + 1, y, x], 1)


def with_raw_outputs(description, raw):
    """A copy of the description whose outputs are the head's tensors."""
    if "conv_cls" in raw:
        outputs = {"conv_cls": "logits", "conv_box": "deltas", "conv_dir_cls": "directions"}
        return description | {"outputs": outputs}
    # A block's labels end with it, so the branches are repeated at the top level.
    branches = {
        "name": [f"dense_head.heads_list.{name}" for name in raw],
        "channels": [tensor.shape[1] for tensor in raw.values()],
        "as": list(raw),
    }
    layers = [*description["layers"], {"op": "branch", "from": "shared", "each": branches}]
    return description | {"layers": layers, "outputs": {name: name for name in raw}}


def run_voxlace(folder, description, points):
    (folder / "model.json").write_text(json.dumps(description))
    points.tofile(folder / "scan.bin")
    command = [ROOT / "bazel-bin/cli/voxlace", "run", "model.json", "scan.bin"]
    options = ["--weights", "weights.safetensors", "-o", "out.safetensors"]
    subprocess.run(command + options, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return load_file(folder / "out.safetensors")


def raw_error(result, cells, raw):
    """The worst tensor's relative error in the Euclidean norm."""
    order, errors = np.lexsort(cells.T), []
    for name, expected in raw.items():
        coords = result[f"{name}.coords"][:, 1:]
        rows = np.lexsort(coords.T)
        np.testing.assert_array_equal(coords[rows], cells[order])
        difference = result[f"{name}.features"][rows] - expected[order]
        errors.append(np.linalg.norm(difference) / np.linalg.norm(expected))
    return np.max(errors)


def box_errors(result, expected):
    """The largest differences. Nearly equal scores may swap, so boxes are paired by distance."""
    names = [name for name in ("boxes", "scores", "labels", "velocities") if name in result]
    found = np.column_stack([result[name] for name in names])
    assert found.shape == expected.shape, f"{found.shape} against {expected.shape}"
    assert (np.diff(result["scores"]) <= 0).all(), "the scores do not descend"
    nearest = np.linalg.norm(expected[:, None, :3] - found[:, :3], axis=2).argmin(1)
    assert len(set(nearest)) == len(found) > 0, "the boxes do not pair up"
    worst = np.abs(found[nearest] - expected).max(0)
    errors = {
        "centre": worst[:3].max(),
        "size": np.abs(found[nearest, 3:6] / expected[:, 3:6] - 1).max(),  # Of an exponential.
        "yaw": worst[6],
        "score": worst[steps.SCORE],
        "label": worst[steps.LABEL],
    }
    return errors | ({"velocity": worst[-2:].max()} if "velocities" in result else {})


def check(model, folder):
    """Prints a line for each scan, and returns whether all are within the tolerances."""
    make, grid, decode, scans = MODELS[model]
    description = json.loads((ROOT / f"models/{model}.json").read_text())
    torch.manual_seed(0)
    net = make()
    networks.calibrate(net, to_voxels(read_scan(scans[0]), grid))
    save_file(net.state_dict(), folder / "weights.safetensors")
    passed = True
    for scan in scans:
        points = read_scan(scan)
        cells, raw = net(to_voxels(points, grid))
        cells, raw = cells.numpy(), {name: tensor.double().numpy() for name, tensor in raw.items()}
        tensors = run_voxlace(folder, with_raw_outputs(description, raw), points)
        expected = decode(cells, raw)
        errors = {"raw": raw_error(tensors, cells, raw)}
        errors |= box_errors(run_voxlace(folder, description, points), expected)
        within = all(error <= TOLERANCES[name] for name, error in errors.items())
        figures = ", ".join(f"{name} {error:.1e}" for name, error in errors.items())
        print("ok" if within else "FAILED", model, scan, f"{len(expected)} boxes:", figures)
        passed &= within
    return passed


def main():
    torch.set_num_threads(1)  # On more threads spconv's scatter has a data race.
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as folder:
        results = [check(model, Path(folder)) for model in sys.argv[1:] or MODELS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
