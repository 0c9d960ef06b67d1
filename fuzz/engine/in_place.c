// Only the process that traces a program's copy can run it, so the supervisor does each run. An rr
// replay is slow to go from one signal to another, so each base gets a time slice of runs in a row.
#include "core/handler_entry.h"
#include "fuzz/engine/executor.h"
#include "fuzz/engine/mailbox.h"
#include "replay/worker/channel.h"

#include <unistd.h>

// Time slices double each round, so every base is reached early and seeks become rare.
enum { FIRST_SLICE_RUNS = 1024, LEAST_SLICE_RUNS = 32, DOUBLINGS_MAX = 4 };

struct slice {
	uint64_t pid, event;
	const struct uwf_loaded_case *base;
	bool is_unfit;
};

static struct {
	struct uwf_control *control;
	/** One for each base, in the order in which a replay comes to them. */
	struct slice *slices, *current;
	uint64_t left_count;
	/** Whether another base could take the next slice. */
	bool has_others;
} schedule;

static struct uwf_control *start(int argc, char **argv)
{
	(void)argv;
	return schedule.control = uwf_channel_open(argc);
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *first = left, *second = right;
	int order = uwf_order(first->pid, second->pid);
	return order ? order : uwf_order(first->event, second->event);
}

static void plan_slices(const struct uwf_loaded_batch *bases)
{
	schedule.slices = uwf_alloc(bases->count, sizeof(*schedule.slices));
	for (size_t i = 0; i < bases->count; i++) {
		struct uwf_handler_entry entry = {0};
		uwf_handler_entry_find(bases->cases[i].snapshot, &entry);
		schedule.slices[i] =
			(struct slice){entry.pid, entry.event, &bases->cases[i], false};
	}
	UWF_SORT(schedule.slices, bases->count, compare_slices);
}

/** Ends the fuzzer if every base is unfit. */
static const struct uwf_loaded_case *next_base(const struct uwf_loaded_batch *bases,
					       struct uwf_shared_state *shared)
{
	const struct slice *last = schedule.current;
	bool is_late = schedule.has_others && schedule.control->mailbox.ends_time_slice;
	if (last && !last->is_unfit && --schedule.left_count && !is_late)
		return NULL;
	if (!last)
		plan_slices(bases);
	for (size_t tries = 0; tries < bases->count; tries++) {
		uint64_t round = shared->next_base / bases->count;
		uint64_t share =
			shared->exec_limit ? shared->exec_limit / bases->count : FIRST_SLICE_RUNS;
		schedule.current = &schedule.slices[shared->next_base++ % bases->count];
		schedule.has_others = !last || schedule.current != last;
		schedule.left_count = uwf_min(uwf_max(share, LEAST_SLICE_RUNS), FIRST_SLICE_RUNS)
				      << uwf_min(round, DOUBLINGS_MAX);
		if (!schedule.current->is_unfit)
			return schedule.current->base;
	}
	_exit(0);
}

static const struct uwf_loaded_case *only_base(void)
{
	return schedule.current->base;
}

static const struct uwf_result *run(const struct uwf_loaded_case *base,
				    const struct uwf_edits *edits, uint64_t *digest_out)
{
	struct uwf_mailbox *box = &schedule.control->mailbox;
	uwf_mailbox_ask_supervisor(schedule.control, &base->id, edits);
	schedule.current->is_unfit = box->status == UWF_REQUEST_UNFIT;
	*digest_out = box->write_digest;
	return uwf_mailbox_result(box);
}

const struct uwf_executor uwf_executor_in_place = {start, next_base, only_base,
						   uwf_edit_works_in_place, run};
