// What happens when the vendor does not take a call.
#include <stdarg.h>
#include <stdio.h>

#include "runtime/fallback/fallback.h"

enum { REASON_BYTES = 256 };

// Apart from vlx_last_error(), since a call that falls back has not failed.
static _Thread_local char given_reason[REASON_BYTES];

vlx_status vlx_backend_decline(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(given_reason, sizeof given_reason, format, arguments);
  va_end(arguments);
  return VLX_ERROR_UNSUPPORTED;
}

bool vlx_offer_open(vlx_offer *offer) {
  given_reason[0] = '\0';
  if (offer->arena) offer->scope = vlx_arena_open(offer->arena);
  return !offer->obstacle;
}

static void describe(const vlx_offer *offer, const char *outcome, char *text, size_t bytes) {
  const char *backend = offer->context->backend.name;
  if (!offer->present) {
    snprintf(text, bytes, "the back end \"%.100s\" lacks %s, %s", backend, offer->name, outcome);
    return;
  }
  const char *reason = given_reason[0] ? given_reason : "it gave no reason";
  snprintf(text, bytes, "the back end \"%.100s\" %s %s (%s), %s", backend,
           offer->obstacle ? "cannot take" : "declined", offer->name,
           offer->obstacle ? offer->obstacle : reason, outcome);
}

vlx_status vlx_offer_withdraw(const vlx_offer *offer) {
  if (offer->arena) vlx_arena_close(offer->arena, offer->scope, VLX_ERROR_UNSUPPORTED);
  const vlx_context_options *options = &offer->context->options;
  char text[2 * REASON_BYTES];
  if (options->strict) {
    describe(offer, "and the context is strict", text, sizeof text);
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "%s", text);
  }
  atomic_bool *reported = &vlx_fallback_of(offer->context)->reported[offer->index];
  if (options->logger.log && !atomic_exchange(reported, true)) {
    describe(offer, "so the CPU runs it", text, sizeof text);
    options->logger.log(options->logger.user, text);
  }
  return VLX_OK;
}
