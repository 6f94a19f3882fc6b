#ifndef VOXLACE_RUNTIME_CPU_H
#define VOXLACE_RUNTIME_CPU_H

#include "core/backend.h"

extern const vlx_backend vlx_cpu_backend;

#endif
