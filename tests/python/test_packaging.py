"""Installs the package as its users do, and runs it far from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

MAIN_JOB = """
import pathlib, numpy as np, voxlace
points = np.random.default_rng(0).uniform(0, 1, (500, 4))
result = voxlace.Model("second_backbone", random_weights=True).run(points)
print(result.outputs["features"].features.tobytes().hex())
"""
LOADED = """
import re, sys
print(*{line.split()[-1] for line in open("/proc/self/maps") if re.search(sys.argv[1], line)})
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """Options for a process that knows nothing of the checkout."""
    folder = tmp_path_factory.mktemp("outside")
    names = os.environ.keys() - {"PYTHONPATH", "VOXLACE_LIBRARY"}
    environment = {name: os.environ[name] for name in names}
    # The builds share one compilation, without optimisation: the bits are the same.
    flags = f"--disk_cache={folder}/cache --per_file_copt=.*@-O0,-Wno-error"
    environment["VLX_BAZEL_FLAGS"] = f"{os.environ.get('VLX_BAZEL_FLAGS', '')} {flags}"
    return {"cwd": folder, "env": environment}


@pytest.fixture(scope="module")
def repository(root, tmp_path_factory):
    """A git repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=root).split("\0"):
        if (root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=test"]):
        run("git", *author, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, outside):
    """Built from a source distribution, so that this is tested too."""
    dist = outside["cwd"] / "dist"
    options = {**outside, "cwd": repository}
    run(sys.executable, "-m", "hatchling", "build", "--target=sdist", f"-d{dist}", **options)
    pip = (
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
    )
    run(*pip, f"--wheel-dir={dist}", *dist.glob("*.tar.gz"), **outside)
    (path,) = dist.glob("*.whl")
    return path


def test_the_wheel_serves_every_python(wheel):
    assert wheel.name.endswith(f"-py3-none-{sysconfig.get_platform().replace('-', '_')}.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"voxlace/py.typed", "voxlace/jansson-license.txt"} <= set(names)
    assert {"voxlace/liblzf.so.1", "voxlace/liblzf-license.txt"} <= set(names)


@pytest.mark.parametrize("source", ["wheel", "git", "editable"])
def test_an_installed_package_runs_a_model(source, wheel, repository, outside, tmp_path):
    venv.create(tmp_path, symlinks=True)
    python = tmp_path / "bin/python"
    arguments = {
        "wheel": [wheel],
        "git": [f"git+file://{repository}"],
        "editable": ["-e", repository],
    }
    pip = sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"
    run(*pip, *arguments[source], **outside)
    answer, jansson = run(python, "-c", MAIN_JOB + LOADED, "jansson", **outside).split()
    assert answer == run(sys.executable, "-c", MAIN_JOB).strip()
    assert jansson.startswith(str(repository if source == "editable" else tmp_path))
    assert not run("git", "status", "--porcelain", cwd=repository)
    command = [python, "-m", "voxlace", "convert", "a.pth", "a.safetensors"]
    failed = subprocess.run(command, capture_output=True, text=True, check=False, **outside)
    assert "pip install torch safetensors" in failed.stderr


@pytest.mark.parametrize("imports", ["voxlace, torch", "torch, voxlace"])
def test_pytorch_and_the_wheel_share_one_openmp(wheel, outside, tmp_path, imports):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    code = f"import {imports}{LOADED}"
    loaded = run(sys.executable, "-c", code, r"/lib[gi]?omp", **{**outside, "cwd": tmp_path})
    assert len(loaded.split()) == 1, loaded


def test_a_missing_bazel_is_named(repository, outside, tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"-d{tmp_path}"]
    options = {"cwd": repository, "env": {**outside["env"], "PATH": str(tmp_path)}}
    failed = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert failed.returncode and "apt-get install bazel-bootstrap" in failed.stderr
