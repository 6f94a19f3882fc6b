#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[VLX_MESSAGE_BYTES];

const char *vlx_last_error(void) { return message; }

// A message quotes what files hold, and is shown on terminals.
static void hide_control_characters(void) {
  for (char *letter = message; *letter; letter++) {
    if ((unsigned char)*letter < ' ') *letter = '?';
  }
}

void vlx_error_set(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  hide_control_characters();
}

void vlx_error_prefix(const char *format, ...) {
  char cause[VLX_MESSAGE_BYTES];
  memcpy(cause, message, sizeof cause);
  // The cause matters more than the place, so the place is what gets cut.
  const size_t cause_length = strlen(cause);
  if (cause_length + sizeof ": " >= sizeof message) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message - cause_length - 2, format, arguments);
  va_end(arguments);
  char *end = message + strlen(message);
  *end++ = ':';
  *end++ = ' ';
  memcpy(end, cause, cause_length + 1);
  hide_control_characters();
}
