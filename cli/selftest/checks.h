// Seeded work, and the hashes that its results have on every machine.
#ifndef VOXLACE_CLI_SELFTEST_CHECKS_H
#define VOXLACE_CLI_SELFTEST_CHECKS_H

#include "cli/common.h"

typedef struct check {
  const char *name;
  vlx_layout layout;
  void (*build)(vlx_builder *builder);
  int32_t points;  // In each scan.
  bool trains;
  uint64_t recorded;
} check;

enum { CHECK_COUNT = 5 };
extern const check checks[CHECK_COUNT];

bool check_run(const check *self, const vlx_context *context, uint64_t *hash);

#endif
