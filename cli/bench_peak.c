#include <stdlib.h>

#include "cli/commands.h"

static int bench_peak(const options *given, const device *on) {
  if (given->operand_count > 0) {
    complain("bench peak takes only options, not \"%s\"", given->operands[0]);
    return report_complaint(EXIT_USAGE);
  }
  double gflops = 0;
  if (!succeeded(vlx_context_measure_peak(on->context, &gflops)))
    return report_complaint(EXIT_FAILURE);
  if (given->text[OPTION_JSON]) {
    print_json(with_device(json_pack("{s:f}", "gflops", gflops), on));
  } else {
    printf("%.1f GFLOP/s (", gflops);
    print_device(on);
    puts(")");
  }
  return EXIT_SUCCESS;
}

const command command_bench_peak = {
    .name = "bench peak",
    .operands = "",
    .summary = "Measures the fused-multiply-add rate, the ceiling for convolution.",
    .run = bench_peak,
};
