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
UWF_CHECKED struct uwf_error *uwf_export_minidump(const struct uwf_export *export);

/** Appends its `perf script` text. */
UWF_CHECKED struct uwf_error *uwf_trace_export_text(const struct uwf_case *kase,
						    struct uwf_bytes *out);

/** Formats of `export`: that text, raw Intel PT packets, and the code for those as an ELF file. */
UWF_CHECKED struct uwf_error *uwf_export_perf(const struct uwf_export *export);
UWF_CHECKED struct uwf_error *uwf_export_pt(const struct uwf_export *export);
UWF_CHECKED struct uwf_error *uwf_export_pt_code(const struct uwf_export *export);
