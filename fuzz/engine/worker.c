#include "fuzz/engine/breakpoints.h"
#include "fuzz/engine/emulated.h"
#include "fuzz/engine/executor.h"
#include "replay/worker/channel.h"
#include "replay/worker/hooks/imports.h"
#include "replay/worker/run.h"

#include <unistd.h>

/** False for a plug-in that is built for the emulated architecture, and cannot be loaded here. */
static bool has_target;

static struct uwf_control *start(int argc, char **argv)
{
	struct uwf_control *control = uwf_run_open(argc);
	if (*control->relay)
		uwf_emulated_start(control, uwf_shared_state_of(control)->is_alone);
	has_target = *argv[1];
	if (has_target)
		uwf_run_load(argv[1]);
	return control;
}

/** Finding out now, before libFuzzer has any state, keeps the campaign the same from run to run. */
static void check_room(const struct uwf_loaded_batch *bases)
{
	UWF_EACH(kase, bases->cases, bases->count) {
		if (uwf_run_has_room(kase))
			continue;
		uwf_channel_send(UWF_MESSAGE_DONE, UWF_DONE_COLLIDED);
		_exit(0);
	}
}

static const struct uwf_loaded_case *next_base(const struct uwf_loaded_batch *bases,
					       struct uwf_shared_state *shared)
{
	static bool has_begun;
	if (!has_begun && uwf_current.native && !shared->skip_collisions)
		check_room(bases);
	if (!has_begun && has_target && !uwf_imports_have_coverage())
		uwf_breakpoints_start(uwf_current.control);
	else if (!has_begun)
		shared->has_breakpoints = false;
	has_begun = true;
	return shared->next_base < bases->count ? &bases->cases[shared->next_base++] : NULL;
}

static const struct uwf_loaded_case *only_base(void)
{
	return NULL;
}

static const struct uwf_result *run(const struct uwf_loaded_case *base,
				    const struct uwf_edits *edits, uint64_t *digest_out)
{
	const struct uwf_control *control = uwf_current.control;
	*digest_out = 0;
	if (*control->relay &&
	    (!has_target || base->snapshot->arch->machine == control->emulated_machine))
		return uwf_emulated_run(base, edits);
	return uwf_run(base, edits, UWF_MODE_QUICK, 0);
}

const struct uwf_executor uwf_executor_worker = {start, next_base, only_base, NULL, run};
