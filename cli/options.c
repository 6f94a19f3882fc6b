#include "cli/options.h"

#include <ctype.h>
#include <math.h>
#include <popt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_REPEAT = 1000000, MAX_KERNEL = 40 };

static const struct {
  const char *name;
  const char *value;  // NULL if it takes none.
  const char *help;
  char letter;
} known[OPTION_END] = {
    [OPTION_WEIGHTS] = {"weights", "FILE", "a safetensors file", 0},
    [OPTION_RANDOM_WEIGHTS] = {"random-weights", NULL, "use seeded random weights, for timing", 0},
    [OPTION_PREFIX] = {"prefix", "P", "put before every tensor's name, dot included", 0},
    [OPTION_FIELDS] = {"fields", "N", "float32 values in a row of a .bin file", 0},
    [OPTION_MAP] = {"map", "LIST", "fields' sources, such as intensity=column4/255,time=0", 0},
    [OPTION_ORIGIN] = {"origin", "X,Y,Z", "subtract this from the points (default: as needed)", 0},
    [OPTION_OUTPUT] = {"output", "PATH", "write a .safetensors, .ply or .npy file, or a folder",
                       'o'},
    [OPTION_PNG] = {"png", "PATH", "draw it from above: a .png file, or a folder", 0},
    [OPTION_PER_POINT] = {"per-point", NULL, "give a row for each point, in the file's order", 0},
    [OPTION_LABELS] = {"labels", NULL, "keep each row's class in place of its features", 0},
    [OPTION_MEMORY_LIMIT] = {"memory-limit", "N", "work in tiles, within 500M or 2G, say", 0},
    [OPTION_VOXEL_SIZE] = {"voxel-size", "S", "a voxel's edge (default 0.05)", 0},
    [OPTION_KERNEL] = {"kernel", "K", "the kernel's edge in voxels (default 3)", 0},
    [OPTION_DEVICE] = {"device", "NAME", "cpu (the default), cuda, or cuda:N for GPU number N", 0},
    [OPTION_PRECISION] = {"precision", "NAME", "f32 (the default), bf16 or, on a GPU, tf32 or f16",
                          0},
    [OPTION_ALGORITHM] = {"algorithm", "NAME", "auto (the default), fused or, on a GPU, gemm", 0},
    [OPTION_THREADS] = {"threads", "N", "default: OMP_NUM_THREADS, or every processor", 0},
    [OPTION_ISA] = {"isa", "NAME", "avx512, avx2, neon or portable (default: the fastest)", 0},
    [OPTION_REPEAT] = {"repeat", "N", "time N runs", 0},
    [OPTION_JSON] = {"json", NULL, "print one line of JSON for each result", 0},
    [OPTION_HELP] = {"help", NULL, "show this help", 'h'},
};

static struct poptOption *add_options(struct poptOption *row, const option *ids) {
  for (; *ids; ids++) {
    *row++ = (struct poptOption){.longName = known[*ids].name,
                                 .shortName = known[*ids].letter,
                                 .argInfo = known[*ids].value ? POPT_ARG_STRING : POPT_ARG_NONE,
                                 .val = (int)*ids,
                                 .descrip = known[*ids].help,
                                 .argDescrip = known[*ids].value};
  }
  return row;
}

// popt's own integers would read 010 as 8.
static bool parse_count(const options *given, option id, int32_t most, int32_t *count) {
  const char *text = given->text[id];
  if (!text) return true;
  char *end = NULL;
  const long value = strtol(text, &end, 10);
  if (*end || value < 1 || value > most) {
    return complain("--%s must be a whole number from 1 to %d, not \"%s\"", known[id].name, most,
                    text);
  }
  *count = (int32_t)value;
  return true;
}

static bool parse_size(const options *given, option id, float *size) {
  const char *text = given->text[id];
  if (!text) return true;
  char *end = NULL;
  *size = strtof(text, &end);
  return (!*end && *size > 0 && isfinite(*size)) ||
         complain("--%s must be a positive number, not \"%s\"", known[id].name, text);
}

// 2G, 2 GB and 2GiB are all 2^31.
static bool parse_bytes(const options *given, option id, size_t *bytes) {
  const char *text = given->text[id];
  if (!text) return true;
  static const char units[] = "KMGT";
  char *end = NULL;
  double value = strtod(text, &end);
  end += strspn(end, " ");
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    value = ldexp(value, 10 * (int)(unit + 1 - units));
    end++;
  }
  const bool is_whole = !*end || strcasecmp(end, "B") == 0 || strcasecmp(end, "iB") == 0;
  // Without a unit, a small number was hardly meant as bytes.
  if (!is_whole || !(value >= (unit ? 1 : 0x1p20) && value < 0x1p63)) {
    return complain("--%s must be a size such as 500M or 2G, not \"%s\"", known[id].name, text);
  }
  *bytes = (size_t)value;
  return true;
}

static bool parse_origin(options *given) {
  const char *text = given->text[OPTION_ORIGIN];
  for (const char *at = text; at && given->origin_count < VLX_MAX_DIMS;) {
    char *end = NULL;
    const double value = given->origin[given->origin_count++] = strtod(at, &end);
    if (end == at || !isfinite(value) || (*end && *end != ',')) break;
    if (!*end) return true;
    at = end + 1;
  }
  return !text || complain("--origin must be numbers with commas between them, not \"%s\"", text);
}

static bool parse_isa(const char *text, vlx_isa *isa) {
  if (!text) return true;
  for (*isa = VLX_ISA_AUTO; vlx_isa_name(*isa); ++*isa) {
    if (strcmp(text, vlx_isa_name(*isa)) == 0) return true;
  }
  return complain("--isa must be avx512, avx2, neon or portable, not \"%s\"", text);
}

static bool parse_device(const char *text, vlx_context_options *context) {
  if (!text || strcmp(text, "cpu") == 0) return true;
  context->device = VLX_DEVICE_CUDA;
  if (strcmp(text, "cuda") == 0) return true;
  static const char prefix[] = "cuda:";
  if (strncmp(text, prefix, strlen(prefix)) == 0 && isdigit((unsigned char)text[strlen(prefix)])) {
    char *end = NULL;
    const long index = strtol(text + strlen(prefix), &end, 10);
    context->device_index = (int32_t)index;
    if (!*end && index <= INT32_MAX) return true;
  }
  return complain("--device must be cpu, cuda or cuda:N, not \"%s\"", text);
}

// Not given, it is the first; -1 if it is none.
static int index_of_name(const char *text, const char *const *names) {
  for (int i = 0; names[i]; i++) {
    if (!text || strcmp(text, names[i]) == 0) return i;
  }
  return -1;
}

static bool parse_method(options *given) {
  const int precision = index_of_name(given->text[OPTION_PRECISION], precision_names);
  const int algorithm = index_of_name(given->text[OPTION_ALGORITHM], algorithm_names);
  if (precision < 0) {
    return complain("--precision must be f32, tf32, f16 or bf16, not \"%s\"",
                    given->text[OPTION_PRECISION]);
  }
  if (algorithm < 0) {
    return complain("--algorithm must be auto, fused or gemm, not \"%s\"",
                    given->text[OPTION_ALGORITHM]);
  }
  given->context.precision = (vlx_precision)precision;
  given->context.algorithm = (vlx_conv_algorithm)algorithm;
  return true;
}

static bool parse(poptContext parser, options *given) {
  int id = 0;
  while ((id = poptGetNextOpt(parser)) > 0) {
    char *earlier = given->text[id];
    char *value = known[id].value ? poptGetOptArg(parser) : NULL;
    const bool joined = id == OPTION_MAP && earlier;
    given->text[id] =
        joined ? formatted("%s,%s", earlier, value) : formatted("%s", value ? value : "");
    free(earlier);
    free(value);
  }
  if (id != -1) {
    return complain("%s: %s", poptBadOption(parser, POPT_BADOPTION_NOALIAS), poptStrerror(id));
  }
  given->operands = poptGetArgs(parser);
  while (given->operands && given->operands[given->operand_count]) given->operand_count++;
  return parse_count(given, OPTION_FIELDS, VLX_MAX_FIELDS, &given->fields) &&
         parse_count(given, OPTION_KERNEL, MAX_KERNEL, &given->kernel) &&
         parse_count(given, OPTION_REPEAT, MAX_REPEAT, &given->repeat) &&
         parse_count(given, OPTION_THREADS, VLX_MAX_THREADS, &given->context.threads) &&
         parse_size(given, OPTION_VOXEL_SIZE, &given->voxel_size) && parse_origin(given) &&
         parse_bytes(given, OPTION_MEMORY_LIMIT, &given->memory_limit) &&
         parse_isa(given->text[OPTION_ISA], &given->context.isa) &&
         parse_device(given->text[OPTION_DEVICE], &given->context) && parse_method(given);
}

static void print_help(const command *chosen, const struct poptOption *table) {
  printf("Usage: voxlace %s %s[OPTION...]\n\n%s\n\n", chosen->name, chosen->operands,
         chosen->summary);
  for (const struct poptOption *row = table; row->longName; row++) {
    int width = row->shortName ? printf("  -%c,", row->shortName) : printf("     ");
    width += printf(" --%s %s", row->longName, row->argDescrip ? row->argDescrip : "");
    printf("%*s%s\n", 25 - width, "", row->descrip);
  }
}

static int run_on_device(const command *chosen, const options *given) {
  device on;
  const int status =
      device_open(&given->context, &on) ? chosen->run(given, &on) : report_complaint(EXIT_FAILURE);
  device_close(&on);
  return status;
}

int run_command(const command *chosen, int argc, const char **argv) {
  static const option shared[] = {OPTION_DEVICE, OPTION_PRECISION, OPTION_ALGORITHM, OPTION_THREADS,
                                  OPTION_ISA,    OPTION_JSON,      OPTION_HELP,      0};
  struct poptOption table[OPTION_END] = {0};
  add_options(add_options(table, chosen->options), shared);
  poptContext parser = poptGetContext(NULL, argc, argv, table, POPT_CONTEXT_KEEP_FIRST);

  options given = {0};
  int status = EXIT_SUCCESS;
  if (!parse(parser, &given)) {
    status = report_complaint(EXIT_USAGE);
  } else if (given.text[OPTION_HELP]) {
    print_help(chosen, table);
  } else {
    status = run_on_device(chosen, &given);
  }
  if (status == EXIT_USAGE) fprintf(stderr, "See `voxlace %s --help`.\n", chosen->name);
  for (int id = 0; id < OPTION_END; id++) free(given.text[id]);
  poptFreeContext(parser);
  return status;
}
