/** A table of text, for a terminal or a block of code. */
#pragma once

#include "base/file.h"

struct uwf_columns {
	size_t count;
	/** Row by row. */
	struct uwf_strings cells;
};

void uwf_columns_deinit(struct uwf_columns *table);

/** Copies a row of `count` cells. */
void uwf_columns_add(struct uwf_columns *table, const char *const *cells);
#define UWF_COLUMNS_ADD(table, ...) uwf_columns_add(table, (const char *const[]){__VA_ARGS__})

/** Appends a line for each row. A column with no text takes no room. */
void uwf_columns_align(const struct uwf_columns *table, struct uwf_strings *lines);
