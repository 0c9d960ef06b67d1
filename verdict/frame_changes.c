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

/** Go preempts a goroutine so: the code calls a function, which returns to where it was. */
static bool injects_call(const struct uwf_arch *arch, const struct uwf_regs *before,
			 const struct uwf_regs *after, uint64_t word_below_sp)
{
	return word_below_sp && word_below_sp == before->value[arch->pc_reg] &&
	       after->value[arch->pc_reg] != before->value[arch->pc_reg] && arch->call_push_size &&
	       after->value[arch->sp_reg] == before->value[arch->sp_reg] - arch->call_push_size;
}

bool uwf_frame_changes_find(const struct uwf_arch *arch, struct uwf_reader before,
			    struct uwf_reader after, uint64_t word_below_sp,
			    struct uwf_frame_changes *changes_out)
{
	if (memcmp(before.data, after.data, before.size) == 0)
		return false;
	struct uwf_signal_frame old, new;
	struct tally tally = {0};
	arch->read_signal_frame(before, &old);
	arch->read_signal_frame(after, &new);
	if (injects_call(arch, &old.regs, &new.regs, word_below_sp)) {
		new.regs.value[arch->pc_reg] = old.regs.value[arch->pc_reg];
		new.regs.value[arch->sp_reg] = old.regs.value[arch->sp_reg];
	}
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
