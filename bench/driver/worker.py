"""What the scripts that time Python calls share.

Without arguments a script prints its names. With SECONDS NAME..., it prints their times as JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SCANS = {
    "kitti": ("kitti_000001.bin", 4),
    "kitti_fov": ("kitti_000008_fov.bin", 4),
    "nuscenes": ("nuscenes_10sweeps.bin", 5),
    "scannet": ("scannet.bin", 6),
}
GRID_MODELS = {"kitti": "second_backbone", "nuscenes": "centerpoint_backbone"}
MODELS = Path(__file__).resolve().parents[2] / "models"


class Timed(NamedTuple):
    run: Callable[[], object]
    prepare: Callable[[], object] = lambda: None  # Before each run, and not timed.


class Grid(NamedTuple):
    voxel_size: list[float]
    range: list[float]
    max_points: int
    max_voxels: int


def shared() -> Path:
    return Path(os.environ["VLX_SHARED_DIR"])


def load_points(scan: str) -> NDArray[np.float32]:
    name, fields = SCANS[scan]
    return np.fromfile(shared() / "scans" / name, np.float32).reshape(-1, fields)


def load_grid(scan: str) -> Grid:
    given = json.loads((MODELS / f"{GRID_MODELS[scan]}.json").read_text())["input"]
    return Grid(*(given[field] for field in Grid._fields))


def point_cells(scan: str) -> NDArray[np.int32]:
    """Each point's cell of 5 cm, after a batch index."""
    cells = np.floor(load_points(scan)[:, :3] / np.float32(0.05)).astype(np.int32)
    return np.pad(cells, ((0, 0), (1, 0)))


def proposals() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Boxes (x, y, z, dx, dy, dz, yaw) and scores, distributed as in bench/boxes."""
    random, count = np.random.default_rng(0), 4096
    boxes = np.zeros((count, 7), np.float32)
    boxes[:, :2] = random.choice(random.uniform(0, 70, (80, 2)), count)
    boxes[:, :2] += random.normal(0, 0.5, (count, 2))
    boxes[:, 3:6] = random.normal(1, 0.1, (count, 3)) * [3.9, 1.6, 1.5]
    boxes[:, 6] = random.uniform(0, 6.28, count)
    return boxes, random.random(count, np.float32)


def best_ms(timed: Timed, seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        timed.prepare()
        start = time.perf_counter()
        timed.run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def serve(work: Mapping[str, Callable[[], Timed]]) -> None:
    if len(sys.argv) == 1:
        print(*work)
        return
    seconds, *names = sys.argv[1:]
    print(json.dumps({name: {"best_ms": best_ms(work[name](), float(seconds))} for name in names}))
