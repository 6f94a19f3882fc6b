"""A second workspace that depends on this one by a git URL. It is also the build with clang."""

import json
import re
import shutil

import pytest
from shell import BOXES, PLAIN, ROOT, boxes, needed, run


def snapshot(folder):
    """Commits the working tree to a new repository, and returns the commit."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message=Snapshot")
    return run(*git, "rev-parse", "HEAD").strip()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The output folder of a workspace whose files are those in the manual."""
    remote, workspace, base = map(tmp_path_factory.mktemp, ("remote", "workspace", "base"))
    manual = (ROOT / "docs/c-api.md").read_text()
    for name, text in re.findall(r"```starlark\n# (\w+)\n(.*?)```", manual, re.DOTALL):
        (workspace / name).write_text(text)
    text = (workspace / "WORKSPACE").read_text().replace("COMMIT", snapshot(remote))
    (workspace / "WORKSPACE").write_text(text.replace("URL", remote.as_uri()))
    shutil.copy(ROOT / "examples/live/live_detector.cc", workspace)

    bazel = ["bazel", "--batch", f"--output_base={base}", "build", "--nosandbox_debug"]
    bazel += ["-c", "opt", "--copt=-Werror", "--incompatible_strict_action_env"]
    if re.search(r"bazel ([7-9]|\d\d)\.", run("bazel", "--version")):
        bazel += ["--noenable_bzlmod", "--enable_workspace"]
    targets = ["//:live_detector", "@voxlace//cli:voxlace"]
    run(*bazel, *targets, cwd=workspace, env={**PLAIN, "CC": "clang"})
    return workspace / "bazel-bin"


def test_a_dependent_program_finds_the_boxes(built, detector):
    assert boxes(run(built / "live_detector", *detector)) == BOXES


def test_clang_and_gcc_give_the_same_hashes(built, prefix):
    programs = [built / "external/voxlace/cli/voxlace", prefix / "bin/voxlace"]
    assert any(name.startswith("libomp.") for name in needed(programs[0]))
    clang, gcc = (run(program, "selftest", "--device=cpu", "--json") for program in programs)
    assert clang == gcc
    assert json.loads(clang.splitlines()[0])["ok"]
