// Turns the lines of a source of text into rows.
#ifndef VOXLACE_IO_TEXT_ROWS_H
#define VOXLACE_IO_TEXT_ROWS_H

#include "io/source.h"

// Whether a line of a loose source is a comment, or has nothing but separators.
bool vlx_text_is_filler(const char *line);

// Counts the lines of points ahead, up to just past `most`, and leaves them unread. `*promised` is
// the sum of the counts among them.
vlx_status vlx_text_count_lines(vlx_source *source, uint64_t most, uint64_t *count,
                                uint64_t *promised);
// Refuses fewer lines than the source's count; or more, if it ends with its points.
vlx_status vlx_text_check_lines(vlx_source *source);
// If the file is too small for its lines to have all their cells, refuses the first that has not.
vlx_status vlx_text_check_width(vlx_source *source);

// Parses the next `count` lines of points.
vlx_status vlx_text_read_rows(vlx_source *source, size_t count, char *rows);

#endif
