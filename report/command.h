/** The shell command that repeats a result. */
#pragma once

#include "replay/targets.h"

/**
 * The `replay` of the file at @path, or if that is NULL, of @kase in the corpus at @corpus_path. It
 * names what of @spec the case does not remember. A spec with no name is a plug-in whose path is
 * not known, which the command takes from $TARGET. The caller frees it.
 */
char *uwf_report_command(const struct uwf_case *kase, const char *path, const char *corpus_path,
			 const struct uwf_target_spec *spec);
