/**
 * Values from crash logs. A log's snapshot has no modules, so a walk of it ends at once, but its
 * values are ones that the field has produced, and are worth trying in snapshots that go further.
 */
#pragma once

#include "base/random.h"
#include "core/snapshot.h"

enum uwf_hint_rank {
	/** A pc, a fault address, or a register that holds no ordinary address. */
	UWF_HINT_ODD,
	/** Any other register, or a word of the stack. */
	UWF_HINT_PLAIN,
	UWF_HINT_RANK_COUNT,
};

enum { UWF_HINTS_MAX = 2048 };

/** `{0}` has none. */
struct uwf_hints {
	/** No value is in one list twice. */
	struct uwf_hint_list {
		uint64_t values[UWF_HINTS_MAX];
		size_t count;
	} ranks[UWF_HINT_RANK_COUNT];
	/** Whether any snapshot that was offered has modules. */
	bool has_better_bases;
};

/** Whether @snapshot has no modules, as one from a log. */
bool uwf_hints_is_source(const struct uwf_snapshot *snapshot);

/** Takes the values of a source, and only notes that any other snapshot exists. */
void uwf_hints_offer(struct uwf_hints *hints, const struct uwf_snapshot *snapshot);

/** Returns false, without drawing from @random, if there are none. */
bool uwf_hints_pick(const struct uwf_hints *hints, struct uwf_random *random, uint64_t *value_out);

/** Whether to skip this base. Crash logs are nearly always skipped if other bases exist. */
bool uwf_hints_pass_over(const struct uwf_hints *hints, const struct uwf_snapshot *snapshot,
			 struct uwf_random *random);
