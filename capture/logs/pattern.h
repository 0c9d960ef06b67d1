/**
 * Matches the fixed phrases of crash reports in clean text (paste.h). It differs from sscanf() and
 * regexec() in that a line may have been wrapped anywhere, even inside a number.
 *
 *   space  a space or a newline             ~   the same, or nothing
 *   %x     up to 16 hex digits              %d  a decimal number, perhaps negative
 *   %W     exactly 16 hex digits            %8  exactly 8, and likewise %4 and %2
 *   %u     as %x, for the end of a pattern: it fails where the text may have been cut in the number
 *   %w     a word of letters, digits and _  %p  permissions, such as r-xp
 *   %r     a word that starts in lower case; %R, in upper case
 *   %s     a signal's name, with or without SIG, whose value is Linux's number for it
 *   %*     a short run of anything, up to the pattern's next word. It is no field
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UWF_PATTERN_FIELDS_MAX = 8, UWF_PATTERN_FIELD_SIZE = 48 };

struct uwf_pattern_match {
	const char *start, *end;
	struct uwf_pattern_field {
		char text[UWF_PATTERN_FIELD_SIZE];
		/** 0 for a word. */
		uint64_t value;
	} fields[UWF_PATTERN_FIELDS_MAX];
};

/** Whether @text starts with @pattern. If not, @match is left undefined. */
bool uwf_pattern_match(const char *pattern, const char *text, struct uwf_pattern_match *match);

/** False if no text that starts with @first can match. */
bool uwf_pattern_may_start(const char *pattern, char first);

/** How many hex digits @text starts with, counting no further than 17. */
size_t uwf_pattern_hex_length(const char *text);
