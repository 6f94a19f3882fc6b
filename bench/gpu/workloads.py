"""What the benchmark times, and the input files that the library and its peers both read."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

PRECISIONS = ["f32", "tf32", "f16", "bf16"]
VOXEL_SIZE = 0.05
ALIGNMENT = 16  # Of a grid's corner, so that four strides of 2 see the same blocks as without it.

# The street is ray-cast, and stands in where the shared data is missing.
SCANS = {
    "kitti": ("shared/scans/kitti_000001.bin", 4),
    "nuscenes": ("shared/scans/nuscenes_10sweeps.bin", 5),
    "scannet": ("shared/scans/scannet.bin", 6),
    "street": ("street.bin", 4),
}


class Job(NamedTuple):
    kind: str  # "maps", "layers" or "network".
    scan: str
    model: str = ""

    @property
    def fields(self) -> int:
        return SCANS[self.scan][1]

    def __str__(self) -> str:
        return ":".join(self)


def list_jobs() -> list[Job]:
    """Those with a target come first, in case time runs out."""
    lidar = "kitti" if Path(SCANS["kitti"][0]).exists() else "street"
    jobs = [
        Job("maps", lidar),
        Job("maps", "scannet"),
        Job("network", lidar, "second_backbone"),
        Job("network", "nuscenes", "centerpoint_backbone"),
        Job("network", "scannet", "minkunet34c"),
        Job("network", lidar, "minkunet34c"),
        Job("layers", lidar),
    ]
    return [job for job in jobs if Path(SCANS[job.scan][0]).exists()]


def prepare(scan: str, most_points: int | None) -> None:
    """Writes inputs/SCAN.bin, and inputs/SCAN.cells: a spatial shape, then the distinct cells."""
    path, fields = SCANS[scan]
    points = np.fromfile(path, np.float32).reshape(-1, fields)
    if most_points:
        nearest = np.hypot(points[:, 0] - 5, points[:, 1] - 2).argsort()
        points = points[np.sort(nearest[:most_points])]
    cells = np.floor(points[:, :3] / np.float32(VOXEL_SIZE)).astype(np.int32)
    cells = cells[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
    cells -= cells.min(0) // ALIGNMENT * ALIGNMENT
    shape = (cells.max(0) // ALIGNMENT + 1) * ALIGNMENT
    Path("inputs").mkdir(exist_ok=True)
    points.tofile(f"inputs/{scan}.bin")
    np.pad(np.vstack([shape, cells]), ((0, 0), (1, 0))).tofile(f"inputs/{scan}.cells")
