#ifndef VOXLACE_CLI_COMMANDS_H
#define VOXLACE_CLI_COMMANDS_H

#include "cli/options.h"

extern const command command_run;
extern const command command_info;
extern const command command_bench_kernel_map;
extern const command command_bench_peak;
extern const command command_selftest;

#endif
