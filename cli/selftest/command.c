#include <inttypes.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/selftest/checks.h"

typedef struct tally {
  bool json;
  int passed;
  int failed;
} tally;

static json_t *hash_to_json(uint64_t hash) { return json_sprintf("%016" PRIx64, hash); }

static void run_checks(const device *on, tally *counts) {
  const int failed_before = counts->failed;
  json_t *results = json_object();
  for (const check *each = checks; each < checks + CHECK_COUNT; each++) {
    uint64_t hash = 0;
    const bool ran = check_run(each, on->context, &hash);
    json_object_set_new(results, each->name, ran ? hash_to_json(hash) : json_null());
    if (ran && hash == each->recorded) {
      counts->passed++;
      continue;
    }
    counts->failed++;
    if (ran) complain("the hash is %016" PRIx64 ", not %016" PRIx64, hash, each->recorded);
    fprintf(stderr, "voxlace: %s: %s\n", each->name, complaint());
  }
  const bool ok = counts->failed == failed_before;
  if (counts->json) {
    print_json(with_device(json_pack("{s:b, s:O}", "ok", ok, "hashes", results), on));
  } else {
    printf("%-8s", ok ? "ok" : "FAILED");
    print_device(on);
    putchar('\n');
  }
  fflush(stdout);  // Keeps each line beside its causes.
  json_decref(results);
}

static void open_and_check(const vlx_context_options *settings, tally *counts) {
  device on;
  if (device_open(settings, &on)) {
    run_checks(&on, counts);
  } else {
    counts->failed++;
    report_complaint(EXIT_FAILURE);
  }
  device_close(&on);
}

static void check_processor(const vlx_context_options *given, tally *counts) {
  static const int32_t thread_counts[] = {1, 2, 5};
  const size_t teams = given->threads ? 1 : sizeof thread_counts / sizeof *thread_counts;
  vlx_context_options each = *given;
  for (each.isa = VLX_ISA_PORTABLE; vlx_isa_name(each.isa); each.isa++) {
    if (given->isa ? each.isa != given->isa : !vlx_isa_supported(each.isa)) continue;
    for (size_t team = 0; team < teams; team++) {
      each.threads = given->threads ? given->threads : thread_counts[team];
      open_and_check(&each, counts);
    }
  }
}

// Having no GPU is no failure, but having one that does not work is.
static void check_any_gpu(vlx_context_options settings, tally *counts) {
  settings.device = VLX_DEVICE_CUDA;
  vlx_context *context = NULL;
  const vlx_status status = vlx_context_create(&settings, &context);
  vlx_context_destroy(context);
  if (status != VLX_ERROR_UNSUPPORTED) {
    open_and_check(&settings, counts);
  } else if (!counts->json) {
    printf("%-8s%s\n", "no GPU", vlx_last_error());
  }
}

static int selftest(const options *given, const device *on) {
  if (given->operand_count > 0) {
    complain("selftest takes only options, not \"%s\"", given->operands[0]);
    return report_complaint(EXIT_USAGE);
  }
  tally counts = {.json = given->text[OPTION_JSON] != NULL};
  if (is_gpu(on)) {
    run_checks(on, &counts);
  } else {
    check_processor(&given->context, &counts);
    if (!given->text[OPTION_DEVICE]) check_any_gpu(given->context, &counts);
  }
  if (!counts.json) printf("%d passed, %d failed\n", counts.passed, counts.failed);
  return counts.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command command_selftest = {
    .name = "selftest",
    .operands = "",
    .summary =
        "Checks that this machine gives the same bits as every other.\n"
        "Runs and trains built-in networks with each instruction set, on 1, 2 and 5 threads,\n"
        "and on the GPU if there is one. --isa, --threads and --device narrow that.\n"
        "Other precisions than f32, and --algorithm gemm, do not promise these bits.",
    .run = selftest,
};
