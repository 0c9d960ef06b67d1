/** Numbers, hex and signal names as text. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

/** Writes 2 * @size lower-case digits and a terminator. */
void uwf_hex_encode(const void *bytes, size_t size, char *text);

/** Reads 2 * @size digits. Returns false at anything else. */
bool uwf_hex_decode(const char *text, size_t size, void *bytes);

/** Accepts all of @text as a decimal number, or a hexadecimal one after `0x`. */
bool uwf_number_parse(const char *text, uint64_t *value_out);

bool uwf_text_starts(const char *text, const char *prefix);
bool uwf_text_ends(const char *text, const char *suffix);

const char *uwf_path_name(const char *path);

/** Whether a shared object of this name is libc, the loader or a sanitizer's runtime. */
bool uwf_library_is_runtime(const char *name);

const char *uwf_plural(uint64_t count);
/** The two arguments of a format such as "%zu case%s". */
#define UWF_COUNTED(count) (count), uwf_plural(count)

enum { UWF_SIGNAL_MAX = 64 };

struct uwf_signal_name {
	char text[24];
};

/** "SIGPROF", or "SIG36" for a signal with no fixed name. */
struct uwf_signal_name uwf_signal_format(uint32_t signal);

/** Accepts "SIGPROF", "prof", "SIGRTMIN+2", "SIG36" and "27". */
bool uwf_signal_parse(const char *text, uint32_t *signal_out);

/** Appends @text with all that is not printable as \xNN, and returns all of @out. */
char *uwf_text_escape(const char *text, struct uwf_bytes *out);
