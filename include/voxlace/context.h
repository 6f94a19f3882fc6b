// The context: where work runs, on how many threads, and where memory comes from.
#ifndef VOXLACE_CONTEXT_H
#define VOXLACE_CONTEXT_H

#include "voxlace/base.h"

#define VLX_MAX_THREADS 1024

// Every instruction set gives the same bits.
typedef enum vlx_isa {
  VLX_ISA_AUTO = 0,  // The fastest that the processor has.
  VLX_ISA_PORTABLE,
  VLX_ISA_AVX2,
  VLX_ISA_AVX512,
  VLX_ISA_NEON,
} vlx_isa;

// "auto", "portable", "avx2", "avx512" or "neon"; NULL for any other value.
VLX_API const char *vlx_isa_name(vlx_isa isa);
VLX_API bool vlx_isa_supported(vlx_isa isa);

// Called only on threads that call the library, never on workers.
typedef struct vlx_allocator {
  void *(*allocate)(void *user, size_t bytes);  // Aligned to 64 bytes, or NULL to refuse.
  void (*release)(void *user, void *memory);
  void *user;
} vlx_allocator;

// A thread pool to use in place of OpenMP. `run` calls work(job, w) once for each w in
// [0, workers), on any threads and in any order, and returns when all have returned.
typedef struct vlx_executor {
  void (*run)(void *user, int32_t workers, void (*work)(void *job, int32_t worker), void *job);
  void *user;
} vlx_executor;

// A context, a manager and a runner each take their working memory from an arena of their own. It
// grows to the largest frame so far, and a frame under that mark allocates nothing. On a GPU, a
// runner's mark settles in its second frame, and its copy of the scans and its pinned memory are
// apart from the arena, fixed or not.
typedef struct vlx_arena_options {
  size_t reserve_bytes;  // Allocated up front.
  bool fixed;            // Return VLX_ERROR_CAPACITY rather than grow past `reserve_bytes`.
} vlx_arena_options;

typedef struct vlx_arena_usage {
  size_t capacity_bytes;    // What the next frame can use without allocating.
  size_t high_water_bytes;  // The most that a frame has needed.
} vlx_arena_usage;

// Scratch memory that the caller lends to one call, which then allocates nothing and leaves the
// context untouched. Any alignment. With `memory` NULL the call uses the context's arena.
typedef struct vlx_workspace {
  void *memory;
  size_t bytes;
} vlx_workspace;

typedef enum vlx_device {
  VLX_DEVICE_CPU = 0,
  // Operators then take their arrays in the GPU's memory, and queue their work on the stream. A
  // runner takes its input from either memory, and gives its results in the host's.
  VLX_DEVICE_CUDA,
} vlx_device;

// Of the products in a convolution. Sums are float32 in each. Only float32 gives the same bits
// everywhere. TF32 and float16 need a GPU. On a CPU, bfloat16 also halves what one convolution of a
// network hands to the next; where the processor has no instructions for it, float32 runs instead.
typedef enum vlx_precision {
  VLX_PRECISION_F32 = 0,
  VLX_PRECISION_TF32,
  VLX_PRECISION_F16,
  VLX_PRECISION_BF16,
} vlx_precision;

typedef enum vlx_conv_algorithm {
  VLX_CONV_AUTO = 0,  // In float32, always the fused one.
  VLX_CONV_FUSED,
  VLX_CONV_GEMM,  // Gather, cuBLAS, scatter; on a GPU only. Its bits may differ from the CPU's.
} vlx_conv_algorithm;

// A GPU's memory, in stream order, as a framework's caching allocator gives it.
typedef struct vlx_device_allocator {
  void *(*allocate)(void *user, size_t bytes, void *stream);  // Aligned to 256 bytes, or NULL.
  void (*release)(void *user, void *memory, void *stream);
  void *user;
} vlx_device_allocator;

// Told of what is no error but worth knowing, such as an operator that fell back to the CPU.
typedef struct vlx_logger {
  void (*log)(void *user, const char *message);
  void *user;
} vlx_logger;

typedef struct vlx_backend vlx_backend;  // See backend.h.

// Zero selects the default of every field.
typedef struct vlx_context_options {
  int32_t threads;  // Default: OMP_NUM_THREADS, or else the processors that the process may use.
  vlx_isa isa;
  vlx_allocator allocator;
  vlx_executor executor;
  vlx_arena_options arena;
  vlx_logger logger;

  vlx_device device;
  int32_t device_index;
  void *stream;                           // A cudaStream_t that outlives the context.
  vlx_device_allocator device_allocator;  // Default: a stream-ordered pool.
  vlx_precision precision;
  vlx_conv_algorithm algorithm;

  // In place of `device`. What it lacks or declines runs on the CPU or, with `strict`, is
  // VLX_ERROR_UNSUPPORTED.
  const vlx_backend *backend;
  bool strict;
} vlx_context_options;

// Must outlive everything made from it. Threads may share a context, except that calls which use
// its arena (those that take a vlx_workspace and are given none) must not overlap; on a device
// other than the CPU, nor must those that are given one.
typedef struct vlx_context vlx_context;

// `options` may be NULL. Like every create function, sets its result to NULL on failure.
VLX_API vlx_status vlx_context_create(const vlx_context_options *options, vlx_context **context);
// Like every destroy function, accepts NULL.
VLX_API void vlx_context_destroy(vlx_context *context);

VLX_API int32_t vlx_context_threads(const vlx_context *context);
VLX_API vlx_isa vlx_context_isa(const vlx_context *context);
VLX_API vlx_precision vlx_context_precision(const vlx_context *context);  // The one that runs.
VLX_API vlx_arena_usage vlx_context_memory(const vlx_context *context);

// Measures the ceiling for convolution: the multiply-add rate of the context's threads and
// instruction set, or of its GPU, in its precision. Takes about a fifth of a second.
VLX_API vlx_status vlx_context_measure_peak(const vlx_context *context, double *gflops);

#endif
