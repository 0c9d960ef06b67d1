/** Undoes what terminals, editors, mail, web pages and log shippers do to text. */
#pragma once

#include "base/bytes.h"
#include "base/reader.h"

/** Whether a file that starts with @head may be text: UTF-16, or a superset of ASCII. */
bool uwf_paste_is_text(struct uwf_reader head);

/**
 * Appends the words of @raw, with one space or one newline between any two. Colour, markup, escapes
 * and quoting are gone, and so is every control character. Log prefixes stay.
 */
void uwf_paste_clean(struct uwf_reader raw, struct uwf_bytes *out);

/**
 * The same repairs, for text whose lines, indents and names must stay as they are. JSON's escapes
 * and HTML's tags are undone only on a line that is plainly JSON or HTML. @text is whole lines.
 */
void uwf_paste_repair_lines(struct uwf_reader text, struct uwf_bytes *out);

/** A quick test. If it is false, uwf_paste_repair_lines() would change nothing. */
bool uwf_paste_may_be_damaged(struct uwf_reader text);
