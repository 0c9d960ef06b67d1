/** Executable files: where they are, and what it takes to run them. */
#pragma once

#include "base/error.h"
#include "core/arch/arch.h"

/** The file that execvp() would run for @name, or NULL. The caller frees it. */
char *uwf_program_find(const char *name);

/** The architecture of the 64-bit ELF file at @path. NULL for any other, and any other file. */
const struct uwf_arch *uwf_program_arch(const char *path);

/** Whether that file names a dynamic loader. */
bool uwf_program_has_loader(const char *path);

/** One of the files for @arch that are installed beside this program. The caller frees the path. */
UWF_CHECKED struct uwf_error *uwf_program_locate_helper(const struct uwf_arch *arch,
							const char *file, char **path_out);
