#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/memory.h"
#include "voxlace/io.h"

static vlx_status fail_with_errno(const char *verb, const char *path) {
  char cause[128] = "";
  strerror_r(errno, cause, sizeof cause);
  return VLX_FAIL(VLX_ERROR_IO, "cannot %s %s: %s", verb, path, cause);
}

vlx_status vlx_file_open(const char *path, vlx_file *file) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  *file = (vlx_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat facts;
  if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0) {
    return fail_with_errno("read", path);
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
    if (got < 0 && errno != EINTR) return fail_with_errno("read", file->path);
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

// Closes `stream`. On failure errno is that of the first thing that failed.
static bool close_after(FILE *stream, bool written) {
  const int first_error = errno;
  const bool closed = fclose(stream) == 0;
  if (!written) errno = first_error;
  return written && closed;
}

// Opens a new file beside `target`: a rename cannot cross file systems.
static FILE *open_temporary(const char *target, char name[PATH_MAX]) {
  const char *slash = strrchr(target, '/');
  const int folder_length = slash ? (int)(slash + 1 - target) : 0;
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(name, PATH_MAX, "%.*s.voxlace-%ld-%u.tmp", folder_length, target, (long)getpid(),
                 attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return NULL;
    }
    FILE *stream = fopen(name, "wxe");
    if (stream || errno != EEXIST) return stream;
  }
}

vlx_status vlx_file_replace(const char *path, bool (*fill)(FILE *stream, const void *job),
                            const void *job) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // A rename would put a file in the place of a device or a pipe.
    FILE *stream = fopen(path, "we");
    return stream && close_after(stream, fill(stream, job)) ? VLX_OK
                                                            : fail_with_errno("write", path);
  }

  char resolved[PATH_MAX];
  char temporary[PATH_MAX];
  const char *target = exists ? realpath(path, resolved) : path;
  FILE *stream = target ? open_temporary(target, temporary) : NULL;
  if (!stream) return fail_with_errno("write", path);
  // Some file systems have no modes, and refuse.
  if (exists) fchmod(fileno(stream), old.st_mode & ACCESSPERMS);
  const bool written = fill(stream, job) && fflush(stream) == 0 && fsync(fileno(stream)) == 0;
  if (close_after(stream, written) && rename(temporary, target) == 0) return VLX_OK;
  const vlx_status status = fail_with_errno("write", path);
  unlink(temporary);
  return status;
}

typedef struct span {
  const void *data;
  size_t bytes;
} span;

static bool write_span(FILE *stream, const void *job) {
  const span *contents = job;
  return contents->bytes == 0 || fwrite(contents->data, contents->bytes, 1, stream) == 1;
}

vlx_status vlx_file_write(const char *path, const void *data, size_t bytes) {
  VLX_REQUIRE_POINTER(path);
  if (bytes > 0) VLX_REQUIRE_POINTER(data);
  return vlx_file_replace(path, write_span, &(span){.data = data, .bytes = bytes});
}
