#include "capture/logs/pattern.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { HEX_DIGITS_MAX = 16, GAP_MAX_SIZE = 400, WRAPPED_MIN_SIZE = 30 };

static bool accepts(char kind, char byte, bool is_first)
{
	unsigned char code = (unsigned char)byte;
	switch (kind) {
	case 'd':
		return isdigit(code) || (is_first && byte == '-');
	case 'p':
		return byte && strchr("rwxsp-", byte);
	case 'r':
		return is_first ? islower(code) : isalnum(code) || byte == '_';
	case 'R':
	case 's':
		return is_first ? isupper(code) : isalnum(code) || byte == '_';
	case 'w':
		return isalnum(code) || byte == '_';
	default:
		return isxdigit(code);
	}
}

bool uwf_pattern_may_start(const char *pattern, char first)
{
	return pattern[0] == '%' ? accepts(pattern[1], first, true) : pattern[0] == first;
}

size_t uwf_pattern_hex_length(const char *text)
{
	size_t length = 0;
	while (length <= HEX_DIGITS_MAX && isxdigit((unsigned char)text[length]))
		length++;
	return length;
}

/** Adds to @field what its kind accepts of @text, and returns the rest. */
static const char *extend(struct uwf_pattern_field *field, char kind, const char *text)
{
	size_t length = strlen(field->text);
	while (length < UWF_PATTERN_FIELD_SIZE - 1 && accepts(kind, *text, !length))
		field->text[length++] = *text++;
	field->text[length] = '\0';
	return text;
}

static bool convert(struct uwf_pattern_field *field, char kind)
{
	size_t length = strlen(field->text);
	uint32_t signal = 0;
	field->value = 0;
	if (kind == 's') {
		field->value = uwf_signal_parse(field->text, &signal) ? signal : 0;
		return field->value;
	}
	if (kind == 'd') {
		// Go prints a negative code as unsigned. Both spellings give the same bits.
		field->value = strtoull(field->text, NULL, 10);
		return length && isdigit((unsigned char)field->text[length - 1]);
	}
	if (strchr("wprR", kind))
		return length;
	size_t width = kind == 'W'		      ? HEX_DIGITS_MAX
		       : isdigit((unsigned char)kind) ? (size_t)(kind - '0')
						      : length;
	if (!length || length != width || length > HEX_DIGITS_MAX)
		return false;
	field->value = strtoull(field->text, NULL, 16);
	return true;
}

/** Whether a number that ends a long phrase goes on in the next line, which holds nothing else. */
static bool is_wrapped(const struct uwf_pattern_match *match, const char *end)
{
	if (*end != '\n' || end - match->start < WRAPPED_MIN_SIZE)
		return false;
	size_t length = uwf_pattern_hex_length(end + 1);
	const char *after = end + 1 + length;
	if (!length || *after != '\n')
		return length && !*after;
	// A blank line with a line number would look like a wrapped number.
	return strtoull(after + 1, NULL, 10) != strtoull(end + 1, NULL, 10) + 1;
}

static bool match_from(const char *pattern, const char *text, struct uwf_pattern_match *match,
		       size_t index);

static bool match_field(const char *pattern, const char *text, struct uwf_pattern_match *match,
			size_t index)
{
	char kind = pattern[1];
	struct uwf_pattern_field *field = &match->fields[index];
	field->text[0] = '\0';
	text = extend(field, kind, text + (*text == '\n'));
	if (kind == 'u' && is_wrapped(match, text))
		text = extend(field, kind, text + 1);
	// No other unpadded number starts with a zero.
	if (kind == 'u' && !*text && strcmp(field->text, "0") != 0)
		return false;
	for (bool joined = false;; joined = true) {
		// Converting comes last, since nearly every attempt fails on the next byte.
		if (*field->text && !isalnum((unsigned char)*text) &&
		    match_from(pattern + 2, text, match, index + 1) && convert(field, kind))
			return true;
		if (joined || *text != '\n' || !accepts(kind, text[1], false))
			return false;
		text = extend(field, kind, text + 1);
	}
}

static const char *skip_gap(const char *pattern, const char *text)
{
	size_t length = strcspn(pattern, " ~%");
	return memmem(text, strnlen(text, GAP_MAX_SIZE), pattern, length);
}

static bool match_from(const char *pattern, const char *text, struct uwf_pattern_match *match,
		       size_t index)
{
	for (; *pattern; pattern++) {
		bool at_space = *text == ' ' || *text == '\n';
		if (pattern[0] == '%' && pattern[1] == '*') {
			text = skip_gap(++pattern + 1, text);
			if (!text)
				return false;
		} else if (*pattern == '%') {
			return match_field(pattern, text, match, index);
		} else if (*pattern == ' ' || *pattern == '~') {
			if (!at_space && *pattern == ' ')
				return false;
			text += at_space;
		} else {
			text += *text == '\n';
			if (*text++ != *pattern)
				return false;
		}
	}
	match->end = text;
	return true;
}

bool uwf_pattern_match(const char *pattern, const char *text, struct uwf_pattern_match *match)
{
	match->start = text;
	return match_from(pattern, text, match, 0);
}
