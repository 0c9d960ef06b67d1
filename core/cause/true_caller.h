/**
 * What a sweep knew of the innermost function's caller, beyond the true stack. It is a skippable
 * record of the snapshot.
 */
#pragma once

#include "core/snapshot.h"

enum { UWF_TAG_TRUE_CALLER = 0x502 };

struct uwf_true_caller {
	/** pc, sp and callee-saved registers, as they will be when the function has returned. */
	struct uwf_regs regs;
	/** The function's instructions at which the sweep saw its tables fail. May be empty. */
	struct uwf_range faulty;
};

/** For a snapshot that has none yet, and is to be sealed afterwards. */
void uwf_true_caller_put(const struct uwf_true_caller *caller, struct uwf_snapshot *snapshot);

/** Sets `faulty`, in a record that is added if there is none. Seal the snapshot afterwards. */
void uwf_true_caller_set_faulty(struct uwf_snapshot *snapshot, struct uwf_range faulty);

/** Returns false if @snapshot has none, or a malformed one. */
bool uwf_true_caller_find(const struct uwf_snapshot *snapshot, struct uwf_true_caller *caller);
