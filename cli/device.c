#include "cli/device.h"

const char *const precision_names[] = {"f32", "tf32", "f16", "bf16", NULL};
const char *const algorithm_names[] = {"auto", "fused", "gemm", NULL};

static void log_to_stderr(void *user, const char *message) {
  (void)user;
  fprintf(stderr, "voxlace: note: %s\n", message);
}

bool device_open(const vlx_context_options *options, device *self) {
  *self = (device){.options = *options};
  self->options.logger.log = log_to_stderr;
  if (!succeeded(vlx_context_create(&self->options, &self->context))) return false;
  self->cpu = self->context;
  const vlx_context_options on_cpu = {.threads = options->threads, .isa = options->isa};
  return !is_gpu(self) || succeeded(vlx_context_create(&on_cpu, &self->cpu));
}

void device_close(device *self) {
  if (is_gpu(self)) vlx_context_destroy(self->cpu);
  vlx_context_destroy(self->context);
}

bool is_gpu(const device *self) { return self->options.device == VLX_DEVICE_CUDA; }

void print_device(const device *self) {
  if (is_gpu(self)) {
    printf("cuda:%d, %s, algorithm: %s", self->options.device_index,
           precision_names[vlx_context_precision(self->context)],
           algorithm_names[self->options.algorithm]);
  } else {
    printf("%s, threads: %d", vlx_isa_name(vlx_context_isa(self->context)),
           vlx_context_threads(self->context));
    if (vlx_context_precision(self->context) == VLX_PRECISION_BF16) printf(", bf16");
  }
}

json_t *with_device(json_t *report, const device *self) {
  json_t *name =
      is_gpu(self) ? json_sprintf("cuda:%d", self->options.device_index) : json_string("cpu");
  json_object_update_new(report, json_pack("{s:o, s:s, s:s, s:s, s:i}", "device", name, "precision",
                                           precision_names[vlx_context_precision(self->context)],
                                           "algorithm", algorithm_names[self->options.algorithm],
                                           "isa", vlx_isa_name(vlx_context_isa(self->context)),
                                           "threads", vlx_context_threads(self->context)));
  return report;
}
