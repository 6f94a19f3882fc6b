// A network that calls each primitive of routes and of pointwise operators.
#ifndef VOXLACE_TESTS_GPU_EVERY_LAYER_H
#define VOXLACE_TESTS_GPU_EVERY_LAYER_H

namespace vlxtest {

// "bright" has the voxels whose mean intensity is over 0. "logits" has 5 channels for each point.
constexpr char kEveryLayer[] = R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25},
  "layers": [
    {"op": "slice", "first": 3, "channels": 1, "as": "intensity"},
    {"op": "points"},
    {"op": "linear", "name": "embed", "channels": 4, "bias": true},
    {"op": "layer_norm", "name": "embed_norm"},
    {"op": "gelu"},
    {"op": "to_voxels", "onto": "intensity", "reduce": "max"},
    {"op": "conv", "name": "stem", "channels": 6, "size": 3, "groups": 2},
    {"op": "batch_norm", "name": "stem_norm"},
    {"op": "relu", "as": "fine"},
    {"op": "prune", "scores": "intensity"},
    {"op": "conv", "name": "depthwise", "channels": 6, "size": 3, "groups": 6},
    {"op": "instance_norm", "name": "bright_norm", "as": "bright"},
    {"op": "pool", "from": "fine", "size": 2, "stride": 2, "reduce": "max"},
    {"op": "pool", "size": 3, "reduce": "mean"},
    {"op": "transposed_conv", "name": "up", "channels": 6, "size": 2, "stride": 2, "expand": true,
     "as": "grown"},
    {"op": "slice", "channels": 1, "as": "scores"},
    {"op": "prune", "from": "grown", "scores": "scores", "top_k": 150},
    {"op": "union", "with": ["bright"], "as": "both"},
    {"op": "global_pool", "reduce": "mean"},
    {"op": "sigmoid", "as": "gate"},
    {"op": "multiply", "with": ["both"]},
    {"op": "to_points", "sampling": "linear"},
    {"op": "linear", "name": "head", "channels": 5, "as": "logits"}],
  "outputs": {"logits": "logits", "bright": "bright", "gate": "gate"}})";

}  // namespace vlxtest

#endif
