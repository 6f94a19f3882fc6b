#define _GNU_SOURCE  // NOLINT: the C library's own switch, for memfd_create().
#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: %s is false. The last error: %s\n", file, line, condition,
          vlx_last_error());
  abort();
}

static void *allocate(void *user, size_t bytes) {
  fuzz_budget *budget = user;
  if ((budget->countdown > 0 && --budget->countdown == 0) || bytes > budget->left) {
    budget->refused = true;
    return NULL;
  }
  budget->left -= bytes;
  budget->live++;
  void *memory = NULL;
  CHECK(posix_memalign(&memory, 64, bytes) == 0);
  return memory;
}

static void release(void *user, void *memory) {
  ((fuzz_budget *)user)->live--;
  free(memory);
}

vlx_context *fuzz_open(fuzz_budget *budget, size_t isa) {
  vlx_context_options options = {.threads = 1, .allocator = {allocate, release, budget}};
  options.isa = (vlx_isa)(isa % (VLX_ISA_NEON + 1));
  if (!vlx_isa_supported(options.isa)) options.isa = VLX_ISA_PORTABLE;
  vlx_context *context = NULL;
  CHECK(vlx_context_create(&options, &context) == VLX_OK);
  return context;
}

void fuzz_close(vlx_context *context, const fuzz_budget *budget) {
  vlx_context_destroy(context);
  CHECK(budget->live == 0);
}

bool fuzz_succeeded(vlx_status status, const fuzz_budget *budget) {
  if (status == VLX_OK) return true;
  CHECK(status != VLX_ERROR_MEMORY || budget->refused);
  const char *message = vlx_last_error();
  CHECK(*message);
  for (; *message; message++) CHECK((unsigned char)*message >= ' ');
  return false;
}

// A cloud's name gives its format, so the file in memory gets a link with a name. The path goes
// through a descriptor: libFuzzer learns from compared strings, and a random one would vary a run.
static char folder[] = "/tmp/voxlace-fuzz-XXXXXX";
static char path[64];

static void remove_folder(void) {
  unlink(path);
  rmdir(folder);
}

const char *fuzz_file(const char *extension, const void *head, size_t head_bytes, const void *body,
                      size_t body_bytes) {
  static int descriptor = -1;
  static int links = -1;
  if (descriptor < 0) {
    descriptor = memfd_create("input", 0);
    CHECK(descriptor >= 0 && mkdtemp(folder) && atexit(remove_folder) == 0);
    links = open(folder, O_RDONLY);
  }
  if (!*path || strcmp(strrchr(path, '.'), extension) != 0) {
    char target[32];
    snprintf(target, sizeof target, "/proc/self/fd/%d", descriptor);
    unlink(path);
    snprintf(path, sizeof path, "/proc/self/fd/%d/input%s", links, extension);
    CHECK(symlink(target, path) == 0);
  }
  CHECK(pwrite(descriptor, head, head_bytes, 0) == (ssize_t)head_bytes);
  CHECK(pwrite(descriptor, body, body_bytes, (off_t)head_bytes) == (ssize_t)body_bytes);
  CHECK(ftruncate(descriptor, (off_t)(head_bytes + body_bytes)) == 0);
  return path;
}

void *fuzz_array(size_t count, size_t size) {
  void *memory = calloc(count + (count == 0), size);
  CHECK(memory);
  return memory;
}
