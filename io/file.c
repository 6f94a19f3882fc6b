#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/memory.h"

vlx_status vlx_fail_with_errno(const char *verb, const char *path) {
  const vlx_status status = errno == ENOMEM ? VLX_ERROR_MEMORY : VLX_ERROR_IO;
  char cause[128] = "";
  strerror_r(errno, cause, sizeof cause);
  return VLX_FAIL(status, "cannot %s %s: %s", verb, path, cause);
}

vlx_status vlx_file_open(const char *path, vlx_file *file) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  *file = (vlx_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat facts;
  if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0) {
    return vlx_fail_with_errno("read", path);
  }
  if (!S_ISREG(facts.st_mode)) {
    return VLX_FAIL(VLX_ERROR_IO, "cannot read %s: it is %s", path,
                    S_ISDIR(facts.st_mode) ? "a folder" : "not a regular file");
  }
  file->bytes = (uint64_t)facts.st_size;
  return VLX_OK;
}

void vlx_file_close(vlx_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

vlx_status vlx_file_read(const vlx_file *file, uint64_t offset, size_t bytes, void *to) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(file->descriptor, (char *)to + done, bytes - done, (off_t)(offset + done));
    if (got < 0 && errno != EINTR) return vlx_fail_with_errno("read", file->path);
    if (got == 0) {
      return VLX_FAIL(VLX_ERROR_FORMAT, "%s is cut short: it ends before byte %" PRIu64, file->path,
                      offset + bytes);
    }
    if (got > 0) done += (size_t)got;
  }
  return VLX_OK;
}

bool vlx_path_has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

bool vlx_file_starts_with(const vlx_file *file, const char *magic) {
  char start[64];
  const size_t length = strlen(magic);
  return length <= sizeof start && pread(file->descriptor, start, length, 0) == (ssize_t)length &&
         memcmp(start, magic, length) == 0;
}

static vlx_status read_text(const vlx_allocator *allocator, const vlx_file *file, size_t limit,
                            char **text) {
  if (file->bytes > limit) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%s has %" PRIu64 " bytes; the limit is %zu", file->path,
                    file->bytes, limit);
  }
  *text = vlx_allocate(allocator, file->bytes + 1);
  if (!*text) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", file->path);
  (*text)[file->bytes] = '\0';
  return vlx_file_read(file, 0, file->bytes, *text);
}

vlx_status vlx_file_read_whole(const vlx_allocator *allocator, const char *path, size_t limit,
                               char **text, size_t *bytes) {
  *text = NULL;
  vlx_file file;
  vlx_status status = vlx_file_open(path, &file);
  if (status == VLX_OK) status = read_text(allocator, &file, limit, text);
  vlx_file_close(&file);
  if (status != VLX_OK) {
    vlx_release(allocator, *text);
    *text = NULL;
  }
  *bytes = status == VLX_OK ? file.bytes : 0;
  return status;
}
