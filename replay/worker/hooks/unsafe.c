#include "replay/worker/hooks/unsafe.h"

#include "replay/worker/channel.h"
#include "replay/worker/current.h"
#include "replay/worker/faults.h"
#include "replay/worker/sites.h"
#include "verdict/safe_calls.h"

enum trait {
	/** Bit N stands for taking the lock N of enum uwf_lock. */
	TRAIT_HABIT = 1 << UWF_LOCK_COUNT,
};

static bool is_held(unsigned lock)
{
	const struct uwf_edit *edit = uwf_edits_find(uwf_current.view.edits, UWF_EDIT_LOCK, lock);
	return edit && edit->value;
}

static bool would_deadlock(const struct uwf_import *import)
{
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++)
		// No signal arrives inside a lock that the target only takes with signals blocked.
		if (import->traits >> lock & 1 && is_held(lock))
			return lock != UWF_LOCK_TARGET || !uwf_faults_target_blocks(SIGPROF);
	return false;
}

static void on_call(const struct uwf_import *import, uint64_t caller_pc, uint64_t caller_sp)
{
	const struct uwf_unsafe_call *noted = &uwf_current.seen.unsafe_call;
	if (!uwf_current.handling || noted->deadlocks)
		return;
	// A call that every run makes must not hide a later one that would deadlock.
	bool deadlocks = would_deadlock(import);
	if (!deadlocks && (noted->name || import->traits & TRAIT_HABIT))
		return;
	uwf_sites_forget();
	uwf_current.seen.unsafe_call = (struct uwf_unsafe_call){
		import->name, deadlocks, uwf_site_key(caller_pc, uwf_current.entry_sp - caller_sp)};
	if (uwf_current.exact)
		uwf_sites_collect();
}

bool uwf_unsafe_watch(struct uwf_import *import)
{
	if (!uwf_current.native || uwf_call_is_safe(import->name) ||
	    uwf_call_is_allowed(uwf_current.control->allowed_calls, import->name) ||
	    !uwf_libc_symbol(import->name))
		return false;
	import->watch = on_call;
	import->traits =
		uwf_call_is_habit(uwf_current.target.habits, import->name) ? TRAIT_HABIT : 0;
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++)
		import->traits |= (uint32_t)uwf_call_takes_lock(import->name, lock) << lock;
	return true;
}
