load("@rules_cc//cc:defs.bzl", "cc_binary")

# Finds Jansson and LibLZF beside itself. An RPATH, unlike a RUNPATH, leaves the interpreter's own in
# force, by which a conda environment gives this and PyTorch one OpenMP runtime.
cc_binary(
    name = "libvoxlace.so",
    linkopts = [
        "-Wl,-soname,libvoxlace.so",
        "-Wl,--as-needed",
        "-Wl,--disable-new-dtags,-rpath,$$ORIGIN",
    ],
    linkshared = True,
    deps = ["//:voxlace"],
)

# What hatch_build.py puts into the package.
filegroup(
    name = "libraries",
    srcs = [
        ":libvoxlace.so",
        "//third_party/jansson:redistributable",
        "//third_party/liblzf:redistributable",
    ],
)
