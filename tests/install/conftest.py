import json
import math
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from shell import ROOT, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installed twice, by a relative path, and then moved."""
    folder = tmp_path_factory.mktemp("tree")
    for _ in range(2):
        run(ROOT / "dev", "install", "first place", cwd=folder, env=os.environ)
    return (folder / "first place").rename(folder / "moved")


@pytest.fixture
def detector(tmp_path, monkeypatch):
    """Enters a folder with a detector that puts a car on each bright point, and three scans."""
    monkeypatch.chdir(tmp_path)
    parts = {"heatmap": (0, 1), "center": (1, 2), "height": (3, 1), "size": (4, 3)}
    parts["rotation"] = (7, 2)
    layers = [{"op": "collapse"}, {"op": "linear", "name": "head", "channels": 9, "bias": True}]
    layers[-1]["as"] = "head"
    for name, (first, count) in parts.items():
        layers.append(
            {"op": "slice", "from": "head", "first": first, "channels": count, "as": name}
        )
    layers.append({"op": "center_head", "score_threshold": 0.5, **{name: name for name in parts}})
    points = {"fields": ["x", "y", "z", "intensity"], "voxel_size": 1, "range": [0, 0, 0, 9, 9, 2]}
    model = {"format": "voxlace-model", "version": 1, "layout": "spconv2", "classes": ["car"]}
    Path("model.json").write_text(json.dumps({**model, "input": points, "layers": layers}))

    weight = np.zeros((9, 4), np.float32)
    weight[0, 3] = 4  # The logit is 4 intensity - 2.
    weight[3, 2] = 1  # The height is z.
    bias = np.float32([-2, 0.5, 0.5, 0, math.log(4), math.log(2), math.log(1.5), 1, 0])
    save_file({"head.weight": weight, "head.bias": bias}, "weights.safetensors")
    Path("a.bin").write_bytes(struct.pack("8f", 2.2, 5.7, 0.8, 1, 7, 7, 1, 0))
    Path("b.bin").write_bytes(struct.pack("4f", 1, 1, 1, 0))
    Path("c.bin").write_bytes(struct.pack("4f", 3.2, 5.7, 0.8, 0.75))
    return ["model.json", "weights.safetensors", "a.bin", "b.bin", "c.bin"]
