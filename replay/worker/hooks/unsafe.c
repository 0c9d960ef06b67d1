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

static const char *const lock_takers[UWF_LOCK_COUNT] = {
	[UWF_LOCK_LOADER] =
		"dl_iterate_phdr,dladdr,dladdr1,dlclose,dlopen,dlsym,backtrace_symbols_fd",
	[UWF_LOCK_ALLOCATOR] =
		"malloc,calloc,realloc,free,memalign,aligned_alloc,posix_memalign,strdup",
	[UWF_LOCK_TARGET] =
		"pthread_mutex_lock,pthread_spin_lock,pthread_rwlock_rdlock,pthread_rwlock_wrlock",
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
	if (!uwf_current.handling || uwf_current.seen.unsafe_call.name)
		return;
	bool deadlocks = would_deadlock(import);
	if (import->traits & TRAIT_HABIT && !deadlocks)
		return;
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
		uwf_call_is_listed(uwf_current.target.habits, import->name) ? TRAIT_HABIT : 0;
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++)
		import->traits |= (uint32_t)uwf_call_is_listed(lock_takers[lock], import->name)
				  << lock;
	return true;
}
