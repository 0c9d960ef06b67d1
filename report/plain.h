/**
 * Puts text from a case into other languages so that it stays text. In all of them, whatever is not
 * printable becomes \xNN, as on the terminal.
 */
#pragma once

#include "base/bytes.h"

/**
 * printf() for HTML and XML: the format is markup, and every %s is escaped for an element or a
 * quoted attribute. It knows %s, %d, %u and %x with `l` or `z` and a width, %.Nf and %%.
 */
void uwf_markup(struct uwf_bytes *out, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/** A Markdown code span, in which nothing is a link, a mention or a tag. */
void uwf_plain_put_code_span(struct uwf_bytes *out, const char *text);
void uwf_plain_put_table_code_span(struct uwf_bytes *out, const char *text);

/** A line of an indented Markdown block. Nothing can end that, as a fence could a fenced one. */
void uwf_plain_put_code_line(struct uwf_bytes *out, const char *line);

/** A sentence in Markdown. Whatever is more than a word of letters goes in a code span. */
void uwf_plain_put_prose(struct uwf_bytes *out, const char *text);

/** A part of a SARIF message, with no placeholder and no link. */
void uwf_plain_put_sarif(struct uwf_bytes *out, const char *text);

/** A path as a part of a URI. */
void uwf_plain_put_uri(struct uwf_bytes *out, const char *path);

/** One word of a shell command. It keeps every byte, and is printable itself. */
void uwf_plain_put_word(struct uwf_bytes *out, const char *word);
