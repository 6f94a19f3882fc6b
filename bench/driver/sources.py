"""The programs that take the figures. Each has `names`, and measures some of them on request."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from .targets import Results

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("VLX_SHARED_DIR") or ROOT.parent / "shared").resolve()
HAVE_SHARED = (SHARED / "golden").is_dir()


class Source(Protocol):
    names: list[str]

    def measure(self, names: list[str], seconds: float) -> Results: ...


class ProgramError(Exception):
    pass


def output_of(*command: str | Path, environment: Mapping[str, str] | None = None) -> str:
    settings = {
        "OMP_NUM_THREADS": "2",  # As the targets are stated.
        **os.environ,
        "VLX_SHARED_DIR": str(SHARED),
        **(environment or {}),
    }
    # These would hold PyTorch's matrix products to older kernels.
    settings.pop("OPENBLAS_CORETYPE", None)
    settings.pop("OPENBLAS_L2_SIZE", None)
    ended = subprocess.run(
        command, cwd=ROOT, env=settings, capture_output=True, text=True, check=False
    )
    if ended.returncode:
        last_words = "\n".join(ended.stderr.splitlines()[-10:])
        raise ProgramError(f"{command[0]} ended with status {ended.returncode}:\n{last_words}")
    return ended.stdout


class Program:
    """A C benchmark under bench/."""

    SUFFIX = "/iterations:1/manual_time"

    def __init__(self, name: str) -> None:
        self.path = (ROOT / "bazel-bin/bench" / name / name).resolve()
        listed = output_of(self.path, "--benchmark_list_tests").split()
        self.names = [name.removesuffix(self.SUFFIX) for name in listed]

    def measure(self, names: list[str], seconds: float) -> Results:
        report = output_of(
            self.path,
            f"--benchmark_filter=^({'|'.join(names)}){self.SUFFIX}",
            f"--benchmark_min_time={seconds}",
            "--benchmark_format=json",
        )
        results: Results = {}
        for entry in json.loads(report)["benchmarks"]:
            counters = {key: value for key, value in entry.items() if isinstance(value, float)}
            error = entry.get("error_message")
            results[entry["name"].removesuffix(self.SUFFIX)] = (
                {"error": error} if error else counters
            )
        return results


class Script:
    """A module of this package, on the protocol of worker.py."""

    def __init__(
        self,
        module: str,
        python: str = sys.executable,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.command = (python, "-m", f"{__package__}.{module}")
        self.environment = environment
        self.names = self._ask().split() if HAVE_SHARED else []

    def _ask(self, *arguments: str) -> str:
        output = output_of(*self.command, *arguments, environment=self.environment)
        return output.splitlines()[-1]

    def measure(self, names: list[str], seconds: float) -> Results:
        results: Results = json.loads(self._ask(str(seconds), *names))
        return results


def peers(python: str) -> Script:
    folders = [str(ROOT / "bench/gpu"), *filter(None, [os.environ.get("PYTHONPATH")])]
    keep_pages = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
    return Script("peers", python, {"PYTHONPATH": os.pathsep.join(folders), **keep_pages})


class Modules:
    """Networks in PyTorch on one interface, timed by bench/python/modules.py."""

    def __init__(self, prefix: str, engine: str, interface: str, python: str) -> None:
        work = {
            "minkunet34c/scannet": "minkunet34c_scannet",
            "minkunet34c/kitti": "minkunet34c_kitti",
            "layer_100/with_map": "layer_100_voxels",
            "layer_100/map_cached": "layer_100_voxels_map_cached",
        }
        if interface == "minkowski":
            work["train/minkunet34c/scannet"] = "minkunet34c_training"
        else:
            work["second_backbone/kitti"] = "second_backbone"
        self.work = {f"{prefix}/{interface}/{name}": theirs for name, theirs in work.items()}
        self.names = list(self.work) if HAVE_SHARED else []
        self.interface = interface
        self.command = (python, "bench/python/modules.py", f"--engine={engine}")

    def measure(self, names: list[str], seconds: float) -> Results:
        options = [f"--interface={self.interface}", f"--seconds={seconds}"]
        output = output_of(*self.command, *options, *(self.work[name] for name in names))
        times = json.loads(output.splitlines()[-1])["best_ms"][self.interface]
        return {name: {"best_ms": times[self.work[name]]} for name in names}
