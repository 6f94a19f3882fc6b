"""For the WORKSPACE file of this project, and of those that depend on it."""

load("//third_party/cuda:configure.bzl", "cuda_configure")

def voxlace_dependencies():
    """Declares the repositories that voxlace needs. Downloads nothing."""
    if not native.existing_rule("local_cuda"):
        cuda_configure(name = "local_cuda")

def _stand_in_impl(ctx):
    for entry in ctx.path(Label("//bazel:BUILD")).dirname.get_child("compat").readdir():
        ctx.symlink(entry, entry.basename)

_stand_in = repository_rule(implementation = _stand_in_impl, local = True)

# buildifier: disable=unnamed-macro
def offline_rules():
    """Lets Bazel 4 to 6 build C and C++, and nothing else, without a network.

    These versions have the C++ rules built in, yet download repositories that do little but forward
    to built-in rules. Declaring the names first replaces the downloads with a local stand-in.
    """
    for name in ["bazel_skylib", "remote_coverage_tools", "rules_cc", "rules_java", "rules_python"]:
        _stand_in(name = name)
