"""Times spconv or spconv-triton, or else the card's peaks through PyTorch, as measure.cc does."""

import argparse
import functools
import importlib
import json
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peer_networks import Networks
from torch import nn
from workloads import ALIGNMENT, PRECISIONS, Job

TYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

# A name, and a function that does the work once and returns its rows.
Work = tuple[str, Callable[[], Any]]


def best_ms(work: Callable[[], Any], device: torch.device, repeat: int) -> float:
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    times = []
    for _ in range(repeat):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def emit(**row: object) -> None:
    print(json.dumps(row), flush=True)


def measure_peaks(device: torch.device, repeat: int) -> None:
    side = 8192 if device.type == "cuda" else 128
    for precision in PRECISIONS:
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        matrix = torch.randn(side, side, device=device, dtype=TYPES[precision])
        ms = best_ms(functools.partial(torch.mm, matrix, matrix), device, repeat)
        emit(work="peak", engine="torch.mm", precision=precision, ms=ms, gflop=2e-9 * side**3)
    values = torch.randn(side, 4 * side, device=device)
    ms = best_ms(functools.partial(torch.empty_like(values).copy_, values), device, repeat)
    emit(work="copy", engine="torch", precision="f32", ms=ms, gigabytes=2e-9 * values.nbytes)


def shorten_tuning() -> None:
    """By default Triton times each candidate tile for 125 ms: minutes for one network."""
    testing: Any = importlib.import_module("triton.testing")
    testing.do_bench = functools.partial(testing.do_bench, warmup=2, rep=10)


class Peer:
    def __init__(self, package: str, precision: str, device: torch.device) -> None:
        self.sp = importlib.import_module(f"{package}.pytorch")
        self.utils = importlib.import_module(f"{package}.pytorch.utils")
        constants: Any = importlib.import_module(f"{package}.constants")
        constants.SPCONV_ALLOW_TF32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        self.dtype = TYPES[precision]
        self.device = device

    def place(self, layer: nn.Module) -> nn.Module:
        # On a CPU, spconv adds a bias only while training.
        return layer.to(self.device, self.dtype).train(self.device.type == "cpu")

    def read_cells(self, job: Job) -> tuple[torch.Tensor, list[int]]:
        rows = np.fromfile(f"inputs/{job.scan}.cells", np.int32).reshape(-1, 4)
        return torch.from_numpy(rows[1:]).to(self.device), rows[0, 1:].tolist()

    def maps(self, job: Job) -> Iterator[Work]:
        """Each of the peer's two kinds of map that applies. The faster will count."""
        cells, shape = self.read_cells(job)
        ops, algorithms = self.sp.ops, self.sp.ConvAlgo

        def build(
            make: Callable[..., Any], algorithm: object, size: int, stride: int
        ) -> torch.Tensor:
            region = [[value] * 3 for value in (size, stride, size // 2, 1, 0)]
            return make(cells, 1, shape, algorithm, *region, subm=stride == 1)[0]

        for name, size, stride in (("map_k3", 3, 1), ("map_k5", 5, 1), ("map_k3_s2", 3, 2)):
            kinds = [(ops.get_indice_pairs, algorithms.Native)]
            if self.device.type == "cuda" and size == 3:
                masked = functools.partial(ops.get_indice_pairs_implicit_gemm, is_train=stride > 1)
                kinds.append((masked, algorithms.MaskImplicitGemm))
            for make, algorithm in kinds:
                yield name, functools.partial(build, make, algorithm, size, stride)

    def layers(self, job: Job) -> Iterator[Work]:
        cells, shape = self.read_cells(job)
        for width in (16, 32, 64, 128, 256):
            conv = self.place(self.sp.SubMConv3d(width, width, 3, bias=False, indice_key="kept"))
            features = torch.randn(len(cells), width, device=self.device, dtype=self.dtype)
            mapped = conv(self.sp.SparseConvTensor(features, cells, shape, 1))
            yield f"conv_{width}", functools.partial(lambda f, x: f(x).features, conv, mapped)

    def network(self, job: Job) -> Iterator[Work]:
        scan = np.fromfile(f"inputs/{job.scan}.bin", np.float32).reshape(-1, job.fields)
        grid = json.loads(Path(f"models/{job.model}.json").read_text())["input"]
        if "range" not in grid:
            grid = fit_grid(scan[:, :3], grid["voxel_size"])
        voxelize = self.utils.PointToVoxel(
            grid["voxel_size"],
            grid["range"],
            job.fields,
            grid["max_voxels"],
            grid["max_points"],
            self.device,
        )
        points = torch.from_numpy(scan).to(self.device)
        network = Networks(self.sp, self.place).make(job.model, job.fields)

        def run() -> torch.Tensor:
            voxels, cells, counts = voxelize(points)
            means = (voxels.sum(1) / counts[:, None]).to(self.dtype)
            cells = nn.functional.pad(cells, (1, 0))
            return network(
                self.sp.SparseConvTensor(means, cells, grid["spatial_shape"], 1)
            ).features

        yield job.model, run


def fit_grid(positions: np.ndarray, size: float) -> dict[str, Any]:
    """Stands for unbounded cells. Finding the bounds is not counted in the peer's time."""
    block = ALIGNMENT * size
    low, high = np.floor(positions.min(0) / block), np.floor(positions.max(0) / block) + 1
    return {
        "voxel_size": [size] * 3,
        "range": [block * float(side) for side in (*low, *high)],
        "max_voxels": len(positions),
        "max_points": 1,
        "spatial_shape": [ALIGNMENT * int(blocks) for blocks in (high - low)[::-1]],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=["spconv", "spconv_triton", "torch"])
    parser.add_argument("jobs", nargs="*", type=lambda text: Job(*text.split(":")))
    parser.add_argument("--precision", choices=PRECISIONS, default="f32")
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--repeat", type=int, default=1)
    given = parser.parse_args()
    torch.set_grad_enabled(False)
    if given.package == "torch":
        measure_peaks(given.device, given.repeat)
        return 0
    if given.package == "spconv_triton":
        shorten_tuning()

    peer = Peer(given.package, given.precision, given.device)
    status = 0
    for job in given.jobs:
        try:
            for name, work in getattr(peer, job.kind)(job):
                emit(
                    work=f"{name}/{job.scan}",
                    engine=given.package,
                    precision=given.precision,
                    rows=len(work()),
                    ms=best_ms(work, given.device, given.repeat),
                )
        except Exception:  # One job that a peer cannot do must not cost the others.
            traceback.print_exc()
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
