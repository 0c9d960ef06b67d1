/** A `.uwf` file: one case with all that it needs. */
#pragma once

#include "core/case.h"

/** The case's modules must be loaded. */
UWF_CHECKED struct uwf_error *uwf_case_save(const struct uwf_case *kase, const char *path);
UWF_CHECKED struct uwf_error *uwf_case_load(const char *path, struct uwf_case **case_out);

/** The same, for the file's content before compression. */
void uwf_case_encode(const struct uwf_case *kase, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_case_decode(struct uwf_reader content,
					      struct uwf_case **case_out);
