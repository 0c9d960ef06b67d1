/** Builds gdb's command line for a case. Nothing from the case becomes a command. */
#pragma once

#include "base/file.h"
#include "corpus/export/module_files.h"

/** The program and its first options. */
void uwf_gdb_command_begin(struct uwf_strings *argv);

void uwf_gdb_command_add(struct uwf_strings *argv, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/** Has gdb read the recorded program's symbols and unwind tables, at their recorded addresses. */
void uwf_gdb_command_add_symbols(struct uwf_strings *argv, const struct uwf_layout *layout,
				 const struct uwf_module_files *files);
