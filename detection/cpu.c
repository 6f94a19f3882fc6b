#include "detection/cpu.h"

const vlx_box_ops vlx_cpu_box_ops = {0};
