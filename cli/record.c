#include "capture/live/recorder.h"
#include "cli/common/console.h"
#include "cli/common/program.h"
#include "cli/common/saved.h"

struct options {
	uint64_t signals, pid, max, hz, per_pc;
	const char *step;
	bool wait, branches;
};

static void no_progress(const char *unit, uint64_t done, uint64_t total)
{
	(void)unit, (void)done, (void)total;
}

static struct uwf_error *check(const struct uwf_cli *cli, const struct options *options)
{
	if (cli->operands.count)
		return uwf_usage_error(&uwf_verb_record, "put '--' before the command '%s'",
				       cli->operands.items[0]);
	if (!options->pid == !cli->rest.count)
		return uwf_usage_error(&uwf_verb_record, "give either -p PID or -- COMMAND");
	if (options->hz && options->signals)
		return uwf_usage_error(
			&uwf_verb_record,
			"--hz takes samples instead of signals, so --signal does not apply");
	if (options->step && (options->hz || options->signals))
		return uwf_usage_error(
			&uwf_verb_record,
			"--step takes a snapshot at each instruction, so %s does not apply",
			options->hz ? "--hz" : "--signal");
	if (options->step && !*options->step)
		return uwf_usage_error(&uwf_verb_record, "--step needs a function's name");
	if (options->branches && (!options->step || options->per_pc))
		return uwf_usage_error(&uwf_verb_record,
				       "--branches needs --step FUNC, and takes no --per-pc");
	if (!options->step && (options->per_pc || options->wait))
		return uwf_usage_error(&uwf_verb_record, "%s needs --step FUNC",
				       options->wait ? "--wait" : "--per-pc");
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	UWF_TRY(check(cli, options));
	if (options->pid)
		UWF_TRY(options->step ? uwf_tracer_child_start_with_traps((pid_t)options->pid)
				      : uwf_tracer_child_start());
	// A program that was started here has the terminal to itself.
	struct uwf_observer observer = uwf_console;
	if (!options->pid)
		observer.progress = no_progress;
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture;
	uwf_capture_init(
		&capture, cli->corpus_path,
		&(struct uwf_filter){.signals = options->signals, .max_count = options->max},
		&observer);
	struct uwf_record_options what = {
		.argv = options->pid ? NULL : cli->rest.items,
		.pid = (pid_t)options->pid,
		.hz = (uint32_t)options->hz,
		.function = options->step,
		.per_pc_max = options->per_pc,
		.branches = options->branches,
		.waits = options->wait,
		.on_launch = uwf_console_share_terminal,
		.await_end = uwf_program_await,
	};
	struct uwf_program_end end = {0};
	struct uwf_error *err = uwf_record_program(&capture, &what, &end);
	if (err && !capture.saved_count)
		return err;
	UWF_AUTO(uwf_freep) char *ending = end.has_status ? uwf_status_describe(end.status) : NULL;
	uwf_program_report(&end);
	uwf_saved_report(cli, &capture, json_pack("{so}", "program", uwf_json_text(ending)));
	if (!capture.saved_count && !options->hz && !options->step)
		uwf_console.notice(
			"no signal arrived; --hz N takes samples of a program that gets none");
	return err;
}

static const struct uwf_option options[] = {
	UWF_OPTION("hz", 0, COUNT, hz, "N", "take N samples a second, instead of the signals",
		   .max = 100000),
	UWF_OPTION("step", 0, TEXT, step, "FUNC",
		   "take each instruction of FUNC and its callees, with the true stack"),
	UWF_OPTION("branches", 0, FLAG, branches, NULL,
		   "with --step, take one branch trace instead of snapshots"),
	UWF_OPTION("per-pc", 0, COUNT, per_pc, "N",
		   "with --step, take at most N snapshots at one pc (default 2)", .max = INT64_MAX),
	UWF_OPTION("wait", 0, FLAG, wait, NULL,
		   "with --step and -p, wait for a library or JIT code that has FUNC"),
	UWF_OPTION("signal", 0, SIGNALS, signals, "NAME,...", "take only these signals"),
	UWF_OPTION("max", 0, COUNT, max, "N", "let the program go after N snapshots, or N branches",
		   .max = INT64_MAX),
	UWF_OPTION("pid", 'p', COUNT, pid, "PID", "attach to a running process", .max = INT32_MAX),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_record = {
	.name = "record",
	.usage = "[OPTIONS] (-p PID | -- COMMAND...)",
	.summary =
		"Take snapshots of a live program, at its signals, at a fixed rate or at each step",
	.example = "record --hz 200 --max 500 -c corpus -- ./server --port 8080",
	.options = options,
	.max_operands = SIZE_MAX,
	.takes_rest = true,
	.run = run,
};
