#include "fuzz/sweep/sweep.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/known.h"
#include "cli/common/program.h"
#include "cli/common/reports.h"
#include "cli/common/target_options.h"
#include "cli/common/tested.h"
#include "cli/print/sweep.h"
#include "process/program.h"
#include "report/collect.h"
#include "report/command.h"

struct options {
	struct uwf_strings names, only;
	struct uwf_target_options target;
	struct uwf_report_options reports;
	const char *output, *known;
	uint64_t signals, pid;
	double seconds;
};

struct sweeping {
	struct uwf_cli *cli;
	const struct options *options;
	/** The user's own, and those of the survey, which serve only for a hint. */
	struct uwf_known known, surveyed;
	char *surveyed_path;
	struct uwf_report report;
	struct uwf_sweep_stats stats;
};

static void sweeping_deinit(struct sweeping *sweeping)
{
	uwf_known_deinit(&sweeping->known);
	uwf_known_deinit(&sweeping->surveyed);
	free(sweeping->surveyed_path);
	uwf_report_deinit(&sweeping->report);
	uwf_sweep_stats_deinit(&sweeping->stats);
}

static void on_progress(void *context, const struct uwf_sweep_stats *stats)
{
	(void)context;
	uwf_sweep_print_progress(stats);
}

static void on_finding(void *context, const struct uwf_sweep_finding *found)
{
	struct sweeping *sweeping = context;
	const struct uwf_finding *finding = found->kase->finding;
	const char *reason = uwf_known_meet(&sweeping->known, &finding->result);
	sweeping->cli->found |= !reason;
	if (!reason)
		uwf_known_meet(&sweeping->surveyed, &finding->result);
	uwf_sweep_print_finding(found, reason, sweeping->cli->json);
	if (!uwf_report_is_wanted(&sweeping->options->reports))
		return;
	UWF_AUTO(uwf_freep)
	char *command = uwf_report_command(found->kase, found->path, NULL, found->spec);
	uwf_report_add_run(&sweeping->report,
			   &(struct uwf_report_input){found->kase, &finding->result,
						      finding->target, finding->build_id,
						      found->path, command, reason});
}

static struct uwf_error *check(const struct uwf_cli *cli, const struct options *options)
{
	const struct uwf_verb *verb = &uwf_verb_sweep;
	if (cli->operands.count)
		return uwf_usage_error(verb, "put '--' before the command '%s'",
				       cli->operands.items[0]);
	if (!!options->target.trace_path + !!options->pid + !!cli->rest.count != 1)
		return uwf_usage_error(verb, "give one of --rr TRACE, -p PID and -- COMMAND");
	if (!options->output)
		return uwf_usage_error(verb, "-o DIR is missing");
	if (options->names.count > UWF_REPLAY_TARGETS_MAX)
		return uwf_usage_error(verb, "-t can be given at most %d times",
				       UWF_REPLAY_TARGETS_MAX);
	if (options->target.library && options->names.count != 1)
		return uwf_usage_error(verb, "--library goes with one -t TARGET");
	if (options->target.frames && !options->signals)
		return uwf_usage_error(verb, "--frames goes with --handler SIGNAL");
	if (options->signals & (options->signals - 1))
		return uwf_usage_error(verb, "--handler takes one signal");
	return NULL;
}

static struct uwf_error *sweep(struct sweeping *sweeping)
{
	const struct options *options = sweeping->options;
	const struct uwf_cli *cli = sweeping->cli;
	struct uwf_target_spec specs[UWF_REPLAY_TARGETS_MAX];
	for (size_t i = 0; i < options->names.count; i++) {
		specs[i] = uwf_target_options_spec(&options->target, options->names.items[i], NULL);
		specs[i].frames = NULL;
		specs[i].takes_shortcuts = true;
	}
	struct uwf_sweep_options what = {
		.argv = cli->rest.count ? cli->rest.items : NULL,
		.pid = (pid_t)options->pid,
		.trace_path = options->target.trace_path,
		.folder = options->output,
		.corpus_path = cli->names_corpus ? cli->corpus_path : NULL,
		.only = &options->only,
		.seconds = options->seconds,
		.specs = specs,
		.spec_count = options->names.count,
		.signal = (uint32_t)__builtin_ffsll((long long)options->signals),
		.handler_spec =
			uwf_target_options_spec(&options->target, UWF_IN_PLACE_TARGET, NULL),
		.observer = &uwf_console,
		.on_launch = uwf_console_share_terminal,
		.on_progress = on_progress,
		.on_finding = on_finding,
		.context = sweeping,
	};
	what.handler_spec.library = NULL;
	what.handler_spec.stack_choice = UWF_STACK_AS_DECLARED;
	what.handler_spec.runs_recorded_code = true;
	UWF_TRY(uwf_known_load(options->known, &sweeping->known));
	uwf_error_destroy(uwf_program_locate_helper(uwf_arch_host(), "debian.known",
						    &sweeping->surveyed_path));
	UWF_TRY(uwf_known_load(sweeping->surveyed_path, &sweeping->surveyed));
	struct uwf_error *err = uwf_sweep_run(&what, &sweeping->stats);
	if (sweeping->stats.instruction_count || !err)
		uwf_sweep_print_summary(&what, &sweeping->stats, &sweeping->known, cli->json);
	uwf_known_suggest(&sweeping->surveyed);
	for (size_t i = 0; i < what.spec_count && !err; i++)
		err = uwf_tested_check_tally(&sweeping->stats.tallies[i]);
	uwf_report_add_sweep(&sweeping->report, UWF_TABLES_TARGET,
			     sweeping->stats.instruction_count + sweeping->stats.skipped_count);
	return err;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	UWF_TRY(check(cli, options));
	UWF_AUTO(sweeping_deinit) struct sweeping sweeping = {.cli = cli, .options = options};
	UWF_TRY(uwf_report_begin(&sweeping.report, &options->reports, cli));
	if (options->pid)
		UWF_TRY(uwf_tracer_child_start_with_traps((pid_t)options->pid));
	struct uwf_error *err = sweep(&sweeping);
	err = uwf_report_end(&sweeping.report, &options->reports, &sweeping.known, err);
	uwf_program_see_out(&sweeping.stats.program);
	return err;
}

static const struct uwf_option options[] = {
	{"target", 't', UWF_OPTION_WORDS, offsetof(struct options, names), "TARGET",
	 "also run this unwinder at each instruction; may be repeated", 0},
	UWF_OPTION("handler", 0, SIGNALS, signals, "SIGNAL",
		   "also run the program's own handler for this signal there"),
	UWF_FRAMES_OPTION,
	UWF_OPTION("only", 0, WORDS, only, "MODULE", "sweep only this module; may be repeated"),
	UWF_OPTION("time", 0, SECONDS, seconds, "SECONDS", "let the program go after this long"),
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "where findings go, and what the next sweep resumes from"),
	UWF_OPTION("pid", 'p', COUNT, pid, "PID", "attach to a running process", .max = INT32_MAX),
	UWF_OPTION("rr", 0, TEXT, target.trace_path, "TRACE", "sweep this rr recording"),
	UWF_LIMIT_OPTIONS,
	UWF_KNOWN_OPTION,
	UWF_REPORT_OPTIONS,
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_sweep = {
	.name = "sweep",
	.usage = "[-t TARGET]... [OPTIONS] -o DIR (--rr TRACE | -p PID | -- COMMAND...)",
	.summary = "Check unwinding at every instruction that a program runs, with no edits",
	.example = "sweep -t libgcc -o found -- ./server --selftest",
	.options = options,
	.max_operands = SIZE_MAX,
	.takes_rest = true,
	.run = run,
};
