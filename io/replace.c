// Replaces a file in one step. The new contents go into a draft that has no name, so that it
// vanishes with the process, however that ends. Once whole, it is linked and renamed.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): for O_TMPFILE.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/integer.h"
#include "io/file.h"
#include "voxlace/io.h"

typedef struct draft {
  const char *target;
  int folder_length;  // Of the start of `target`, with its slash.
  int descriptor;
  FILE *stream;
  char handle[32];  // The path under /proc that leads to a draft without a name.
  bool named;
  char name[PATH_MAX];
} draft;

// An interrupt must wait until a draft's name is gone again.
static void hold_interrupts(void) {
  static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
  sigset_t held;
  sigemptyset(&held);
  for (size_t i = 0; i < VLX_LENGTH(interrupts); i++) sigaddset(&held, interrupts[i]);
  pthread_sigmask(SIG_BLOCK, &held, NULL);
}

// Links the draft, or creates it if it is not open. Beside the target, because a rename cannot
// cross file systems.
static bool give_name(draft *self) {
  hold_interrupts();
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(self->name, PATH_MAX, "%.*s.voxlace-%ld-%u.tmp", self->folder_length, self->target,
                 (long)getpid(), attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return false;
    }
    if (self->descriptor >= 0) {
      self->named = linkat(AT_FDCWD, self->handle, AT_FDCWD, self->name, AT_SYMLINK_FOLLOW) == 0;
    } else {
      self->descriptor = open(self->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
      self->named = self->descriptor >= 0;
    }
    if (self->named || errno != EEXIST) return self->named;
  }
}

// Fails on file systems such as NFS and FAT, and without /proc.
static bool open_nameless(draft *self) {
  char folder[PATH_MAX];
  if (snprintf(folder, PATH_MAX, "%.*s.", self->folder_length, self->target) >= PATH_MAX) {
    return false;
  }
  self->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
  if (self->descriptor < 0) return false;
  snprintf(self->handle, sizeof self->handle, "/proc/self/fd/%d", self->descriptor);
  if (access(self->handle, F_OK) == 0) return true;
  close(self->descriptor);
  self->descriptor = -1;
  return false;
}

// `old` is NULL for a new file.
static bool open_draft(draft *self, const struct stat *old) {
  const char *slash = strrchr(self->target, '/');
  self->folder_length = slash ? (int)(slash + 1 - self->target) : 0;
  if (!open_nameless(self) && !give_name(self)) return false;
  // Some file systems have no modes, and refuse.
  if (old) fchmod(self->descriptor, old->st_mode & ACCESSPERMS);
  self->stream = fdopen(self->descriptor, "w");
  return self->stream != NULL;
}

// A write may have failed without `fill` noticing, and later ones may have found room again.
static bool fill_and_flush(FILE *stream, bool (*fill)(FILE *, const void *), const void *job) {
  return fill(stream, job) && !ferror(stream) && fflush(stream) == 0;
}

// After fsync(), closing has no failure left to report.
static bool publish(draft *self) {
  return fsync(self->descriptor) == 0 && (self->named || give_name(self)) &&
         rename(self->name, self->target) == 0;
}

static void close_draft(const draft *self, bool published) {
  if (self->stream) {
    fclose(self->stream);
  } else if (self->descriptor >= 0) {
    close(self->descriptor);
  }
  if (self->named && !published) unlink(self->name);
}

static vlx_status write_in_place(const char *path, bool (*fill)(FILE *, const void *),
                                 const void *job) {
  FILE *stream = fopen(path, "we");
  const vlx_status status =
      stream && fill_and_flush(stream, fill, job) ? VLX_OK : vlx_fail_with_errno("write", path);
  if (stream) fclose(stream);
  return status;
}

// A rename ignores the old file's mode, and root may write to anything.
static bool is_protected(const char *path, const struct stat *file) {
  errno = EACCES;
  return !(file->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) ||
         faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0;
}

vlx_status vlx_file_replace(const char *path, bool (*fill)(FILE *stream, const void *job),
                            const void *job) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  // A rename would put a file in the place of a device or a pipe.
  if (exists && !S_ISREG(old.st_mode)) return write_in_place(path, fill, job);
  if (exists && is_protected(path, &old)) return vlx_fail_with_errno("write", path);

  sigset_t callers;
  pthread_sigmask(SIG_BLOCK, NULL, &callers);
  char resolved[PATH_MAX];
  draft self = {.target = exists ? realpath(path, resolved) : path, .descriptor = -1};
  const bool published = self.target && open_draft(&self, exists ? &old : NULL) &&
                         fill_and_flush(self.stream, fill, job) && publish(&self);
  const vlx_status status = published ? VLX_OK : vlx_fail_with_errno("write", path);
  close_draft(&self, published);
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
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
