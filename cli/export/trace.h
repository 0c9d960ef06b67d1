/** A branch trace in the forms that other tools read, with its edits applied. */
#pragma once

#include "cli/export/export.h"

/** Appends its `perf script` text. */
UWF_CHECKED struct uwf_error *uwf_trace_export_text(const struct uwf_case *kase,
						    struct uwf_bytes *out);

/** Formats of `export`: that text, raw Intel PT packets, and the code for those as an ELF file. */
UWF_CHECKED struct uwf_error *uwf_export_perf(const struct uwf_export *export);
UWF_CHECKED struct uwf_error *uwf_export_pt(const struct uwf_export *export);
UWF_CHECKED struct uwf_error *uwf_export_pt_code(const struct uwf_export *export);
