"""What the Python tests share. Run them with `./dev test python`."""

import importlib
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of scans, weights and golden answers. Skips the test without it."""
    folder = Path(os.environ.get("VLX_SHARED_DIR", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def cli():
    """The command-line program."""
    return ROOT / "bazel-bin/cli/voxlace"


@pytest.fixture(scope="session")
def peer_script(shared):
    """Imports a script of ../shared/peers by its name, such as "nets"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(shared / "peers")
        patch.setattr("sys.dont_write_bytecode", True)
        yield importlib.import_module
