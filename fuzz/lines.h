/** Lists that people edit: one entry on a line, and comments that start with #. */
#pragma once

#include "base/file.h"

/** @line has no blanks at its ends and no tabs, and may be changed. @number counts from 1. */
typedef struct uwf_error *uwf_line_visitor(void *context, char *line, size_t number);

/** Visits each entry. An error ends the walk, and gets the file and line as its context. */
UWF_CHECKED struct uwf_error *uwf_lines_each(const char *path, uwf_line_visitor *visit,
					     void *context);

/** Adds a line, with the line end that the file has. The file need not exist. */
UWF_CHECKED struct uwf_error *uwf_lines_append(const char *path, const char *line);
