#include "report/plain.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define UNRESERVED LETTERS "0123456789-._/"

static void put_xml(struct uwf_bytes *out, const char *text)
{
	static const char special[] = "<>&\"'";
	static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	for (const char *at = uwf_text_escape(text, &plain); *at; at++) {
		const char *found = strchr(special, *at);
		if (found)
			uwf_bytes_printf(out, "%s", entities[found - special]);
		else
			uwf_bytes_put(out, at, 1);
	}
}

/** Returns what follows the conversion at @spec, which is just past its percent sign. */
static const char *put_conversion(struct uwf_bytes *out, const char *spec, va_list *args)
{
	char *end;
	int digits = (int)strtol(spec + (*spec == '.'), &end, 10);
	bool is_long = *end == 'l' || *end == 'z';
	end += is_long;
	if (*end == 's') {
		put_xml(out, va_arg(*args, const char *));
	} else if (*end == 'f') {
		uwf_bytes_printf(out, "%.*f", digits, va_arg(*args, double));
	} else if (*end == 'd') {
		uwf_bytes_printf(out, "%ld", is_long ? va_arg(*args, long) : va_arg(*args, int));
	} else if (*end == 'u' || *end == 'x') {
		unsigned long value =
			is_long ? va_arg(*args, unsigned long) : va_arg(*args, unsigned);
		uwf_bytes_printf(out, *end == 'u' ? "%0*lu" : "%0*lx", digits, value);
	} else {
		assert(*end == '%');
		uwf_bytes_put_u8(out, '%');
	}
	return end + 1;
}

void uwf_markup(struct uwf_bytes *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	while (*format) {
		size_t length = strcspn(format, "%");
		uwf_bytes_put(out, format, length);
		format += length;
		if (*format)
			format = put_conversion(out, format + 1, &args);
	}
	va_end(args);
}

static void put_fence(struct uwf_bytes *out, const char *text)
{
	size_t longest = 0;
	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		if (strspn(at, "`") > longest)
			longest = strspn(at, "`");
	memset(uwf_bytes_extend(out, longest + 1), '`', longest + 1);
}

static void put_code_span(struct uwf_bytes *out, const char *text, bool in_table)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes escaped = {0};
	const char *plain = uwf_text_escape(*text ? text : " ", &escaped);
	const char *padding = strchr(plain, '`') ? " " : "";
	put_fence(out, plain);
	uwf_bytes_printf(out, "%s", padding);
	for (const char *at = plain; *at; at++) {
		// Parsers disagree on whether a bar after two backslashes ends a cell.
		if (in_table && *at == '|')
			uwf_bytes_printf(out, at > plain && at[-1] == '\\' ? "\\x7c" : "\\|");
		else
			uwf_bytes_put(out, at, 1);
	}
	uwf_bytes_printf(out, "%s", padding);
	put_fence(out, plain);
}

void uwf_plain_put_code_span(struct uwf_bytes *out, const char *text)
{
	put_code_span(out, text, false);
}

void uwf_plain_put_table_code_span(struct uwf_bytes *out, const char *text)
{
	put_code_span(out, text, true);
}

void uwf_plain_put_code_line(struct uwf_bytes *out, const char *line)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	uwf_bytes_printf(out, "%s%s\n", *line ? "    " : "", uwf_text_escape(line, &plain));
}

/** Returns how much of @text it took: a word, or a name between backticks. */
static size_t put_prose_word(struct uwf_bytes *out, const char *text)
{
	const char *close = *text == '`' ? strstr(text + 1, "` ") : NULL;
	size_t size = close ? (size_t)(close + 1 - text) : strcspn(text, " ");
	bool has_stop = size > 1 && strchr(",:", text[size - 1]);
	bool is_wrapped = close || (size > 2 && *text == '(' && text[size - 1] == ')');
	size_t tail_size = has_stop || is_wrapped;
	UWF_FORMAT(word, "%.*s", (int)(size - is_wrapped - tail_size), text + is_wrapped);
	uwf_bytes_put(out, text, is_wrapped && !close);
	if (!close && strspn(word, LETTERS) && !word[strspn(word, LETTERS "'-")])
		uwf_bytes_printf(out, "%s", word);
	else
		uwf_plain_put_code_span(out, word);
	uwf_bytes_put(out, text + size - tail_size, close ? 0 : tail_size);
	return size;
}

void uwf_plain_put_prose(struct uwf_bytes *out, const char *text)
{
	for (const char *gap = ""; *(text += strspn(text, " ")); gap = " ") {
		uwf_bytes_printf(out, "%s", gap);
		text += put_prose_word(out, text);
	}
}

void uwf_plain_put_sarif(struct uwf_bytes *out, const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	for (const char *at = uwf_text_escape(text, &plain); *at; at++) {
		// SARIF 2.1.0 has no escape for a link (3.11.6), and doubles braces (3.11.5).
		if (at[0] == ']' && at[1] == '(')
			uwf_bytes_printf(out, "\\x5d");
		else if (*at == '{' || *at == '}')
			uwf_bytes_printf(out, "%c%c", *at, *at);
		else
			uwf_bytes_put(out, at, 1);
	}
}

void uwf_plain_put_uri(struct uwf_bytes *out, const char *path)
{
	for (; *path; path++)
		if (strchr(UNRESERVED, *path))
			uwf_bytes_put(out, path, 1);
		else
			uwf_bytes_printf(out, "%%%02X", (unsigned char)*path);
}

/** SARIF's special characters are spelt out too, so that a command is the same in every format. */
static void put_dollar_quoted(struct uwf_bytes *out, const char *word)
{
	uwf_bytes_printf(out, "$'");
	for (const unsigned char *at = (const unsigned char *)word; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("'\\!{}]", *at))
			uwf_bytes_printf(out, "\\%03o", *at);
		else
			uwf_bytes_put_u8(out, *at);
	uwf_bytes_put_u8(out, '\'');
}

void uwf_plain_put_word(struct uwf_bytes *out, const char *word)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	if (*word && !word[strspn(word, UNRESERVED "+,:@")])
		uwf_bytes_printf(out, "%s", word);
	else if (strcmp(uwf_text_escape(word, &plain), word) == 0 && !strpbrk(word, "'{}]"))
		uwf_bytes_printf(out, "'%s'", word);
	else
		put_dollar_quoted(out, word);
}
