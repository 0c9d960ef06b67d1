/** A branch trace in the forms that other tools read, with its edits applied. */
#pragma once

#include "core/case.h"

/** Append `perf script` text, raw Intel PT packets, and the code for those as an ELF file. */
UWF_CHECKED struct uwf_error *uwf_trace_export_text(const struct uwf_case *kase, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_trace_export_packets(const struct uwf_case *kase, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_trace_export_code(const struct uwf_case *kase, struct uwf_bytes *out);
