"""Programs outside the checkout, built against the installed tree."""

import shutil
from pathlib import Path

import pytest
from shell import ABI, BOXES, PLAIN, ROOT, VERSION, boxes, needed, run

SONAME = f"libvoxlace.so.{ABI}"


def pkg_config(prefix, *options):
    env = {**PLAIN, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return run("pkg-config", *options, "voxlace", env=env).split()


def test_pkg_config_knows_the_version_and_the_models(prefix):
    assert pkg_config(prefix, "--modversion") == [VERSION]
    assert Path(*pkg_config(prefix, "--variable=modelsdir"), "second_kitti.json").is_file()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_c_with_pkg_config(prefix, detector, compiler, static):
    shutil.copy(ROOT / "examples/detect.c", ".")
    if static:
        flags = ["-l:libvoxlace.a", "-Wl,--as-needed"]
        flags += pkg_config(prefix, "--cflags", "--libs", "--static")
    else:
        flags = [*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib"]
    run(compiler, "detect.c", *flags, "-o", "detect")
    assert (SONAME in needed("detect")) != static
    assert boxes(run("./detect", *detector)) == BOXES


@pytest.mark.parametrize("target", ["voxlace", "static"])
def test_cxx_with_cmake(prefix, detector, target):
    shutil.copytree(prefix, "a prefix", symlinks=True)
    lists = Path(shutil.copytree(ROOT / "examples/live", "live"), "CMakeLists.txt")
    lists.write_text(lists.read_text().replace("voxlace::voxlace", f"voxlace::{target}"))
    run("cmake", "-S", "live", "-B", "build", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/a prefix")
    run("cmake", "--build", "build")
    program = "build/live_detector"
    assert (SONAME in needed(program)) == (target == "voxlace")
    assert boxes(run(program, *detector)) == BOXES
    assert "lost.bin" in run(program, *detector, "lost.bin", status=1)
    assert "lost.json" in run(program, "lost.json", *detector[1:], status=1)


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("", True),
        (ABI, True),
        (f"{VERSION} EXACT", True),
        (f"{ABI}.999", False),
        ("0.0", False),
        ("999", False),
        (f"0.0...{VERSION}", True),
        (f"0.0...<{VERSION}", False),
    ],
)
def test_cmake_accepts_only_compatible_versions(prefix, tmp_path, wanted, found):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.19)
        project(versions NONE)
        find_package(voxlace {wanted} QUIET PATHS "{prefix}" NO_DEFAULT_PATH)
        if(voxlace_FOUND)
          find_package(voxlace REQUIRED)
          get_target_property(program voxlace::cli LOCATION)
          if(EXISTS "${{program}}" AND EXISTS "${{voxlace_MODELS_DIR}}/second_kitti.json")
            message(STATUS "usable")
          endif()
        endif()""")
    assert ("-- usable" in run("cmake", "-B", "build", cwd=tmp_path)) == found
