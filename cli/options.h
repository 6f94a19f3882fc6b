// The options of every command, in one table.
#ifndef VOXLACE_CLI_OPTIONS_H
#define VOXLACE_CLI_OPTIONS_H

#include "cli/device.h"

typedef enum option {
  OPTION_WEIGHTS = 1,
  OPTION_RANDOM_WEIGHTS,
  OPTION_PREFIX,
  OPTION_FIELDS,
  OPTION_MAP,
  OPTION_ORIGIN,
  OPTION_OUTPUT,
  OPTION_PNG,
  OPTION_PER_POINT,
  OPTION_LABELS,
  OPTION_MEMORY_LIMIT,
  OPTION_VOXEL_SIZE,
  OPTION_KERNEL,
  OPTION_DEVICE,
  OPTION_PRECISION,
  OPTION_ALGORITHM,
  OPTION_THREADS,
  OPTION_ISA,
  OPTION_REPEAT,
  OPTION_JSON,
  OPTION_HELP,
  OPTION_END,
} option;

// An option that was not given is zero. Of one given twice, the last counts; maps add up.
typedef struct options {
  char *text[OPTION_END];  // As typed; "" for an option without a value.
  int32_t fields;
  int32_t kernel;
  int32_t repeat;
  float voxel_size;
  size_t memory_limit;
  int32_t origin_count;
  double origin[VLX_MAX_DIMS];
  vlx_context_options context;
  int operand_count;
  const char **operands;
} options;

typedef struct command {
  const char *name;
  const char *operands;
  const char *summary;
  option options[OPTION_END];  // Besides those that every command takes.
  // Returns the exit status, having reported any failure.
  int (*run)(const options *given, const device *on);
} command;

// Parses the words after the command's name, and runs it. Returns the exit status.
int run_command(const command *chosen, int argc, const char **argv);

#endif
