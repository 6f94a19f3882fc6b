// Reads and replaces files. Every message names the path and the cause.
#ifndef VOXLACE_IO_FILE_H
#define VOXLACE_IO_FILE_H

#include <stdio.h>

#include "voxlace/context.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file formats are little-endian");

// Sets the message "cannot `verb` `path`: cause", and returns the status that suits errno.
vlx_status vlx_fail_with_errno(const char *verb, const char *path);

// Reads a file of at most `limit` bytes. `*text` has a zero after its `*bytes` bytes, and is for
// vlx_release(); on failure it is NULL.
vlx_status vlx_file_read_whole(const vlx_allocator *allocator, const char *path, size_t limit,
                               char **text, size_t *bytes);

// A regular file, open for reading. Threads may share one.
typedef struct vlx_file {
  const char *path;  // Borrowed.
  int descriptor;
  uint64_t bytes;
} vlx_file;

// Close `file` whether or not this succeeds.
vlx_status vlx_file_open(const char *path, vlx_file *file);
void vlx_file_close(vlx_file *file);

// Reads exactly `bytes` bytes.
vlx_status vlx_file_read(const vlx_file *file, uint64_t offset, size_t bytes, void *to);

// `extension` has its dot, and matches in any letter case.
bool vlx_path_has_extension(const char *path, const char *extension);
bool vlx_file_starts_with(const vlx_file *file, const char *magic);

// Makes what `fill` writes the contents of `path`, as vlx_file_write() does. `fill` returns false
// at its first failed write.
vlx_status vlx_file_replace(const char *path, bool (*fill)(FILE *stream, const void *job),
                            const void *job);

#endif
