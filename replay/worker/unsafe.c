#include "replay/worker/unsafe.h"

#include "core/safe_calls.h"
#include "replay/worker/current.h"
#include "replay/worker/faults.h"
#include "replay/worker/sites.h"

#include <errno.h>

// No error has this number, so a handler that sets errno at all is seen to.
enum { ERRNO_MARK = 0x5afe };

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

static struct {
	const struct uwf_import *import;
	uint64_t site_key;
	bool deadlocks;
	int errno_after;
} first;

static bool is_allowed(const char *name)
{
	const char *allowed = uwf_current.control->allowed_calls;
	return uwf_call_is_listed(allowed, name) || uwf_call_is_listed(allowed, "all");
}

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
	if (!uwf_current.handling || first.import)
		return;
	first.deadlocks = would_deadlock(import);
	if (import->traits & TRAIT_HABIT && !first.deadlocks)
		return;
	first.import = import;
	first.site_key = uwf_current_site_key(caller_pc, caller_sp);
	if (uwf_current.exact)
		uwf_sites_collect();
}

bool uwf_unsafe_watch(struct uwf_import *import)
{
	if (!uwf_current.native || uwf_call_is_safe(import->name) || is_allowed(import->name) ||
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

void uwf_unsafe_begin(void)
{
	first.import = NULL;
	errno = first.errno_after = ERRNO_MARK;
}

void uwf_unsafe_end(void)
{
	first.errno_after = errno;
}

void uwf_unsafe_judge(void)
{
	if (first.import) {
		uwf_current.outcome.subject = first.import->name;
		uwf_current_judge(UWF_VERDICT_UNSAFE, first.site_key,
				  first.deadlocks ? "it called %s, which waits for a lock that the "
						    "interrupted code holds"
						  : "it called %s, which is not async-signal-safe",
				  first.import->name);
	} else if (first.errno_after != ERRNO_MARK &&
		   !uwf_call_is_listed(uwf_current.target.habits, "errno") &&
		   !is_allowed("errno")) {
		uwf_current.outcome.subject = "errno";
		uwf_current_judge(UWF_VERDICT_UNSAFE, 0, "it left errno changed, to %d",
				  first.errno_after);
	}
}
