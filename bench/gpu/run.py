#!/usr/bin/env python3
"""Tests and times voxlace on this machine's GPU, in under eight minutes.

Writes summary.txt, results.json and the logs to $OUT, or else to ./results. The exit status is 0 if
each of the library's parts ran to its end and passed. A missed target or a peer does not change it.
"""

import argparse
import filecmp
import importlib.util
import json
import os
import re
import shutil
import site
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import report
import workloads
from processes import Ended, Process

HERE = Path(__file__).resolve().parent
EMULATED = (HERE / "emulated").exists()

# In seconds. A part may also use what those before it have left.
BUDGETS = {
    "instructions": 15,
    "command": 15,
    "conformance": 115,
    "sanitizer": 60,
    "benchmark": 80,
    "peers": 165,
}
SHARDS = 2 if EMULATED else 4
REPEAT = str(1 if EMULATED else 30)
# Between them these launch the kernels of maps, voxels, layers, planes, heads and boxes.
SANITIZED = "HardCase.*:*Golden*:*Layer.*:GpuRows.*:*ExactSums*:DetectorSameAsCpu.*"


def library_path() -> str:
    """The carried libraries, the caller's, and then the toolkit's or PyTorch's cuBLAS."""
    folders = [str(Path("lib").resolve()), os.environ.get("LD_LIBRARY_PATH", "")]
    if nvcc := shutil.which("nvcc"):
        folders.append(str(Path(nvcc).resolve().parents[1] / "lib64"))
    for packages in site.getsitepackages():
        folders += [
            str(found.parent) for found in Path(packages).glob("nvidia/*/lib/libcublas.so*")
        ]
    return ":".join(filter(None, folders))


def outcome(runs: list[Ended]) -> str:
    if any(run.status or "[  FAILED  ]" in run.output for run in runs):
        return "FAILED"
    return "OUT OF TIME" if any(run.status is None for run in runs) else "passed"


def outcome_of_cases(runs: list[Ended]) -> str:
    text = "".join(run.output for run in runs)
    passed, skipped, failed = (
        len(re.findall(rf"^\[ *{word} *\] \S+\.\S+.* ms\)$", text, re.MULTILINE))
        for word in ("OK", "SKIPPED", "FAILED")
    )
    verdict = outcome(runs) if passed else "FAILED"
    return f"{verdict}: {passed} cases passed, {failed} failed, {skipped} skipped"


class Session:
    """Each part is a method that takes a deadline and returns its outcome."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.started: list[Process] = []
        self.warming: list[Process] = []
        self.rows: list[report.Row] = []
        self.jobs = workloads.list_jobs()
        for scan in {job.scan for job in self.jobs}:
            workloads.prepare(scan, 100 if EMULATED else None)
        self.packages = [name for name in report.PEERS if importlib.util.find_spec(name)]
        self.triton_cache = Path(tempfile.gettempdir()) / f"voxlace-triton-{os.getuid()}"

    def start(self, log: str, command: list[str], environment: dict[str, str]) -> Process:
        self.started.append(Process(command, environment, self.out / f"{log}.log"))
        return self.started[-1]

    def start_ours(self, log: str, *command: str, **environment: str) -> Process:
        defaults = {
            "LD_LIBRARY_PATH": library_path(),
            "OMP_WAIT_POLICY": "passive",
            "TEST_TMPDIR": tempfile.mkdtemp(dir=Path.cwd()) + "/",
            "VLX_EMULATED": str(int(EMULATED)),
            "VLX_SHARED_DIR": "shared",
        }
        return self.start(log, list(command), defaults | environment)

    def start_peer(self, package: str, precision: str, jobs: list[workloads.Job]) -> Process:
        command = [sys.executable, str(HERE / "peer.py"), package, *map(str, jobs)]
        command += ["--precision", precision, "--device", "cpu" if EMULATED else "cuda"]
        environment = {"PYTHONPATH": ":".join(sys.path), "TRITON_CACHE_DIR": str(self.triton_cache)}
        return self.start("peers", [*command, "--repeat", REPEAT], environment)

    def collect(self, process: Process, deadline: float) -> Ended:
        run = process.finish(deadline)
        self.rows += map(json.loads, re.findall(r'^\{"work": .*\}$', run.output, re.MULTILINE))
        return run

    def start_warming(self) -> None:
        """Triton compiles for minutes, so it does that beside the tests."""
        if "spconv_triton" not in self.packages:
            return
        jobs = [job for job in self.jobs if job.kind != "maps"]
        self.warming = [
            self.start_peer("spconv_triton", precision, order)
            for precision in workloads.PRECISIONS
            for order in (jobs, jobs[::-1])
        ]

    def stop_warming(self) -> None:
        """Keeps the compiled kernels, but no choice among them that was made on a busy GPU."""
        for process in self.warming:
            process.finish(0)
        if self.warming:
            for choice in self.triton_cache.rglob("*.autotune.json"):
                choice.unlink()
        self.warming = []

    def instructions(self, deadline: float) -> str:
        return outcome_of_cases([self.start_ours("tests", "bin/device_test").finish(deadline)])

    def command(self, deadline: float) -> str:
        """The command line writes the same file on either device."""
        scan = f"inputs/{self.jobs[0].scan}.bin"
        run = ["bin/voxlace", "run", "models/second_backbone.json", scan, "--random-weights"]
        runs = [
            self.start_ours("tests", *run, "--device", device, "-o", f"{device}.safetensors")
            for device in ("cpu", "cuda")
        ]
        result = outcome([process.finish(deadline) for process in runs])
        differ = result == "passed" and not filecmp.cmp(
            "cpu.safetensors", "cuda.safetensors", False
        )
        return "FAILED: the GPU's result is not the CPU's" if differ else result

    def conformance(self, deadline: float) -> str:
        shards = [
            self.start_ours(
                "tests", "bin/gpu_test", GTEST_TOTAL_SHARDS=str(SHARDS), GTEST_SHARD_INDEX=str(i)
            )
            for i in range(SHARDS)
        ]
        return outcome_of_cases([shard.finish(deadline) for shard in shards])

    def sanitizer(self, deadline: float) -> str:
        if EMULATED:
            return "not run: the emulation has no kernels for compute-sanitizer to watch"
        if not shutil.which("compute-sanitizer"):
            return "FAILED: compute-sanitizer is not on the PATH"
        # Some cases make the runtime refuse a call. VLX_EMULATED makes them all small.
        flags = ["--error-exitcode", "1", "--report-api-errors", "no"]
        cases = ["bin/gpu_test", f"--gtest_filter={SANITIZED}"]
        tools = [
            self.start_ours(
                "sanitizer", "compute-sanitizer", "--tool", tool, *flags, *cases, VLX_EMULATED="1"
            )
            for tool in ("memcheck", "racecheck")
        ]
        runs = [tool.finish(deadline) for tool in tools]
        if all("Device not supported" in run.output for run in runs):
            return "FAILED: compute-sanitizer does not support this machine"
        # A tool that was stopped has no status to tell of what it had found.
        found = re.compile(r"^=+ (Invalid|Error|Misaligned|Out-of-range)", re.MULTILINE)
        return outcome_of_cases([Ended(1, r.output) if found.search(r.output) else r for r in runs])

    def benchmark(self, deadline: float) -> str:
        self.stop_warming()
        jobs = [["peaks"]] + [
            [job.kind, job.scan, *([str(job.fields), job.model] if job.model else [])]
            for job in self.jobs
        ]
        runs = [
            self.collect(self.start_ours("benchmark", "bin/measure", REPEAT, *job), deadline)
            for job in jobs
        ]
        return outcome(runs)

    def peers(self, deadline: float) -> str:
        self.stop_warming()
        turns = [("torch", "f32")]
        turns += [(name, precision) for precision in workloads.PRECISIONS for name in self.packages]
        turns = [turn for turn in turns if turn != ("spconv", "bf16")]  # It has no such type.
        notes = [f"{name} is not installed" for name in report.PEERS if name not in self.packages]
        for index, (package, precision) in enumerate(turns):
            share = (deadline - time.monotonic()) / (len(turns) - index)
            jobs = [job for job in self.jobs if job.kind != "maps" or precision == "f32"]
            run = self.collect(self.start_peer(package, precision, jobs), time.monotonic() + share)
            if run.status != 0:
                notes.append(f"{package} in {precision} {outcome([run]).lower()}")
        return "; ".join(notes) or "measured"

    def describe_machine(self) -> str:
        if EMULATED:
            return "The emulation, on cropped scans, and peers on the CPU: no time means anything."
        if not shutil.which("nvidia-smi"):
            return "An unknown GPU: nvidia-smi is not on the PATH."
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        return self.start("tests", query, {}).finish(time.monotonic() + 5).output.strip()


def run_parts(session: Session, parts: list[str], start: float, scale: float) -> bool:
    lines: list[str] = []

    def say(*more: str) -> None:
        lines.extend(more)
        print(*more, sep="\n", flush=True)
        (session.out / "summary.txt").write_text("\n".join(lines) + "\n")
        (session.out / "results.json").write_text(json.dumps(session.rows, indent=1))

    say(session.describe_machine())
    if "peers" in parts and parts[0] not in ("benchmark", "peers"):
        session.start_warming()
    sound, deadline = True, start
    for part in parts:
        began = time.monotonic()
        deadline += BUDGETS[part] * scale
        result = getattr(session, part)(deadline)
        sound &= not result.startswith(("FAILED", "OUT OF TIME"))
        say(f"{part:<13}{time.monotonic() - began:4.0f} s  {result}")
    if session.rows:
        say("", *report.describe(session.rows))
    return sound


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=BUDGETS, default=BUDGETS, help="only these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every time budget")
    given = parser.parse_args()
    parts = [part for part in BUDGETS if part in given.parts]
    out = Path(os.environ.get("OUT") or "results").resolve()
    out.mkdir(parents=True, exist_ok=True)
    for log in ("tests", "sanitizer", "benchmark", "peers"):
        (out / f"{log}.log").unlink(missing_ok=True)
    sys.path.append(str(HERE / "site"))

    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(HERE / "payload.tar.xz") as payload:
            payload.extraction_filter = lambda member, _: member  # It is as trusted as this script.
            payload.extractall(folder)
        os.chdir(folder)
        session = Session(out)
        try:
            return 0 if run_parts(session, parts, start, given.scale) else 1
        finally:
            for process in session.started:
                process.stop()


if __name__ == "__main__":
    sys.exit(main())
