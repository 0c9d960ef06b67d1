#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/alloc.h"

void uwf_hex_encode(const void *bytes, size_t size, char *text)
{
	static const char digits[] = "0123456789abcdef";
	for (const uint8_t *byte = bytes; size--; byte++) {
		*text++ = digits[*byte >> 4];
		*text++ = digits[*byte & 15];
	}
	*text = '\0';
}

static int digit_value(char digit)
{
	if (!isxdigit((unsigned char)digit))
		return -1;
	return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

bool uwf_hex_decode(const char *text, size_t size, void *bytes)
{
	for (uint8_t *byte = bytes; size--; byte++) {
		int high = digit_value(*text++);
		int low = high < 0 ? -1 : digit_value(*text++);
		if (low < 0)
			return false;
		*byte = (uint8_t)(high << 4 | low);
	}
	return true;
}

bool uwf_number_parse(const char *text, uint64_t *value_out)
{
	// Base 0 would read a zero-padded decimal as octal.
	int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, base);
	if (!isdigit((unsigned char)text[0]) || errno || *end)
		return false;
	*value_out = value;
	return true;
}

bool uwf_text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool uwf_text_ends(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *uwf_path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool uwf_library_is_runtime(const char *name)
{
	static const char *const starts[] = {"libc.so", "ld-linux", "libasan.so", "libubsan.so",
					     "libclang_rt."};
	return UWF_FIND(item, starts, sizeof(starts) / sizeof(starts[0]),
			uwf_text_starts(name, *item));
}

const char *uwf_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

struct uwf_signal_name uwf_signal_format(uint32_t signal)
{
	struct uwf_signal_name name;
	const char *known = signal <= UWF_SIGNAL_MAX ? sigabbrev_np((int)signal) : NULL;
	if (known)
		snprintf(name.text, sizeof(name.text), "SIG%s", known);
	else
		snprintf(name.text, sizeof(name.text), "SIG%u", signal);
	return name;
}

static uint64_t signal_number(const char *name)
{
	uint64_t number = 0;
	if (uwf_number_parse(name, &number))
		return number;
	if (strcasecmp(name, "IO") == 0)
		return SIGIO;
	bool above = strncasecmp(name, "RTMIN", 5) == 0;
	if (above || strncasecmp(name, "RTMAX", 5) == 0) {
		if (name[5] && (name[5] != (above ? '+' : '-') ||
				!uwf_number_parse(name + 6, &number) || number > UWF_SIGNAL_MAX))
			return 0;
		return above ? (uint64_t)SIGRTMIN + number : (uint64_t)SIGRTMAX - number;
	}
	for (int signal = 1; signal <= UWF_SIGNAL_MAX; signal++)
		if (sigabbrev_np(signal) && strcasecmp(name, sigabbrev_np(signal)) == 0)
			return (uint64_t)signal;
	return 0;
}

bool uwf_signal_parse(const char *text, uint32_t *signal_out)
{
	uint64_t number = signal_number(strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text);
	if (number < 1 || number > UWF_SIGNAL_MAX)
		return false;
	*signal_out = (uint32_t)number;
	return true;
}

/** Marks that reorder text could make one name look like another. */
static bool is_harmless(wchar_t wide)
{
	bool reorders = (wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
	return iswprint((wint_t)wide) && !reorders;
}

char *uwf_text_escape(const char *text, struct uwf_bytes *out)
{
	for (size_t left = strlen(text); left;) {
		wchar_t wide;
		size_t size = mbrtowc(&wide, text, left, &(mbstate_t){0});
		if (size <= left && is_harmless(wide)) {
			uwf_bytes_put(out, text, size);
		} else {
			uwf_bytes_printf(out, "\\x%02x", (unsigned char)*text);
			size = 1;
		}
		text += size;
		left -= size;
	}
	return uwf_bytes_text(out);
}
