/** The formats of `export`. */
#pragma once

#include "cli/verb.h"

struct uwf_export {
	const struct uwf_cli *cli;
	const struct uwf_target_options *target;
	const struct uwf_case *kase;
	const char *path;
};

/** Each writes the file and prints the result. */
UWF_CHECKED struct uwf_error *uwf_export_c(const struct uwf_export *export);
UWF_CHECKED struct uwf_error *uwf_export_core(const struct uwf_export *export);

/** Prints that @kase was written. @what is such as "a core". */
void uwf_export_announce(const struct uwf_export *export, const struct uwf_case *kase,
			 const char *what);
