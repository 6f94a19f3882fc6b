#include <stdlib.h>

#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/installed.h"
#include "cli/results.h"
#include "cli/tiles.h"

static bool check_usage(const options *given) {
  if (given->operand_count < 2) return complain("run needs a model and at least one point cloud");
  if (!given->text[OPTION_WEIGHTS] == !given->text[OPTION_RANDOM_WEIGHTS]) {
    return complain("run needs either --weights FILE or --random-weights");
  }
  if (wants_tiles(given) && given->text[OPTION_PNG]) {
    return complain("--png needs every feature at once, so it takes no --memory-limit or --labels");
  }
  if (wants_tiles(given) && given->context.device != VLX_DEVICE_CPU) {
    return complain("--memory-limit and --labels need --device cpu");
  }
  return true;
}

static bool write_results(const scan *self, char *const paths[RESULT_KINDS]) {
  const char *output = paths[RESULT_TENSORS];
  return (!output || (points_extension(output) ? write_points : write_tensors)(self, output)) &&
         (!paths[RESULT_PICTURE] || write_picture(self, paths[RESULT_PICTURE]));
}

static void print_text(const scan *self, char *const paths[RESULT_KINDS], bool with_layers) {
  if (with_layers && !self->tiled) print_layers(self);
  print_summary(self);
  for (int kind = 0; kind < RESULT_KINDS; kind++) {
    if (paths[kind]) printf("  wrote %s\n", paths[kind]);
  }
}

static bool run_one(network *net, const options *given, const destinations *plan, int index) {
  const char *path = given->operands[1 + index];
  const bool many = plan->scan_count > 1;
  if (many) fprintf(stderr, "[%d/%d] %s\n", index + 1, plan->scan_count, path);
  scan self;
  const bool ok = scan_run(net, path, given, &self) && write_results(&self, plan->paths[index]);
  if (!ok) report_complaint(EXIT_FAILURE);
  if (given->text[OPTION_JSON]) {
    (has_origin(&self) ? print_precise_json
                       : print_json)(ok ? scan_to_json(&self)
                                        : json_pack("{s:o, s:o}", "scan", text_to_json(path),
                                                    "error", text_to_json(complaint())));
  } else if (ok) {
    print_text(&self, plan->paths[index], !many);
  }
  fflush(stdout);
  scan_release(&self);
  return ok;
}

static int run_all(const options *given, const device *on, const destinations *plan) {
  network net = {.on = on,
                 .path = given->operands[0],
                 .per_point = given->text[OPTION_PER_POINT] != NULL,
                 .weights = {.path = given->text[OPTION_WEIGHTS],
                             .random = given->text[OPTION_RANDOM_WEIGHTS] != NULL,
                             .prefix = given->text[OPTION_PREFIX]}};
  int failures = 0;
  for (int i = 0; i < plan->scan_count && !net.unusable; i++) {
    failures += !run_one(&net, given, plan, i);
  }
  network_unload(&net);
  if (net.unusable) return EXIT_FAILURE;
  if (net.weights.random && failures < plan->scan_count) {
    fputs("The weights are random: the times are real, but the results mean nothing.\n", stderr);
  }
  if (failures > 0 && plan->scan_count > 1) {
    fprintf(stderr, "voxlace: %d of %d scans failed\n", failures, plan->scan_count);
  }
  return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int plan_and_run(const options *given, const device *on) {
  destinations plan = {0};
  const int status = check_usage(given) && destinations_plan(given, on->cpu, &plan)
                         ? run_all(given, on, &plan)
                         : report_complaint(EXIT_USAGE);
  destinations_release(&plan);
  return status;
}

// An installed model may be given by its name, and then brings its weights, if it has any.
static int run(const options *given, const device *on) {
  const char *name = given->operand_count > 0 ? given->operands[0] : NULL;
  char *model = name ? installed_file(name, ".json") : NULL;
  if (name && !model && !check_model_path(name)) return report_complaint(EXIT_FAILURE);
  if (!model) return plan_and_run(given, on);
  char *weights = installed_file(name, ".safetensors");
  options named = *given;
  if (!given->text[OPTION_WEIGHTS] && !given->text[OPTION_RANDOM_WEIGHTS]) {
    named.text[OPTION_WEIGHTS] = weights;
  }
  named.operands[0] = model;
  const int status = plan_and_run(&named, on);
  named.operands[0] = name;  // The list is the parser's, which releases its words.
  free(weights);
  free(model);
  return status;
}

const command command_run = {
    .name = "run",
    .operands = "MODEL POINTS... ",
    .summary =
        "Runs a network on point clouds: .ply, .pcd, .las, text, .npy or .bin.\n"
        "MODEL is a .json description, or the name of an installed one. It needs --weights\n"
        "or --random-weights, unless it was installed with its own, as demo_detector is.\n"
        "A .bin file has the model's fields unless --fields says otherwise. With many\n"
        "clouds, each result is named after its cloud, and a bad one does not stop the rest.",
    .options = {OPTION_WEIGHTS, OPTION_RANDOM_WEIGHTS, OPTION_PREFIX, OPTION_FIELDS, OPTION_MAP,
                OPTION_ORIGIN, OPTION_OUTPUT, OPTION_PNG, OPTION_PER_POINT, OPTION_LABELS,
                OPTION_MEMORY_LIMIT, OPTION_REPEAT},
    .run = run,
};
