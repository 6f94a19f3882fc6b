#include "cli/signals.h"

#include <pthread.h>
#include <signal.h>

static pthread_t main_thread;
static _Thread_local volatile sig_atomic_t is_main_thread;

// The main thread holds interrupts back while a temporary file has a name. The kernel then picks a
// worker, which must not end the program in its place.
static void end_on_main_thread(int number) {
  if (is_main_thread) signal(number, SIG_DFL);
  pthread_kill(main_thread, number);
}

void signals_prepare(void) {
  signal(SIGXFSZ, SIG_IGN);  // A file past `ulimit -f` is then a failed write, with a message.
  main_thread = pthread_self();
  is_main_thread = 1;
  static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  for (size_t i = 0; i < sizeof interrupts / sizeof *interrupts; i++) {
    // What is ignored, as under nohup, stays so.
    if (signal(interrupts[i], end_on_main_thread) == SIG_IGN) signal(interrupts[i], SIG_IGN);
  }
}
