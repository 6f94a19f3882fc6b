#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/signals.h"

static const command *const commands[] = {
    &command_run,        &command_info,     &command_bench_kernel_map,
    &command_bench_peak, &command_selftest, NULL};

static void print_help(FILE *stream) {
  fputs("voxlace runs sparse convolutional networks on point clouds.\n", stream);
  for (const command *const *each = commands; *each; each++) {
    fprintf(stream, "\n  voxlace %s %s[OPTION...]\n      %.*s\n", (*each)->name, (*each)->operands,
            (int)strcspn((*each)->summary, "\n"), (*each)->summary);
  }
  fputs("\n`voxlace COMMAND --help` lists its options; `voxlace --version` gives the version.\n",
        stream);
}

// How many of the leading words spell `name`; 0 if they do not.
static int words_of_name(const char *name, int argc, const char **argv) {
  for (int word = 0; word < argc; word++) {
    const size_t length = strcspn(name, " ");
    if (strlen(argv[word]) != length || strncmp(argv[word], name, length) != 0) break;
    if (!name[length]) return word + 1;
    name += length + 1;
  }
  return 0;
}

static int dispatch(int argc, const char **argv) {
  for (const command *const *each = commands; *each; each++) {
    const int words = words_of_name((*each)->name, argc, argv);
    if (words > 0) return run_command(*each, argc - words, argv + words);
  }
  const char *last = argc > 0 ? argv[argc - 1] : "";
  if (argc == 1 && strcmp(last, "--version") == 0) {
    printf("voxlace %s\n", vlx_version());
  } else if (strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0) {
    print_help(stdout);
  } else {
    if (argc > 0) {
      fprintf(stderr, "voxlace: \"%s%s%s\" is not a command\n\n", argv[0], argc > 1 ? " " : "",
              argc > 1 ? argv[1] : "");
    }
    print_help(stderr);
    return EXIT_USAGE;
  }
  return EXIT_SUCCESS;
}

int main(int argc, const char **argv) {
  signals_prepare();
  const int status = dispatch(argc - 1, argv + 1);
  if (fflush(stdout) == 0 && !ferror(stdout)) return status;
  complain("cannot write the standard output: %s", strerror(errno));
  return report_complaint(EXIT_FAILURE);
}
