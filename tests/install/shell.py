"""Runs programs as a user would."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
VERSION = re.search(r'VLX_VERSION "(.*)"', (ROOT / "include/voxlace/base.h").read_text())[1]
ABI = VERSION.rpartition(".")[0]
# Nothing of the checkout or of its Python, and no spinning beside compilers.
PLAIN = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "OMP_WAIT_POLICY": "passive"}

# What the `detector` fixture's scans hold.
BOXES = [
    "car 0.88 at (2.5, 5.5, 0.8), 4.0 x 2.0 x 1.5 m, yaw 0.00",
    "car 0.73 at (3.5, 5.5, 0.8), 4.0 x 2.0 x 1.5 m, yaw 0.00",
]


def run(*command, status=0, env=PLAIN, **options):
    """Returns the standard output or, where a failure is expected, the standard error."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=env, **options)
    assert done.returncode == status, f"{words}\n{done.stdout}\n{done.stderr}"
    return done.stderr if status else done.stdout


def boxes(output):
    return [line.strip() for line in output.splitlines() if " at (" in line]


def needed(program):
    return re.findall(r"NEEDED +(\S+)", run("objdump", "-p", program))
