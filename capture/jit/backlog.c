#include "capture/jit/backlog.h"

#include <stdlib.h>

enum { BACKLOG_MAX_SIZE = 256 << 20 };

struct uwf_jit_waiting {
	struct uwf_snapshot *snapshot;
	struct uwf_origin origin;
};

void uwf_jit_backlog_deinit(struct uwf_jit_backlog *backlog)
{
	for (size_t i = 0; i < backlog->count; i++)
		uwf_snapshot_unref(backlog->items[i].snapshot);
	free(backlog->items);
}

bool uwf_jit_backlog_hold(struct uwf_jit_backlog *backlog, const struct uwf_jit *jit,
			  struct uwf_snapshot *snapshot, const struct uwf_origin *origin)
{
	if (backlog->has_overflowed ||
	    !uwf_jit_names_come_at_exit(jit, snapshot, (pid_t)origin->pid))
		return false;
	*UWF_APPEND(backlog->items, backlog->count) =
		(struct uwf_jit_waiting){uwf_snapshot_ref(snapshot), *origin};
	backlog->size += uwf_memory_size(&snapshot->memory) + snapshot->xstate.size;
	backlog->has_overflowed = backlog->size > BACKLOG_MAX_SIZE;
	if (backlog->has_overflowed)
		jit->observer->notice("too many snapshots wait for the runtime to list its code; "
				      "later ones get only the names that it has written by then");
	return true;
}

struct uwf_error *uwf_jit_backlog_save(const struct uwf_jit_backlog *backlog, struct uwf_jit *jit,
				       struct uwf_capture *capture)
{
	UWF_EACH(waiting, backlog->items, backlog->count) {
		uwf_jit_capture(jit, waiting->snapshot, NULL, (pid_t)waiting->origin.pid);
		UWF_TRY(uwf_capture_add(capture, waiting->snapshot, &waiting->origin));
	}
	return NULL;
}
