"""Reads the peers' answers, and compares with them."""

import json

import numpy as np
from safetensors import safe_open


def load(shared, name, framework="np"):
    """The tensors and the parameters of a golden file, such as "ops/exact_iou"."""
    with safe_open(shared / "golden" / f"{name}.safetensors", framework) as file:
        names, parameters = file.keys(), json.loads(file.metadata()["parameters"])
        return {key: file.get_tensor(key) for key in names}, parameters


def scan(shared, name, fields):
    return np.fromfile(shared / "scans" / f"{name}.bin", np.float32).reshape(-1, fields)


def order(coords):
    return np.lexsort(np.asarray(coords).T[::-1]).copy()


def error(ours, theirs):
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    assert ours.shape == theirs.shape
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def check_network(shared, name, coords, features):
    expected, _ = load(shared, f"networks/{name}")
    rows = order(coords)
    np.testing.assert_array_equal(coords[rows], expected["out_coords"])
    assert error(features[rows][::16], expected["out_feats_every_16th_row"]) < 1e-4
