#include "replay/worker/clobber.h"

#include "core/random.h"
#include "core/text.h"
#include "core/xstate.h"
#include "replay/worker/current.h"
#include "replay/worker/sites.h"

#include <stdio.h>
#include <string.h>

enum { NAMED_MAX = 4 };

static struct uwf_range frame;
static struct uwf_bytes pristine;

struct changes {
	size_t count;
	char words[400];
};

void uwf_clobber_begin(struct uwf_range new_frame)
{
	frame = new_frame;
	pristine.size = 0;
	uwf_bytes_put(&pristine, (const void *)frame.start, frame.size);
}

static void note(void *context, const char *change)
{
	struct changes *changes = context;
	size_t length = strlen(changes->words);
	if (changes->count++ < NAMED_MAX)
		snprintf(changes->words + length, sizeof(changes->words) - length, "%s%s",
			 length ? ", " : "", change);
}

static void compare_regs(const struct uwf_regs *before, const struct uwf_regs *after,
			 struct changes *changes)
{
	const struct uwf_arch *arch = uwf_current.view.arch;
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (!(arch->restored_regs >> reg & 1) || before->value[reg] == after->value[reg])
			continue;
		char change[64];
		snprintf(change, sizeof(change), "%s %s", arch->reg_names[reg],
			 after->value[reg] ? "changed" : "zeroed");
		note(changes, change);
	}
}

void uwf_clobber_judge(void)
{
	const struct uwf_arch *arch = uwf_current.view.arch;
	struct uwf_reader now = uwf_reader_over((const void *)frame.start, frame.size);
	if (memcmp(now.data, pristine.data, frame.size) == 0)
		return;
	struct uwf_signal_frame before, after;
	struct changes changes = {0};
	arch->read_signal_frame(uwf_reader_over(pristine.data, pristine.size), &before);
	arch->read_signal_frame(now, &after);
	compare_regs(&before.regs, &after.regs, &changes);
	size_t reg_count = changes.count;
	if (before.xstate_addr != after.xstate_addr || before.xstate.size != after.xstate.size)
		note(&changes, "xstate cut off from the frame");
	else
		uwf_xstate_compare(arch, before.xstate, after.xstate, note, &changes);
	if (!changes.count)
		return;

	// One mistake tends to hit every vector register, so their numbers are no part of the
	// signature.
	static char subject[32];
	snprintf(subject, sizeof(subject), "%.*s",
		 (int)strcspn(changes.words, reg_count ? " " : " 0123456789"), changes.words);
	if (uwf_text_ends(subject, "mm") || strcmp(subject, "v") == 0 || strcmp(subject, "z") == 0)
		snprintf(subject, sizeof(subject), "vectors");
	uwf_sites_forget();
	uwf_current.outcome.subject = subject;
	uint64_t key = 0;
	for (const char *next = subject; *next; next++)
		key = uwf_mix(key, (uint8_t)*next);
	uwf_current_judge(UWF_VERDICT_CLOBBER, key,
			  "it changed the interrupted code's registers: %s%s", changes.words,
			  changes.count > NAMED_MAX ? ", and more" : "");
}
