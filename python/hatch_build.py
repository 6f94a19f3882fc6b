"""Builds the shared library with Bazel, and puts it into the wheel."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FILES = (
    "python/libvoxlace.so",
    "third_party/jansson/libjansson.so.4",
    "third_party/jansson/jansson-license.txt",
    "third_party/liblzf/liblzf.so.1",
    "third_party/liblzf/liblzf-license.txt",
)
_NEEDS = (
    "voxlace's library is built with Bazel, a C compiler, Jansson, LibLZF and uthash. On Debian or "
    "Ubuntu: apt-get install bazel-bootstrap build-essential libjansson-dev liblzf-dev uthash-dev"
)


def _build(root: Path, work: Path) -> list[Path]:
    """Leaves no server running, and nothing outside `work`."""
    if not shutil.which("bazel"):
        raise SystemExit(f"There is no bazel on PATH. {_NEEDS}")
    flags = shlex.split(os.environ.get("VLX_BAZEL_FLAGS", ""))
    # One short run does not repay Java's optimising compiler.
    bazel = "bazel", "--batch", f"--output_base={work}", "--host_jvm_args=-XX:TieredStopAtLevel=1"
    build = "build", "--experimental_convenience_symlinks=ignore", *flags, "//python:libraries"
    if subprocess.run([*bazel, *build], cwd=root, check=False).returncode:
        raise SystemExit(f"Bazel failed; see above. {_NEEDS}")
    return [next(work.glob(f"execroot/*/bazel-out/*/bin/{name}")) for name in _FILES]


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self._work = tempfile.TemporaryDirectory(prefix="voxlace-build-")
        libraries = _build(root, Path(self._work.name, "base"))
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        if version == "editable":
            for path in libraries:
                # A running program may have the old one mapped, so it is not overwritten.
                (root / "python/voxlace" / path.name).unlink(missing_ok=True)
                shutil.copy(path, root / "python/voxlace")
            return
        for path in libraries:
            build_data["force_include"][str(path)] = f"voxlace/{path.name}"
        for path in (root / "models").iterdir():
            if path.suffix in (".json", ".safetensors"):
                build_data["force_include"][str(path)] = f"voxlace/models/{path.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._work.cleanup()
