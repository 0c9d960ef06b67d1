/** The places in a snapshot that are worth mutating, and what each of them holds. */
#pragma once

#include "core/result.h"
#include "core/runtime/plausible.h"

enum uwf_role {
	/** A pc or a return address. */
	UWF_ROLE_CODE,
	/** An address in a stack. */
	UWF_ROLE_STACK,
	UWF_ROLE_OTHER,
	UWF_ROLE_COUNT,
};

/** A register or a word, as the edit that would leave it as it is. */
struct uwf_places {
	struct uwf_edit *items;
	size_t count;
};

/** `{0}` knows nothing yet. */
struct uwf_aim {
	enum { UWF_AIM_NONE, UWF_AIM_GUESSED, UWF_AIM_PROBED } quality;
	/** By role: registers first, then words from the lowest address up. */
	struct uwf_places places[UWF_ROLE_COUNT];
	/** Where a signal handler returns to, or 0 if that was not found. */
	uint64_t trampoline_addr;
	struct uwf_runtime_facts facts;
	/** Whether the signal can interrupt the program's own handler for it. */
	enum { UWF_REENTRY_NEVER, UWF_REENTRY_IF_UNBLOCKED, UWF_REENTRY_ANYWHERE } reentry;
};

void uwf_aim_deinit(struct uwf_aim *aim);

/** Takes the registers that always count, and the words near sp that look like addresses. */
void uwf_aim_guess(struct uwf_aim *aim, const struct uwf_snapshot *snapshot);

/** Runs the target on the snapshot with one edit or none, and returns a hash of what it did. */
typedef uint64_t uwf_prober(void *context, const struct uwf_edits *edits);

/** Finds the registers and words that the result depends on, by inverting groups. */
void uwf_aim_probe(struct uwf_aim *aim, const struct uwf_snapshot *snapshot, uwf_prober *probe,
		   void *context);
