#include "core/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { DEFAULT_CONTROL = 0x1f80, EXCEPTION_FLAGS = 0x3f };
static uint64_t read_control(void) { return _mm_getcsr() & ~EXCEPTION_FLAGS; }
static void write_control(uint64_t control) { _mm_setcsr((unsigned)control); }

#elif defined(__aarch64__)

enum { DEFAULT_CONTROL = 0 };
static uint64_t read_control(void) {
  uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
static void write_control(uint64_t control) { __asm__ volatile("msr fpcr, %0" : : "r"(control)); }

#else
#include <fenv.h>

enum { DEFAULT_CONTROL = FE_TONEAREST };
static uint64_t read_control(void) { return (uint64_t)fegetround(); }
static void write_control(uint64_t control) { fesetround((int)control); }

#endif

vlx_float_mode vlx_float_mode_enter(void) {
  const vlx_float_mode callers = {read_control()};
  if (callers.control != DEFAULT_CONTROL) write_control(DEFAULT_CONTROL);
  return callers;
}

void vlx_float_mode_leave(vlx_float_mode callers) {
  if (callers.control != DEFAULT_CONTROL) write_control(callers.control);
}
