/** Which edits stand for something that can happen to a program. The others are corrupt. */
#pragma once

#include "core/snapshot.h"

/** What it takes to judge the edits of one snapshot, and is slow to find. */
struct uwf_runtime_facts {
	/** The thread's control block and its thread-local variables. May be empty. */
	struct uwf_range thread_data;
	/** The program's own handler can run on the snapshot, with all of the program's data. */
	bool has_handler;
};

struct uwf_runtime_facts uwf_runtime_facts_of(const struct uwf_snapshot *snapshot);

/**
 * Code leaves junk in its registers and its frames, but not in thread-local or global data. A
 * handler may serve several timers, but it never takes one for a fatal signal.
 */
bool uwf_edit_can_happen(const struct uwf_snapshot *snapshot, const struct uwf_runtime_facts *facts,
			 const struct uwf_edit *edit);

/** Whether a second @signal can come at any instruction of its own handler, if it is unblocked. */
bool uwf_signal_is_asynchronous(uint32_t signal);
