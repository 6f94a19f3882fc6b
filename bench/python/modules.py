"""Times networks written in PyTorch on one engine, and prints JSON.

    ./dev python bench/python/modules.py [--engine voxlace|minkowski|spconv] [WORK...]

The networks and scans come from ../shared. A network's time runs from its voxels to its output,
maps included. A peer must be installed, and is timed on the work that its interface can express.
"""

import argparse
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

ENGINES = {
    "voxlace": {"minkowski": "voxlace.minkowski", "spconv": "voxlace.spconv"},
    "minkowski": {"minkowski": "MinkowskiEngine"},
    "spconv": {"spconv": "spconv.pytorch"},
}
SCANS = {"scannet": ("scannet.bin", 6), "kitti": ("kitti_000001.bin", 4)}

Run = Callable[[], object]


class Work:
    """Each public method prepares one piece of work for an interface, or returns None."""

    def __init__(self, shared: Path, interface: str, engine: ModuleType) -> None:
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(shared / "peers"))
        self._nets = importlib.import_module("nets")
        self._shared, self._minkowski, self._engine = shared, interface == "minkowski", engine

    def _points(self, scan: str) -> np.typing.NDArray[np.float32]:
        name, fields = SCANS[scan]
        return np.fromfile(self._shared / "scans" / name, np.float32).reshape(-1, fields)

    def _input(self, coords: torch.Tensor, features: torch.Tensor) -> Run:
        if self._minkowski:
            return lambda: self._engine.SparseTensor(features, coords)
        coords = coords.clone()
        coords[:, 1:] -= coords[:, 1:].amin(0) // 16 * 16
        shape = ((coords[:, 1:].amax(0) // 16 + 1) * 16).tolist()
        return lambda: self._engine.SparseConvTensor(features, coords, shape, 1)

    def _unet(self, scan: str) -> tuple[torch.nn.Module, Run]:
        coords, features = self._nets.quantize(self._points(scan), 0.05)
        make = self._nets.minkunet if self._minkowski else self._nets.minkunet_spconv
        net = make(self._engine, features.shape[1], 20, **self._nets.UNET34C)
        return net, self._input(coords, features)

    def _unet_forward(self, scan: str) -> Run:
        net, x = self._unet(scan)
        net.eval()
        return lambda: features_of(net(x()))

    def minkunet34c_scannet(self) -> Run | None:
        return self._unet_forward("scannet")

    def minkunet34c_kitti(self) -> Run | None:
        return self._unet_forward("kitti")

    def minkunet34c_training(self) -> Run | None:
        if not self._minkowski:
            return None
        net, x = self._unet("scannet")

        def run() -> None:
            net.zero_grad()
            with torch.enable_grad():
                net(x()).F.sum().backward()

        return run

    def second_backbone(self) -> Run | None:
        if self._minkowski:
            return None
        grid, points = self._nets.KITTI, self._points("kitti")
        name = self._engine.__name__
        voxelizer = importlib.import_module(f"{name}.utils").PointToVoxel(
            grid["size"], grid["range"], 4, grid["max_voxels"], grid["max_points"]
        )
        voxels, cells, counts = voxelizer(torch.from_numpy(points))
        features, coords = voxels.sum(1) / counts[:, None], torch.nn.functional.pad(cells, (1, 0))
        net = self._nets.inference(self._nets.second_backbone(self._engine, 4))
        make = self._engine.SparseConvTensor
        return lambda: features_of(net(make(features, coords, grid["shape"], 1)))

    def _small_layer(self) -> tuple[torch.nn.Module, Run]:
        coords = self._nets.quantize(self._points("scannet"), 0.05)[0]
        nearest = (coords - coords[0]).abs().sum(1).argsort(stable=True)[:100]
        if self._minkowski:
            layer = self._engine.MinkowskiConvolution(32, 32, 3, dimension=3)
        else:
            layer = self._engine.SubMConv3d(32, 32, 3, bias=False, indice_key="cached")
        return layer.eval(), self._input(coords[nearest], torch.randn(100, 32))

    def layer_100_voxels(self) -> Run | None:
        layer, x = self._small_layer()
        return lambda: features_of(layer(x()))

    def layer_100_voxels_map_cached(self) -> Run | None:
        layer, x = self._small_layer()
        mapped = layer(x())
        return lambda: features_of(layer(mapped))


def features_of(result: object) -> object:
    return getattr(result, "features", result)


def best_ms(run: Run, clock: Callable[[], float], seconds: float) -> float:
    """The best of at least three runs, and of as many more as fit in `seconds`."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = clock()
        run()
        times.append(clock() - start)
    return round(min(times) * 1e3, 4)


def main() -> None:
    known = [name for name in vars(Work) if not name.startswith("_")]
    shared = os.environ.get("VLX_SHARED_DIR", Path(__file__).resolve().parents[3] / "shared")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", nargs="*", help=f"default: {' '.join(known)}")
    parser.add_argument("--engine", choices=ENGINES, default="voxlace")
    parser.add_argument("--interface", choices=["minkowski", "spconv"], help="default: all it has")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=2, help="to spend on each piece of work")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the time that passes")
    parser.add_argument("--shared", type=Path, default=shared)
    options = parser.parse_args()
    if unknown := set(options.work) - set(known):
        parser.error(f"there is no work named {', '.join(sorted(unknown))}")

    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    clock = time.process_time if options.cpu_time else time.perf_counter
    report: dict[str, Any] = {"engine": options.engine, "threads": options.threads}
    report |= {"clock": clock.__name__, "best_ms": {}}
    for interface, module in ENGINES[options.engine].items():
        if options.interface not in (None, interface):
            continue
        work = Work(options.shared, interface, importlib.import_module(module))
        times = report["best_ms"][interface] = {}
        for name in options.work or known:
            torch.manual_seed(0)
            if run := getattr(work, name)():
                times[name] = best_ms(run, clock, options.seconds)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
