#include "core/cause/cause.h"

#include <stdlib.h>

static const struct uwf_member members[] = {
	UWF_MEMBER(uwf_cause, id),	   UWF_MEMBER(uwf_cause, blame),
	UWF_MEMBER(uwf_cause, module),	   UWF_MEMBER(uwf_cause, path),
	UWF_MEMBER(uwf_cause, build_id),   UWF_MEMBER(uwf_cause, symbol),
	UWF_MEMBER(uwf_cause, range),	   UWF_MEMBER(uwf_cause, function_offset),
	UWF_MEMBER(uwf_cause, source),	   UWF_MEMBER(uwf_cause, text),
	UWF_MEMBER(uwf_cause, directives), {0}};

/** NULL unless @member is a string. */
static char **string_at(struct uwf_cause *cause, const struct uwf_member *member)
{
	return member->kind == UWF_MEMBER_STRING ? (char **)((char *)cause + member->off) : NULL;
}

void uwf_cause_deinit(struct uwf_cause *cause)
{
	for (const struct uwf_member *member = members; member->kind; member++)
		if (string_at(cause, member))
			free(*string_at(cause, member));
	*cause = (struct uwf_cause){0};
}

struct uwf_cause uwf_cause_clone(const struct uwf_cause *cause)
{
	struct uwf_cause copy = *cause;
	for (const struct uwf_member *member = members; member->kind; member++) {
		char **text = string_at(&copy, member);
		if (text && *text)
			*text = uwf_alloc_string(*text);
	}
	return copy;
}

const char *uwf_blame_name(enum uwf_blame blame)
{
	static const char *const names[UWF_BLAME_COUNT] = {"unknown", "tables", "no-tables",
							   "unwinder", "edit"};
	return names[blame];
}

void uwf_cause_encode(const struct uwf_cause *cause, struct uwf_bytes *out)
{
	if (cause->id)
		uwf_record_put_members(out, UWF_TAG_CAUSE, members, cause);
}

void uwf_cause_decode(struct uwf_reader *body, struct uwf_cause *cause)
{
	uwf_members_read(body, members, cause);
	for (const struct uwf_member *member = members; member->kind; member++) {
		char **text = string_at(cause, member);
		if (text && *text && !**text)
			free(UWF_TAKE(*text));
	}
	if (cause->blame >= UWF_BLAME_COUNT)
		cause->blame = UWF_BLAME_UNKNOWN;
	if (!cause->id || !cause->text)
		uwf_cause_deinit(cause);
}
