"""Times the peers that this interpreter has. spconv's maps, layers and networks are bench/gpu's."""

import contextlib
import importlib
import importlib.util
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import workloads
from peer import Peer

from .worker import MODELS, Timed, load_grid, load_points, point_cells, proposals, serve, shared

Catalogue = dict[str, Callable[[], Timed]]


def spconv_job(job: workloads.Job, wanted: str) -> Timed:
    peer = Peer("spconv", "f32", torch.device("cpu"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("shared").symlink_to(shared())
        Path("models").symlink_to(MODELS)
        workloads.prepare(job.scan, None)
        return next(Timed(run) for name, run in getattr(peer, job.kind)(job) if name == wanted)


def spconv_voxelize(scan: str) -> Timed:
    points, grid = torch.from_numpy(load_points(scan)), load_grid(scan)
    voxelizer = importlib.import_module("spconv.pytorch.utils").PointToVoxel(
        grid.voxel_size, grid.range, points.shape[1], grid.max_voxels, grid.max_points
    )
    return Timed(partial(voxelizer, points))


def spconv_detector() -> Timed:
    """Up to its boxes, without their NMS."""
    sys.path.append(str(shared() / "peers"))
    nets, sp, ops, files = map(
        importlib.import_module, ["nets", "spconv.pytorch", "mmcv.ops", "safetensors.torch"]
    )
    detect = nets.second_lite(sp, ops, files.load_file(shared() / "models/second_lite.safetensors"))
    return Timed(partial(detect, load_points("kitti_fov")))


def spconv_work() -> Catalogue:
    maps = {
        "insert_and_kernel_map_3": "map_k3",
        "insert_and_kernel_map_5": "map_k5",
        "insert_and_spconv_k3_s2_p1": "map_k3_s2",
    }
    work: Catalogue = {"second_lite/kitti_fov": spconv_detector}
    for scan in ("kitti", "scannet", "nuscenes"):
        for name, theirs in maps.items():
            work[f"{name}/{scan}"] = partial(spconv_job, workloads.Job("maps", scan), theirs)
        for width in (16, 32, 64, 128, 256):
            job = workloads.Job("layers", scan)
            work[f"conv_3/channels:{width}/{scan}"] = partial(spconv_job, job, f"conv_{width}")
        for model in ("second_backbone", "centerpoint_backbone", "minkunet34c"):
            job = workloads.Job("network", scan, model)
            work[f"{model}/{scan}"] = partial(spconv_job, job, model)
        work[f"hard_voxelize/{scan}"] = partial(spconv_voxelize, scan)
    return work


def mmcv_voxelize(scan: str, hard: bool) -> Timed:
    size, bounds, max_points, max_voxels = load_grid(scan)
    ops = importlib.import_module("mmcv.ops")
    layer = ops.Voxelization(size, bounds, max_points if hard else -1, max_voxels).eval()
    return Timed(partial(layer, torch.from_numpy(load_points(scan))))


def mmcv_call(function: str, *arguments: object) -> Timed:
    return Timed(partial(getattr(importlib.import_module("mmcv.ops"), function), *arguments))


def mmcv_work() -> Catalogue:
    boxes, scores = map(torch.from_numpy, proposals())
    rotated = boxes[:, [0, 1, 3, 4, 6]].contiguous()
    flat = torch.cat([boxes[:, :2] + side * boxes[:, 3:5] for side in (-0.5, 0.5)], 1)
    work: Catalogue = {
        "rotated_iou/1024x1024": partial(
            mmcv_call, "box_iou_rotated", rotated[:1024], rotated[1024:2048]
        ),
        "nms/rotated_at_01/4096": partial(mmcv_call, "nms_rotated", rotated, scores, 0.01),
        "nms/rotated_at_70/4096": partial(mmcv_call, "nms_rotated", rotated, scores, 0.7),
        "nms/2d/4096": partial(mmcv_call, "nms", flat, scores, 0.5),
        "nms/soft_linear/4096": partial(mmcv_call, "soft_nms", flat, scores, 0.3),
    }
    for scan in ("kitti", "nuscenes"):
        work[f"hard_voxelize/{scan}"] = partial(mmcv_voxelize, scan, True)
        work[f"dynamic_voxelize/{scan}"] = partial(mmcv_voxelize, scan, False)
    return work


class Minkowski:
    """Its manager caches what it makes, so each run has a new one."""

    def __init__(self, scan: str) -> None:
        self.me = importlib.import_module("MinkowskiEngine")
        cells = point_cells(scan)
        first_rows = np.sort(np.unique(cells, axis=0, return_index=True)[1])
        self.all_cells, self.cells = torch.from_numpy(cells), torch.from_numpy(cells[first_rows])
        self.manager: Any = None
        self.key: object = None

    def renew(self) -> None:
        kind = self.me.CoordinateMapType.CPU
        self.manager = self.me.CoordinateManager(D=3, coordinate_map_type=kind)

    def insert(self, cells: torch.Tensor) -> object:
        self.key = self.manager.insert_and_map(cells, [1, 1, 1], "")[0]
        return self.key

    def insert_and_map(self) -> Timed:
        return Timed(partial(self.insert, self.all_cells), self.renew)

    def stride(self) -> Timed:
        def fill() -> None:
            self.renew()
            self.insert(self.cells)

        return Timed(lambda: self.manager.stride(self.key, [2, 2, 2]), fill)

    def kernel_map(self, size: int) -> Timed:
        def run() -> object:
            key = self.insert(self.cells)
            return self.manager.kernel_map(key, key, kernel_size=size)

        return Timed(run, self.renew)

    def convolution(self, width: int) -> Timed:
        x = self.me.SparseTensor(torch.randn(len(self.cells), width), self.cells)
        return Timed(partial(self.me.MinkowskiConvolution(width, width, 3, dimension=3), x))


def minkowski_work() -> Catalogue:
    def on(scan: str, method: Callable[..., Timed], *arguments: int) -> Callable[[], Timed]:
        return lambda: method(Minkowski(scan), *arguments)

    work: Catalogue = {}
    for scan in ("kitti", "scannet"):
        work[f"insert_and_map/{scan}"] = on(scan, Minkowski.insert_and_map)
        work[f"stride_2/{scan}"] = on(scan, Minkowski.stride)
        for size in (3, 5):
            work[f"insert_and_kernel_map_{size}/{scan}"] = on(scan, Minkowski.kernel_map, size)
        for width in (16, 32, 64, 128, 256):
            work[f"conv_3/channels:{width}/{scan}"] = on(scan, Minkowski.convolution, width)
    return work


def main() -> None:
    sys.dont_write_bytecode = True  # Among the shared files.
    torch.set_grad_enabled(False)
    work: Catalogue = {}
    for peer, package, catalogue in [
        ("spconv", "spconv", spconv_work),
        ("mmcv", "mmcv", mmcv_work),
        ("minkowski", "MinkowskiEngine", minkowski_work),
    ]:
        if importlib.util.find_spec(package):
            work |= {f"peer/{peer}/{name}": make for name, make in catalogue().items()}
    serve(work)


if __name__ == "__main__":
    main()
