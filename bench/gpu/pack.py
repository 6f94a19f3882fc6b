"""Gathers the built programs, their libraries and their data into a folder for another machine."""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

LIMIT_BYTES = 50_000_000
# Each name in the bundle, with the program that Bazel builds for a GPU and for the emulation.
PROGRAMS = {
    "device_test": ("tests/emulation/proof/device_test", "tests/emulation/proof/emulation_test"),
    "gpu_test": ("tests/gpu_test", "tests/gpu_emulated_test"),
    "measure": ("bench/gpu/measure", "bench/gpu/measure_emulated"),
    "voxlace": ("cli/voxlace", "cli/voxlace_emulated"),
}
# The C and C++ runtimes must be the other machine's, since its driver links them too.
CARRIED = r"/\S*/lib(?:gomp|jansson|lzf|png\d*|popt|z)\.so\S*"
SHARED = ["golden/**/*.*", "models/*", "scans/*.bin"]


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def gather(payload: Path, emulated: bool, shared: Path) -> None:
    (payload / "bin").mkdir()
    for name, builds in PROGRAMS.items():
        program = payload / "bin" / name
        shutil.copy(f"bazel-bin/{builds[emulated]}", program)
        for library in re.findall(CARRIED, subprocess.check_output(["ldd", program], text=True)):
            copy(Path(library), payload / "lib" / Path(library).name)
    for description in Path("models").glob("*.json"):
        copy(description, payload / description)
    for pattern in SHARED:
        for file in shared.glob(pattern):
            copy(file, payload / "shared" / file.relative_to(shared))
    if not (payload / "shared").exists():
        print(f"{shared} is missing: goldens will skip, and a ray-cast street will be timed.")
        subprocess.run(["bazel-bin/examples/street/make_scan", payload / "street.bin"], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--emulated", action="store_true")
    parser.add_argument("--shared", type=Path, default="../shared")
    given = parser.parse_args()

    given.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as payload:
        gather(Path(payload), given.emulated, given.shared)
        with tarfile.open(given.folder / "payload.tar.xz", "w:xz", preset=1) as archive:
            archive.add(payload, ".")
    for script in Path(__file__).parent.glob("*.py"):
        if script.name != Path(__file__).name:
            shutil.copy(script, given.folder)
    if given.emulated:
        (given.folder / "emulated").touch()

    size = sum(file.stat().st_size for file in given.folder.rglob("*") if file.is_file())
    print(f"{given.folder} holds {size / 1e6:.1f} MB. Run it with: python3 {given.folder}/run.py")
    if size > LIMIT_BYTES:
        sys.exit(f"That is over the limit of {LIMIT_BYTES / 1e6:.0f} MB.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
