#include "fuzz/known.h"

#include "base/text.h"
#include "fuzz/lines.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define FORM "A line is a signature, a space and a reason, as in 'libgcc:loop reported upstream'."

void uwf_known_deinit(struct uwf_known *known)
{
	for (size_t i = 0; i < known->count; i++) {
		free(known->items[i].signature);
		free(known->items[i].reason);
	}
	free(known->items);
}

/** Of the first @length bytes of @pattern, only `*` is special. */
static bool matches(const char *pattern, size_t length, const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes quoted = {0};
	for (size_t i = 0; i < length; i++)
		uwf_bytes_printf(&quoted, "%s%c", strchr("?[\\", pattern[i]) ? "\\" : "",
				 pattern[i]);
	return fnmatch(uwf_bytes_text(&quoted), text, 0) == 0;
}

static bool is_cause_id(const char *text)
{
	return strlen(text) == UWF_CAUSE_ID_LENGTH && !text[strspn(text, "0123456789abcdef")];
}

static bool covers(const struct uwf_known_entry *entry, const char *signature)
{
	return matches(entry->signature, strlen(entry->signature), signature);
}

/** The colon before the verdict, or NULL. A target's name may have colons of its own. */
static const char *find_verdict(const char *signature)
{
	for (const char *colon = signature; (colon = strchr(colon, ':')); colon++)
		for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
			if (colon != signature && uwf_verdict_is_failure(verdict) &&
			    matches(colon + 1, strcspn(colon + 1, ":"), uwf_verdict_name(verdict)))
				return colon;
	return NULL;
}

static char *unescape(const char *word, size_t length)
{
	struct uwf_bytes text = {0};
	for (size_t i = 0; i < length; i++) {
		uint8_t byte = (uint8_t)word[i], coded;
		if (length - i >= 4 && uwf_text_starts(word + i, "\\x") &&
		    uwf_hex_decode(word + i + 2, 1, &coded) && coded) {
			byte = coded;
			i += 3;
		}
		uwf_bytes_put_u8(&text, byte);
	}
	return uwf_bytes_text(&text);
}

static struct uwf_error *parse_line(void *context, char *line, size_t number)
{
	struct uwf_known *known = context;
	size_t length = strcspn(line, " ");
	const char *reason = line + length + strspn(line + length, " #");
	// No signature ends in these, and people put them before a reason.
	while (length && strchr(":,;", line[length - 1]))
		length--;
	// JSON output and Markdown show a signature in quotes.
	bool is_quoted = length > 2 && strchr("\"'`", *line) && line[length - 1] == *line;
	UWF_AUTO(uwf_freep)
	char *signature = unescape(line + is_quoted, length - 2 * (size_t)is_quoted);
	if (!find_verdict(signature) && !is_cause_id(signature))
		return uwf_error_hint(uwf_error_create("'%.200s' is not a signature, which starts "
						       "TARGET:VERDICT, or a cause's id",
						       signature),
				      FORM " A comment starts with #.");
	if (!*reason)
		return uwf_error_hint(uwf_error_create("%.200s has no reason", signature), FORM);
	*UWF_APPEND(known->items, known->count) =
		(struct uwf_known_entry){.signature = UWF_TAKE(signature),
					 .reason = uwf_alloc_string(reason),
					 .line = number};
	return NULL;
}

struct uwf_error *uwf_known_load(const char *path, struct uwf_known *known)
{
	known->path = path;
	return path ? uwf_lines_each(path, parse_line, known) : NULL;
}

const struct uwf_known_entry *uwf_known_find(const struct uwf_known *known, const char *signature)
{
	return UWF_FIND(item, known->items, known->count, covers(item, signature));
}

static bool covers_failure(const struct uwf_known_entry *entry, const struct uwf_result *failure)
{
	return covers(entry, failure->signature) ||
	       (failure->cause.id && strcmp(entry->signature, failure->cause.id) == 0);
}

const struct uwf_known_entry *uwf_known_find_failure(const struct uwf_known *known,
						     const struct uwf_result *failure)
{
	return UWF_FIND(item, known->items, known->count, covers_failure(item, failure));
}

void uwf_known_note_met(struct uwf_known *known, const struct uwf_result *failure)
{
	for (size_t i = 0; i < known->count; i++)
		known->items[i].met |= covers_failure(&known->items[i], failure);
}

const char *uwf_known_meet(struct uwf_known *known, const struct uwf_result *failure)
{
	uwf_known_note_met(known, failure);
	const struct uwf_known_entry *entry = uwf_known_find_failure(known, failure);
	++*(entry ? &known->known_count : &known->new_count);
	return entry ? entry->reason : NULL;
}

void uwf_known_note_target(struct uwf_known *known, const char *name)
{
	for (size_t i = 0; i < known->count; i++) {
		const char *signature = known->items[i].signature;
		known->items[i].tested |=
			!is_cause_id(signature) &&
			matches(signature, (size_t)(find_verdict(signature) - signature), name);
	}
}

void uwf_known_note_mended(struct uwf_known *known, const char *signature)
{
	for (size_t i = 0; i < known->count; i++)
		known->items[i].mended |= covers(&known->items[i], signature);
}

const char *uwf_known_note_replay(struct uwf_known *known, const struct uwf_case *kase,
				  const char *target, const struct uwf_result *result)
{
	const struct uwf_finding *saved = kase->finding;
	if (result->verdict == UWF_VERDICT_INCOMPLETE)
		return NULL;
	uwf_known_note_target(known, target);
	if (saved && strcmp(saved->target, target) == 0 &&
	    !uwf_result_has_signature(result, saved->result.signature))
		uwf_known_note_mended(known, saved->result.signature);
	return result->signature ? uwf_known_meet(known, result) : NULL;
}

/** The line that would list @signature, without its end. The caller frees it. */
static char *format_line(const char *signature, const char *reason)
{
	struct uwf_bytes line = {0};
	for (const uint8_t *at = (const uint8_t *)signature; *at; at++) {
		bool is_plain = *at > ' ' && *at < 0x7f && !strchr("\\#", *at);
		uwf_bytes_printf(&line, is_plain ? "%c" : "\\x%02x", *at);
	}
	uwf_bytes_printf(&line, "  ");
	for (const uint8_t *at = (const uint8_t *)reason; *at; at++)
		uwf_bytes_put_u8(&line, *at < ' ' ? ' ' : *at);
	return uwf_bytes_text(&line);
}

struct uwf_error *uwf_known_append(const char *path, const char *signature, const char *reason)
{
	UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
	if (!reason[strspn(reason, " #\t\r\n")])
		return uwf_error_hint(uwf_error_create("the reason for %s is empty", signature),
				      "Say why it may fail, or where it was reported.");
	if (uwf_path_exists(path))
		UWF_TRY(uwf_known_load(path, &known));
	UWF_AUTO(uwf_freep) char *line = format_line(signature, reason);
	return uwf_known_find(&known, signature) ? NULL : uwf_lines_append(path, line);
}
