#include "verdict/frame_changes.h"

#include "base/text.h"
#include "core/arch/xstate.h"

#include <stdio.h>
#include <string.h>

enum { NAMED_MAX = 4 };

struct tally {
	size_t count;
	char words[400];
};

static void note(void *context, const char *change)
{
	struct tally *tally = context;
	size_t length = strlen(tally->words);
	if (tally->count++ < NAMED_MAX)
		snprintf(tally->words + length, sizeof(tally->words) - length, "%s%s",
			 length ? ", " : "", change);
}

static void compare_regs(const struct uwf_arch *arch, const struct uwf_regs *before,
			 const struct uwf_regs *after, struct tally *tally)
{
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (!(arch->restored_regs >> reg & 1) || before->value[reg] == after->value[reg])
			continue;
		char change[64];
		snprintf(change, sizeof(change), "%s %s", arch->reg_names[reg],
			 after->value[reg] ? "changed" : "zeroed");
		note(tally, change);
	}
}

bool uwf_frame_changes_find(const struct uwf_arch *arch, struct uwf_reader before,
			    struct uwf_reader after, struct uwf_frame_changes *changes_out)
{
	if (memcmp(before.data, after.data, before.size) == 0)
		return false;
	struct uwf_signal_frame old, new;
	struct tally tally = {0};
	arch->read_signal_frame(before, &old);
	arch->read_signal_frame(after, &new);
	compare_regs(arch, &old.regs, &new.regs, &tally);
	size_t reg_count = tally.count;
	if (old.xstate_addr != new.xstate_addr || old.xstate.size != new.xstate.size)
		note(&tally, "xstate cut off from the frame");
	else
		uwf_xstate_compare(arch, old.xstate, new.xstate, note, &tally);
	if (!tally.count)
		return false;

	// One mistake tends to hit every vector register, so their numbers are left out.
	snprintf(changes_out->subject, sizeof(changes_out->subject), "%.*s",
		 (int)strcspn(tally.words, reg_count ? " " : " 0123456789"), tally.words);
	const char *subject = changes_out->subject;
	if (uwf_text_ends(subject, "mm") || strcmp(subject, "v") == 0 || strcmp(subject, "z") == 0)
		snprintf(changes_out->subject, sizeof(changes_out->subject), "vectors");
	snprintf(changes_out->words, sizeof(changes_out->words), "%s%s", tally.words,
		 tally.count > NAMED_MAX ? ", and more" : "");
	return true;
}
