FILES = glob([
    "*.json",
    "*.safetensors",
])

exports_files(FILES)

filegroup(
    name = "models",
    srcs = FILES,
    visibility = ["//visibility:public"],
)
