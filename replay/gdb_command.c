#include "replay/gdb_command.h"

#include <inttypes.h>
#include <string.h>

void uwf_gdb_command_begin(struct uwf_strings *argv)
{
	// A module from a case could hold a script for gdb.
	static const char *const start[] = {"gdb", "-q", "-iex", "set auto-load no"};
	for (size_t i = 0; i < UWF_COUNT(start); i++)
		uwf_strings_add_copy(argv, start[i]);
}

void uwf_gdb_command_add(struct uwf_strings *argv, const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	uwf_strings_add_copy(argv, "-ex");
	uwf_strings_add_copy(argv, uwf_bytes_text(&text));
}

static bool is_plain(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!strchr("/._+-", *at) && !(*at >= '0' && *at <= '9') &&
		    !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
			return false;
	return *text;
}

void uwf_gdb_command_add_symbols(struct uwf_strings *argv, const struct uwf_layout *layout,
				 const struct uwf_module_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].path && is_plain(files->items[i].path))
			uwf_gdb_command_add(argv, "add-symbol-file %s -o 0x%" PRIx64,
					    files->items[i].path, layout->placements[i].bias);
}
