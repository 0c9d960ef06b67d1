/** A bounded cursor over one line of text. A uwf_scan_take_*() that fails does not move it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct uwf_scan {
	const char *at, *end;
};

static inline size_t uwf_scan_size(struct uwf_scan scan)
{
	return (size_t)(scan.end - scan.at);
}

static inline bool uwf_scan_is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static inline void uwf_scan_skip_blanks(struct uwf_scan *scan)
{
	const char *at = scan->at;
	// perf pads its columns widely.
	while (scan->end - at >= 8 && memcmp(at, "        ", 8) == 0)
		at += 8;
	while (at < scan->end && uwf_scan_is_blank(*at))
		at++;
	scan->at = at;
}

static inline struct uwf_scan uwf_scan_trim(struct uwf_scan scan)
{
	uwf_scan_skip_blanks(&scan);
	while (scan.at < scan.end && uwf_scan_is_blank(scan.end[-1]))
		scan.end--;
	return scan;
}

/** The text up to the next blank. Moves past the blanks after it too. */
static inline struct uwf_scan uwf_scan_word(struct uwf_scan *scan)
{
	struct uwf_scan word = {scan->at, scan->at};
	while (word.end < scan->end && !uwf_scan_is_blank(*word.end))
		word.end++;
	scan->at = word.end;
	uwf_scan_skip_blanks(scan);
	return word;
}

static inline bool uwf_scan_take(struct uwf_scan *scan, const char *text)
{
	const char *at = scan->at;
	for (; *text; text++, at++)
		if (at == scan->end || *at != *text)
			return false;
	scan->at = at;
	return true;
}

static inline bool uwf_scan_equals(struct uwf_scan scan, const char *text)
{
	return uwf_scan_take(&scan, text) && scan.at == scan.end;
}

/** Succeeds at the end of the text, or past one or more blanks. */
static inline bool uwf_scan_take_gap(struct uwf_scan *scan)
{
	if (scan->at < scan->end && !uwf_scan_is_blank(*scan->at))
		return false;
	uwf_scan_skip_blanks(scan);
	return true;
}

/** 16 for what is no hexadecimal digit. */
static inline unsigned uwf_scan_digit(char letter)
{
	unsigned digit = (unsigned)letter - '0', above_nine = ((unsigned)letter | 0x20) - 'a';
	return digit < 10 ? digit : above_nine < 6 ? above_nine + 10 : 16;
}

/** Digits in @base, whose value fits. */
static inline bool uwf_scan_take_number(struct uwf_scan *scan, unsigned base, uint64_t *value_out)
{
	const char *at = scan->at;
	uint64_t value = 0;
	for (unsigned digit; at < scan->end && (digit = uwf_scan_digit(*at)) < base; at++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	if (at == scan->at)
		return false;
	scan->at = at;
	*value_out = value;
	return true;
}
