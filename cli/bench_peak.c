#include <stdlib.h>

#include "cli/commands.h"

static int bench_peak(const options *given, vlx_context *context) {
  if (given->operand_count > 0) {
    complain("bench peak takes only options, not \"%s\"", given->operands[0]);
    return report_complaint(EXIT_USAGE);
  }
  double gflops = 0;
  if (!succeeded(vlx_context_measure_peak(context, &gflops))) return report_complaint(EXIT_FAILURE);
  const char *isa = vlx_isa_name(vlx_context_isa(context));
  const int32_t threads = vlx_context_threads(context);
  if (given->text[OPTION_JSON]) {
    print_json(json_pack("{s:f, s:s, s:i}", "gflops", gflops, "isa", isa, "threads", threads));
  } else {
    printf("%.1f GFLOP/s (float32, %s, threads: %d)\n", gflops, isa, threads);
  }
  return EXIT_SUCCESS;
}

const command command_bench_peak = {
    .name = "bench peak",
    .operands = "",
    .summary = "Measures the fused-multiply-add rate, the ceiling for convolution.",
    .run = bench_peak,
};
