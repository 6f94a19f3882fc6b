#ifndef VOXLACE_NET_RUNNER_H
#define VOXLACE_NET_RUNNER_H

#include "net/report.h"

struct vlx_runner {
  vlx_frame frame;
  vlx_pool pool;
  vlx_report report;
  vlx_scan *scans;  // From the context's allocator.
  int32_t scan_capacity;
};

#endif
