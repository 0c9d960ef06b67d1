#include "fuzz/sweep/sweep.h"

#include "base/text.h"
#include "fuzz/sweep/handler/bursts.h"
#include "fuzz/sweep/source/live.h"
#include "fuzz/sweep/source/rr.h"
#include "replay/in_place/source/walkers.h"

#include <stdlib.h>
#include <unistd.h>

void uwf_sweep_stats_deinit(struct uwf_sweep_stats *stats)
{
	UWF_EACH(module, stats->modules, stats->module_count)
		free(module->name);
	free(stats->modules);
	UWF_EACH(tally, stats->tallies, UWF_COUNT(stats->tallies))
		uwf_target_tally_deinit(tally);
}

static struct uwf_error *refuse_modules(const struct uwf_sweep *sweep)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	for (size_t i = 0; i < sweep->code.module_count; i++)
		uwf_bytes_printf(&names, "%s%s", i ? ", " : "", sweep->code.modules[i]->name);
	if (!sweep->code.module_count)
		return uwf_error_hint(
			uwf_error_create("nothing was tested: the program has no %s code",
					 uwf_arch_host()->name),
			"Sweep it on a machine of its own architecture.");
	if (!sweep->stats->module_count && uwf_bursts_are_wanted(sweep))
		return uwf_error_hint(
			uwf_error_create("nothing was tested: no generated code ran where the "
					 "signal could reach a handler"),
			"See that the program starts its profiler, and give it work to do.");
	if (!sweep->stats->module_count)
		return uwf_error_hint(
			uwf_error_create("nothing was tested: --only matches none of the modules"),
			"The program loaded %s.", uwf_bytes_text(&names));
	return uwf_error_hint(uwf_error_create("nothing was tested: no swept code ran"),
			      "Give the program work to do, or the sweep more time.");
}

static uint64_t count_complete(const uint64_t counts[UWF_VERDICT_COUNT])
{
	uint64_t sum = 0;
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		sum += verdict == UWF_VERDICT_INCOMPLETE ? 0 : counts[verdict];
	return sum;
}

static struct uwf_error *check_tested(const struct uwf_sweep *sweep)
{
	const struct uwf_sweep_stats *stats = sweep->stats;
	struct uwf_signal_name signal = uwf_signal_format(sweep->options->signal);
	if (!stats->instruction_count && !stats->skipped_count)
		return refuse_modules(sweep);
	if (sweep->options->signal && !sweep->handler.has_started)
		return uwf_error_hint(
			uwf_error_create("no handler was tested: no thread could ever take %s",
					 signal.text),
			"See that the program installs a handler for it, and does not keep it "
			"blocked.");
	if (stats->skipped_count)
		return NULL;
	if (sweep->options->handler_spec.frames && !sweep->handler.has_read_frames)
		return uwf_walkers_unused_error(sweep->options->handler_spec.frames,
						sweep->handler.has_walker);
	if (sweep->options->signal && !count_complete(stats->handler_counts))
		return uwf_error_hint(
			uwf_error_create("no handler was tested: that of %s never ran to its end",
					 signal.text),
			"It must do its work without a new library, a file or another thread. Call "
			"its "
			"unwinder once before installing it.");
	if (sweep->options->signal && !sweep->handler.does_work && !stats->finding_count)
		return uwf_error_hint(
			uwf_error_create(
				"no handler was tested: that of %s returns at once, without "
				"reading its context or the stack",
				signal.text),
			"See that the program starts its profiler.");
	for (size_t i = 0; i < sweep->options->spec_count; i++)
		if (!stats->tallies[i].has_finished)
			return uwf_error_hint(
				uwf_error_create("%s was not tested: every run was incomplete",
						 sweep->options->specs[i].name),
				"Add -c CORPUS, and 'replay' will say what the target lacks.");
	return NULL;
}

/** A run of the program is not to be wasted on a folder that cannot take its results. */
static struct uwf_error *prepare_folder(const char *path)
{
	UWF_TRY(uwf_folder_create(path));
	uwf_folder_drop_drafts(path);
	return access(path, W_OK | X_OK) == 0 ? NULL
					      : uwf_error_from_errno("cannot write to %s", path);
}

struct uwf_error *uwf_sweep_run(const struct uwf_sweep_options *options,
				struct uwf_sweep_stats *stats)
{
	UWF_AUTO(uwf_sweep_deinit) struct uwf_sweep sweep = {0};
	UWF_TRY(uwf_sweep_init(&sweep, options, stats));
	UWF_TRY(prepare_folder(options->folder));
	if (options->corpus_path)
		UWF_TRY(uwf_capture_check(&sweep.seeds.capture));
	uwf_sweep_fail(&sweep, options->trace_path ? uwf_sweep_rr(&sweep) : uwf_sweep_live(&sweep));
	UWF_TRY(uwf_sweep_finish(&sweep));
	return check_tested(&sweep);
}
