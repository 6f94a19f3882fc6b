"""Follows the manual's blocks as a reader would, in a home folder of its own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from pages import matches, read
from shell import PLAIN, ROOT

SUBSTITUTES = tomllib.loads(Path(__file__).with_name("substitutes.toml").read_text())
CI_STEPS = re.findall(r"\bstep (\./dev .*)", read(".ci/run"))
# These are quick once built, and later commands need what they make.
QUICK_TASKS = ("demo", "install", "build")
STRICT = "-std=c17 -Wall -Wextra -Wpedantic -Wshadow -Werror"
# Bazel keeps its server and its work only in the environment that it had.
DEV = """eval env -i "$OWN_ENV" '"$ROOT/dev" "$@"' || exit
if [ "$1" = demo ]; then mkdir -p out && cp -r "$ROOT/out/demo" out; fi"""


def command_of(line):
    return re.sub(r"\s+#.*", "", line).strip()


def substituted(line):
    command = command_of(line)
    if command in SUBSTITUTES:
        return SUBSTITUTES[command]["instead"]
    task = re.search(r"\./dev (\S*)", command)
    if task and task[1] not in QUICK_TASKS:
        assert command in CI_STEPS, f"`{command}` is no step of .ci/run, and has no substitute"
        return ""
    return line


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@dataclass
class Reader:
    checkout: Path
    folder: Path
    env: dict

    @classmethod
    def arrive(cls, home):
        """In a likeness of the checkout, with nothing of voxlace installed but its package."""
        checkout, tools = home / "voxlace", home / "tools"
        checkout.mkdir()
        tools.mkdir()
        for name in ("models", "examples"):
            shutil.copytree(ROOT / name, checkout / name)
        (checkout / "bazel-bin").symlink_to(ROOT / "bazel-bin")
        write_program(checkout / "dev", DEV)
        write_program(tools / "python", f'exec {shlex.quote(sys.executable)} "$@"')
        for name in ("sudo", "apt-get", "pip"):
            write_program(tools / name, f"echo '{name} needs a substitute' >&2; exit 1")
        env = {**PLAIN, "HOME": str(home), "PATH": f"{tools}:{PLAIN['PATH']}", "ROOT": str(ROOT)}
        env |= {name: os.environ[name] for name in ("PYTHONPATH", "VOXLACE_LIBRARY")}
        env["OWN_ENV"] = shlex.join(f"{name}={value}" for name, value in os.environ.items())
        return cls(checkout, checkout, env)

    def moved_to(self, folder):
        """Another reader, in a copy of this one's folder."""
        return replace(self, folder=shutil.copytree(self.folder, folder))

    def follow(self, block):
        step = getattr(self, f"follow_{block.language}", None)
        assert step, f'{block.place}: there is no way to run a block of "{block.language}"'
        try:
            output = step(block)
            assert block.shown is None or matches(block.shown, output), f"It printed:\n{output}"
        except AssertionError as error:
            raise AssertionError(f"{block.place}\n{block.code}\n{error}") from None

    def shell(self, script):
        """Returns both streams, and keeps the folder and the variables for the next script."""
        # With errexit, a failure before "&&" goes unnoticed, unless it ends a function.
        lines = script.replace("\\\n", "").splitlines()
        script = "".join(f"line() {{ :\n{line}\n}}; line\n" for line in lines)
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", f"{{ :\n{script}}} >&2\nenv -0"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, f"It failed with {done.returncode}:\n{done.stderr}"
        self.env = dict(entry.split("=", 1) for entry in done.stdout.split("\0")[:-1])
        self.folder = Path(self.env["PWD"])
        return done.stderr

    def follow_sh(self, block):
        script = "\n".join(map(substituted, block.code.splitlines()))
        if "./dev" in block.code and self.folder != self.checkout:
            return replace(self, folder=self.checkout).shell(script)
        return self.shell(script)

    def follow_c(self, block):
        (self.folder / block.file_name).write_text(block.code)
        flags = '$(pkg-config --cflags --libs voxlace) -Wl,-rpath,"$HOME/.local/lib" -lm'
        return self.shell(f"cc {STRICT} {block.file_name} {flags} -o sample\n./sample")

    def follow_cmake(self, block):
        (self.folder / block.file_name).write_text(block.code)
        configure = 'cmake -Werror=dev -B built -DCMAKE_PREFIX_PATH="$HOME/.local"'
        return self.shell(f"{configure}\ncmake --build built")

    def follow_python(self, block):
        (self.folder / "sample.py").write_text(block.code)
        return self.shell("python sample.py")

    def follow_json(self, block):
        (self.folder / "sample.json").write_text(block.code)
        return self.shell("voxlace run sample.json street.bin --random-weights")

    def follow_starlark(self, block):
        assert block.place.startswith("docs/c-api.md:"), "test_bazel.py builds only that page's"
        assert block.file_name in ("WORKSPACE", "BUILD")
        return ""
