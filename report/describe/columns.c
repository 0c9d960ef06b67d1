#include "report/describe/columns.h"

#include "base/alloc.h"
#include "base/range.h"

#include <string.h>

// One long name must not push every other row off the screen.
enum { PADDED_MAX_SIZE = 64 };

void uwf_columns_deinit(struct uwf_columns *table)
{
	uwf_strings_deinit(&table->cells);
}

void uwf_columns_add(struct uwf_columns *table, const char *const *cells)
{
	for (size_t i = 0; i < table->count; i++)
		uwf_strings_add_copy(&table->cells, cells[i]);
}

void uwf_columns_align(const struct uwf_columns *table, struct uwf_strings *lines)
{
	char *const *cells = table->cells.items;
	UWF_AUTO(uwf_freep) size_t *widths = uwf_alloc(table->count, sizeof(*widths));
	for (size_t i = 0; i < table->cells.count; i++)
		widths[i % table->count] =
			uwf_max(widths[i % table->count], strnlen(cells[i], PADDED_MAX_SIZE));
	for (size_t first = 0; first < table->cells.count; first += table->count) {
		struct uwf_bytes line = {0};
		for (size_t i = 0; i < table->count; i++)
			if (widths[i])
				uwf_bytes_printf(&line, "%-*s  ", (int)widths[i], cells[first + i]);
		while (line.size && line.data[line.size - 1] == ' ')
			line.size--;
		uwf_strings_add(lines, uwf_bytes_text(&line));
	}
}
