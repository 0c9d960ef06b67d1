// Writing a dump takes libraries that a fuzzer does not link, so the supervisor does each run.
#include "fuzz/engine/executor.h"
#include "fuzz/engine/mailbox.h"

// A run is slow, so with many bases a campaign might never get to a mutation.
enum { UNEDITED_MAX = 64 };

static struct uwf_control *control;

static struct uwf_control *start(int argc, char **argv)
{
	(void)argv;
	control = uwf_channel_open(argc);
	// Probing a base takes hundreds of runs.
	uwf_shared_state_of(control)->no_probing = true;
	uwf_shared_state_of(control)->has_breakpoints = false;
	return control;
}

static const struct uwf_loaded_case *next_base(const struct uwf_loaded_batch *bases,
					       struct uwf_shared_state *shared)
{
	if (shared->next_base >= bases->count ||
	    shared->execs - shared->mutated_count > UNEDITED_MAX + shared->mutated_count)
		return NULL;
	return &bases->cases[shared->next_base++];
}

static const struct uwf_loaded_case *only_base(void)
{
	return NULL;
}

/** The other edits are of a handler's surroundings, of which a dump has nothing. */
static bool can_make(const struct uwf_edit *edit)
{
	return edit->kind == UWF_EDIT_REG || edit->kind == UWF_EDIT_MEM ||
	       edit->kind == UWF_EDIT_UNMAP || edit->kind == UWF_EDIT_UNLOAD;
}

static const struct uwf_result *run(const struct uwf_loaded_case *base,
				    const struct uwf_edits *edits, uint64_t *digest_out)
{
	*digest_out = 0;
	uwf_mailbox_ask_supervisor(control, &base->id, edits);
	return uwf_mailbox_result(&control->mailbox);
}

const struct uwf_executor uwf_executor_external = {start, next_base, only_base, can_make, run};
