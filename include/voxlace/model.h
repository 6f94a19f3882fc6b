// Networks with their weights, and the runners that take them through frames.
#ifndef VOXLACE_MODEL_H
#define VOXLACE_MODEL_H

#include "voxlace/builder.h"
#include "voxlace/io.h"

#define VLX_MAX_SCANS 65536  // In one frame.

// Give exactly one source: a file, tensors in memory, or `random`.
typedef struct vlx_weights {
  const char *path;  // A safetensors file.
  const vlx_tensor *tensors;
  int32_t tensor_count;
  bool random;  // Seeded values, the same on every machine, for timing and tests.
  uint64_t seed;
  const char *prefix;  // Put before every tensor's name, such as "backbone_3d.". May be NULL.
} vlx_weights;

// Immutable, so threads may share one.
typedef struct vlx_model vlx_model;

// The model keeps nothing of `builder` or `weights`. A missing or misshapen tensor is an error.
VLX_API vlx_status vlx_model_create(const vlx_builder *builder, const vlx_weights *weights,
                                    vlx_model **model);
// vlx_builder_load() and vlx_model_create() in one. Of several lists of point fields, it takes the
// first that the weights fit.
VLX_API vlx_status vlx_model_load(const vlx_context *context, const char *description_path,
                                  const char *weights_path, vlx_model **model);
VLX_API void vlx_model_destroy(vlx_model *model);

// Lives as long as the model.
typedef struct vlx_model_info {
  const vlx_input *input;
  int32_t field_count;
  int32_t class_count;  // 0 if the description names no classes.
  const char *const *class_names;
  bool detects;  // Whether results hold boxes.
  int64_t parameters;
} vlx_model_info;

VLX_API const vlx_model_info *vlx_model_describe(const vlx_model *model);

// A sparse tensor, in its map's row order (see coords.h); a dense one has a row for every cell.
typedef struct vlx_output {
  const char *name;
  int32_t rows;
  int32_t dims;
  int32_t channels;
  // Input cells per cell of this tensor, by axis. Under MinkowskiEngine's rule `coords` are
  // multiples of it; under spconv's, and in a dense tensor, they count this tensor's own cells.
  int32_t tensor_stride[VLX_MAX_DIMS];
  int32_t coord_step[VLX_MAX_DIMS];  // So this is `tensor_stride`, or 1.
  const int32_t *coords;             // [rows, 1 + dims]
  const float *features;             // [rows, channels]
  bool per_point;                    // A row for each point; `coords` are (scan, point).
} vlx_output;

// Ordered by scan, then by descending score. A scan without voxels has none.
typedef struct vlx_detections {
  int32_t count;
  const float *boxes;       // [count, 7]: x, y, z, dx, dy, dz, yaw, relative to the scan's origin.
  const float *scores;      // [count]
  const int32_t *labels;    // [count]: indices of the model's classes.
  const int32_t *batch;     // [count]: indices of the scans.
  const float *velocities;  // [count, 2], or NULL if the model predicts none.
} vlx_detections;

// One step of a frame: a layer with all that was fused into it.
typedef struct vlx_layer_profile {
  const char *name;
  const char *op;
  int32_t rows;  // Of its output.
  int32_t in_channels;
  int32_t out_channels;
  int64_t pairs;       // A convolution does 2 * pairs * in_channels * out_channels operations.
  double seconds;      // The whole step.
  double map_seconds;  // The part of `seconds` spent on coordinates and kernel maps.
} vlx_layer_profile;

// Points into its runner, and is valid until that runs again.
typedef struct vlx_result {
  int32_t output_count;
  const vlx_output *outputs;  // The tensors, in the order in which they were declared.
  vlx_detections detections;
  int32_t voxels;
  int64_t dropped_points;  // Outside the grid, or not finite in a field that is read.
  int64_t skipped_points;  // In voxels past max_voxels.
  int32_t layer_count;
  const vlx_layer_profile *layers;
} vlx_result;

// Zero selects the default of every field.
typedef struct vlx_runner_options {
  vlx_arena_options arena;
  bool compute_background;  // Compute every cell of dense layers: the same bits, more slowly.
  void *stream;             // On a GPU. Default: the context's.
  // On a device other than the CPU, results have `layers` only with this, which waits after each.
  bool profile;
} vlx_runner_options;

// Owns the maps, memory and results of one thread's frames. Its model must outlive it.
typedef struct vlx_runner vlx_runner;

// `options` may be NULL.
VLX_API vlx_status vlx_runner_create(const vlx_model *model, const vlx_runner_options *options,
                                     vlx_runner **runner);
VLX_API void vlx_runner_destroy(vlx_runner *runner);
VLX_API vlx_arena_usage vlx_runner_memory(const vlx_runner *runner);

// Runs one scan. Its first fields are the model's; any further ones are not read.
VLX_API vlx_status vlx_runner_run(vlx_runner *runner, vlx_points scan, vlx_result *result);

// Runs `scans` [count] as one frame; scan i has batch index i, and the bits that it gives alone.
// The first batch of over 64 scans allocates their descriptors, outside the arena.
VLX_API vlx_status vlx_runner_run_batch(vlx_runner *runner, const vlx_points *scans, int32_t count,
                                        vlx_result *result);

// Runs voxels that the caller made: distinct `coords` [features->rows, 1 + dims].
VLX_API vlx_status vlx_runner_run_voxels(vlx_runner *runner, const int32_t *coords,
                                         const vlx_matrix *features, vlx_result *result);

#endif
