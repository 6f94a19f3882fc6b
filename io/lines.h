// Reads text as people save it: a line at a time, in cells, and as numbers.
#ifndef VOXLACE_IO_LINES_H
#define VOXLACE_IO_LINES_H

#include <locale.h>

#include "io/file.h"

enum { VLX_MAX_LINE_BYTES = 1 << 16 };

// Sets `*mark` to the length of a leading UTF-8 byte-order mark, and refuses wider encodings.
vlx_status vlx_text_start(const char *text, size_t bytes, size_t *mark);

typedef struct vlx_lines {
  const vlx_file *file;
  uint64_t offset;  // Of the next line.
  uint64_t number;  // Of the last line, from 1.
  size_t begin;     // The unread part of `buffer`, which a zero follows.
  size_t end;
  char buffer[4 * VLX_MAX_LINE_BYTES];
} vlx_lines;

// Goes to `offset`, where line `number` ended.
void vlx_lines_seek(vlx_lines *lines, const vlx_file *file, uint64_t offset, uint64_t number);

// The next line that is not blank, without leading spaces or its LF, CRLF or CR; NULL at the end.
// The caller may change it, and it is valid until the next call.
vlx_status vlx_lines_next(vlx_lines *lines, char **line);

// Cuts the next cell off `*rest`, without the spaces and quotes around it; NULL after the last.
// The separator ' ' stands for any run of spaces and tabs.
char *vlx_next_cell(char **rest, char separator);

// These take the whole of `text`, which may be NULL. `c_locale` is newlocale()'s "C".
bool vlx_parse_number(const char *text, locale_t c_locale, double *value);
bool vlx_parse_count(const char *text, uint64_t *count);

#endif
