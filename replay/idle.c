#include "replay/idle.h"

#include "corpus/digest.h"
#include "replay/runner.h"

enum {
	ANY_SIGNAL_COUNT = 4,
	// Enough to save errno and take a lock, before finding that there is nothing to do.
	IDLE_STACK_SIZE = 256,
	// Not mapped, and not NULL, which a chained handler may check for.
	WILD_ADDR = 0x800,
};

void uwf_idle_sample_offer(struct uwf_idle_sample *sample, struct uwf_snapshot *snapshot)
{
	bool is_new = true;
	for (size_t i = 0; i < sample->count; i++)
		is_new &= sample->snapshots[i]->signal != snapshot->signal;
	if (!snapshot->trace && sample->count < (is_new ? UWF_IDLE_SAMPLE_MAX : ANY_SIGNAL_COUNT))
		sample->snapshots[sample->count++] = uwf_snapshot_ref(snapshot);
}

void uwf_idle_sample_deinit(struct uwf_idle_sample *sample)
{
	while (sample->count)
		uwf_snapshot_unref(sample->snapshots[--sample->count]);
}

static struct uwf_case *with_wild_arguments(struct uwf_snapshot *snapshot)
{
	struct uwf_case *kase = uwf_case_create(snapshot);
	for (unsigned i = 1; i < UWF_ARGUMENT_COUNT; i++)
		uwf_edits_put(&kase->edits,
			      uwf_edit_other(UWF_EDIT_ARGUMENT, i, WILD_ADDR, UWF_CLASS_MANUAL));
	return kase;
}

/**
 * For a handler that checks its arguments, or unwinds from its own frame. The handler may run in
 * the page of sp, so the frame pointer is moved to the next, where any read or probe shows.
 */
static struct uwf_case *without_memory(struct uwf_snapshot *snapshot)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *bare = uwf_snapshot_clone(snapshot);
	uwf_memory_deinit(&bare->memory);
	uwf_snapshot_seal(bare);
	struct uwf_case *kase = uwf_case_create(bare);
	uint64_t fp = uwf_page_floor(uwf_snapshot_sp(bare)) + UWF_PAGE_SIZE + 2 * UWF_WORD_SIZE;
	uwf_edits_put(&kase->edits, uwf_edit_reg(bare->arch->fp_reg, fp, UWF_CLASS_MANUAL));
	return kase;
}

static struct uwf_error *try_case(struct uwf_runner *runner, struct uwf_case *given,
				  enum uwf_effort *effort)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_CONFIRMED, &result));
	if (result.verdict != UWF_VERDICT_OK)
		*effort = UWF_EFFORT_READS_CONTEXT;
	else if (result.stack_peak_size > IDLE_STACK_SIZE && *effort == UWF_EFFORT_NONE)
		*effort = UWF_EFFORT_IGNORES_CONTEXT;
	return NULL;
}

struct uwf_error *uwf_idle_measure(const struct uwf_target_spec *spec,
				   const struct uwf_idle_sample *sample,
				   enum uwf_effort *effort_out)
{
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(spec, &runner));
	enum uwf_effort effort = sample->count ? UWF_EFFORT_NONE : UWF_EFFORT_READS_CONTEXT;
	for (size_t i = 0; i < sample->count && effort != UWF_EFFORT_READS_CONTEXT; i++) {
		UWF_TRY(try_case(runner, with_wild_arguments(sample->snapshots[i]), &effort));
		if (effort != UWF_EFFORT_READS_CONTEXT)
			UWF_TRY(try_case(runner, without_memory(sample->snapshots[i]), &effort));
	}
	*effort_out = effort;
	return NULL;
}
