/** A minidump's strings: a u32 size in bytes, and then UTF-16. */
#pragma once

#include "base/bytes.h"
#include "base/reader.h"

/** The string at @off in @file, as UTF-8. Empty if it is damaged. The caller frees it. */
char *uwf_minidump_string_read(struct uwf_reader file, uint64_t off);

/** What is not UTF-8 becomes a question mark. */
void uwf_minidump_string_put(const char *text, struct uwf_bytes *out);
