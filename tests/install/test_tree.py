"""What `./dev install` lays down."""

import json
import re
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from shell import ABI, ROOT, VERSION, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]


def defined(*arguments):
    listing = run("nm", "--defined-only", "--extern-only", "--format=posix", *arguments)
    return {line.split()[0] for line in listing.splitlines() if line and not line.endswith(":")}


def declared(prefix):
    text = "".join(path.read_text() for path in prefix.glob("include/**/*.h"))
    return set(re.findall(r"^VLX_API\b[^;]*?\b(vlx_\w+)\(", text, re.MULTILINE))


def test_holds_every_header_and_model(prefix):
    for source, copy in [("include", "include"), ("models", "share/voxlace/models")]:
        run(
            "diff", "--recursive", "--exclude=BUILD", "--exclude=*.md", ROOT / source, prefix / copy
        )


def test_the_shared_library_is_versioned(prefix):
    library = prefix / "lib/libvoxlace.so"
    assert library.resolve() == (prefix / f"lib/libvoxlace.so.{VERSION}").resolve()
    assert re.findall(r"SONAME +(\S+)", run("objdump", "-p", library)) == [f"libvoxlace.so.{ABI}"]


def test_the_shared_library_exports_just_what_the_headers_declare(prefix):
    assert "vlx_runner_run" in declared(prefix)
    assert defined("--dynamic", prefix / "lib/libvoxlace.so") == declared(prefix)


def test_the_static_library_defines_only_its_own_names(prefix):
    names = defined(prefix / "lib/libvoxlace.a")
    assert names >= declared(prefix)
    assert {name for name in names if not name.startswith("vlx_")} == set()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_each_header_compiles_alone(prefix, tmp_path, compiler, language):
    include = prefix / "include"
    sources = []
    for number, header in enumerate(include.rglob("*.h")):
        sources.append(tmp_path / str(number))
        sources[-1].write_text(f"#include <{header.relative_to(include)}>\n" * 2)
    run(compiler, f"-std={language}17", *STRICT, "-I", include, "-x", language, *sources)


def test_a_prefix_that_cannot_be_written_is_left_as_it_was(prefix, tmp_path):
    (tmp_path / "share").write_text("")
    assert f"{tmp_path}/share" in run(ROOT / "tools/install/install.sh", tmp_path, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["share"]


def test_the_program_finds_models_by_name_through_a_link(prefix, detector):
    Path("link").symlink_to(prefix / "bin/voxlace")
    Path("second_lite").mkdir()
    report = run("./link", "run", "second_lite", "a.bin", "--random-weights", "--json")
    assert json.loads(report)["voxels"] == 1
    assert "--weights" in run("./link", "run", "second_lite", "a.bin", status=2)
    refusal = run("./link", "run", "second_light", "a.bin", status=1)
    assert re.search(r'no file or model "second_light".* demo_detector .* second_lite', refusal)
    assert "pedestrian" in run("./link", "info", "second_kitti")


def test_installed_weights_go_with_the_installed_model_only(prefix, detector):
    shutil.copytree(prefix, "copy", symlinks=True)
    shutil.copy("model.json", "copy/share/voxlace/models/cars.json")
    shutil.copy("weights.safetensors", "copy/share/voxlace/models/cars.safetensors")
    command = ["copy/bin/voxlace", "run", "cars", "a.bin", "-o"]
    run(*command, "by_name.safetensors")
    run(*command, "random.safetensors", "--random-weights")
    shutil.copy("model.json", "cars")
    assert "--weights" in run(*command, "mine.safetensors", status=2)
    run(*command, "mine.safetensors", "--weights", "weights.safetensors")
    by_name, random, mine = (
        load_file(f"{name}.safetensors") for name in ("by_name", "random", "mine")
    )
    assert by_name["scores"].tolist() == mine["scores"].tolist() != random["scores"].tolist()
