#include "base/file.h"
#include "capture/live/recorder.h"
#include "capture/rr/tool.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "cli/print/vector_state.h"
#include "cli/verb.h"
#include "fuzz/campaign.h"
#include "process/emulator.h"
#include "replay/input_kind.h"
#include "replay/runner.h"

#include <stdlib.h>

enum { CHECK_RUNS = 200 };

struct options {
	bool vector_state;
	double seconds;
};

/** Each check does the real thing, on what the checks before it have made. */
struct doctor {
	const struct uwf_cli *cli;
	char *folder;
	/** Holds one snapshot once recording has worked. */
	struct uwf_bases bases;
};

/** Takes @err. Returns whether the check passed. */
static bool report(const struct doctor *doctor, const char *name, const char *success,
		   struct uwf_error *err)
{
	const char *detail = err ? err->message : success;
	if (doctor->cli->json) {
		uwf_print_json(json_pack("{ss sb so so}", "check", name, "ok", !err, "detail",
					 uwf_json_text(detail), "fix",
					 uwf_json_text(err ? err->hint : NULL)));
	} else {
		uwf_print_line("%-4s %-19s %s", err ? "no" : "ok", name, detail);
		if (err && err->hint)
			uwf_print_line("%-24s %s", "", err->hint);
	}
	uwf_error_destroy(err);
	return !err;
}

static struct uwf_error *keep_base(void *doctor, struct uwf_case *kase)
{
	uwf_bases_offer(&((struct doctor *)doctor)->bases, kase);
	return NULL;
}

static struct uwf_error *check_record(struct doctor *doctor)
{
	char *argv[] = {"sh", "-c", "trap : USR1; kill -USR1 $$", NULL};
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture;
	uwf_capture_init(&capture, doctor->folder, &(struct uwf_filter){0}, &uwf_console);
	struct uwf_program_end end;
	struct uwf_error *err =
		uwf_record_program(&capture, &(struct uwf_record_options){.argv = argv}, &end);
	if (err)
		return uwf_error_hint(
			err,
			"Allow ptrace: 'sysctl kernel.yama.ptrace_scope' must be 0 or 1, and a "
			"container needs --cap-add=SYS_PTRACE.");
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = NULL;
	UWF_TRY(uwf_corpus_open(doctor->folder, &uwf_console, &corpus));
	UWF_TRY(uwf_corpus_each(corpus, keep_base, doctor));
	if (doctor->bases.count && uwf_corpus_load_modules(corpus, doctor->bases.items[0].kase))
		return NULL;
	return uwf_error_hint(uwf_error_create("a traced shell gave no snapshot"),
			      "Check that /proc is mounted.");
}

/** The value of a kernel setting, or @otherwise if this kernel does not have it. */
static long read_setting(const char *path, long otherwise)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_file_read(path, UWF_PAGE_SIZE, &text);
	return err ? otherwise : strtol(uwf_bytes_text(&text), NULL, 10);
}

static struct uwf_error *check_attach(void)
{
	long scope = read_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
	if (!scope)
		return NULL;
	return uwf_error_hint(
		uwf_error_create("kernel.yama.ptrace_scope is %ld, so 'record -p' needs root",
				 scope),
		"Run 'sudo sysctl kernel.yama.ptrace_scope=0', or start the program with 'record "
		"--'.");
}

static void check_rr(const struct doctor *doctor)
{
	struct uwf_rr_tool tool = {0};
	struct uwf_error *err = uwf_rr_tool_find(&tool);
	if (!err)
		err = uwf_rr_tool_try(&tool);
	UWF_FORMAT(success, "rr %u.%u records and replays", tool.major, tool.minor);
	report(doctor, "rr", success, err);
}

static struct uwf_error *check_target(const struct doctor *doctor,
				      const struct uwf_target_spec *spec, char **success_out)
{
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(spec, &runner));
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	bool runs = doctor->bases.count && !uwf_target_is_decoder(uwf_runner_target(runner)->flags);
	if (runs)
		UWF_TRY(uwf_runner_judge(runner, &doctor->bases.items[0].kase, 1,
					 UWF_RIGOR_CONFIRMED, &result));
	// Some builds of a library make an unsafe call in every walk. That is a finding, not a
	// fault of ours.
	bool is_unsafe = result.verdict == UWF_VERDICT_UNSAFE;
	if (result.verdict != UWF_VERDICT_OK && !is_unsafe)
		return uwf_error_hint(
			uwf_error_create("an unedited snapshot gives '%s'",
					 uwf_verdict_name(result.verdict)),
			"Record a program and replay it with this target to see why.");
	*success_out = uwf_alloc_format("%s %s%s", uwf_runner_target(runner)->library_path,
					runs ? "unwinds a recorded shell" : "loads",
					is_unsafe ? ", with an unsafe call" : "");
	return NULL;
}

/** The emulated worker has to load its target, and to say which library that is. */
static void check_emulation(const struct doctor *doctor)
{
	struct uwf_target_spec spec = uwf_target_spec_default("libgcc");
	spec.arch = &uwf_arch_aarch64;
	if (!uwf_emulator_is_for(spec.arch))
		return;
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	struct uwf_error *err = uwf_runner_create(&spec, &runner);
	UWF_AUTO(uwf_freep)
	char *success = err ? NULL
			    : uwf_alloc_format("%s loads under qemu",
					       uwf_runner_target(runner)->library_path);
	report(doctor, spec.arch->name, success, err);
}

static void ignore_progress(const struct uwf_campaign_options *options,
			    const struct uwf_campaign_stats *stats)
{
	(void)options, (void)stats;
}

static struct uwf_error *check_fuzz(const struct doctor *doctor, const struct uwf_target_spec *spec)
{
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(spec, &runner));
	struct uwf_campaign_options options = {
		.runner = runner,
		.folder = doctor->folder,
		.runs = CHECK_RUNS,
		.observer = &uwf_console,
		.on_progress = ignore_progress,
	};
	struct uwf_campaign_stats stats;
	return uwf_campaign_run(&options, &doctor->bases, &stats);
}

static struct uwf_error *examine(struct doctor *doctor)
{
	report(doctor, "record", "ptrace takes snapshots of a program", check_record(doctor));
	report(doctor, "attach", "'record -p' may attach to your own processes", check_attach());
	check_rr(doctor);
	struct uwf_target_spec working = {0};
	for (size_t i = 0; uwf_bundled_target_at(i); i++) {
		struct uwf_target_spec spec =
			uwf_target_spec_default(uwf_bundled_target_at(i)->name);
		UWF_AUTO(uwf_freep) char *success = NULL;
		struct uwf_error *err = check_target(doctor, &spec, &success);
		if (report(doctor, spec.name, success, err) && !working.name)
			working = spec;
	}
	check_emulation(doctor);
	if (working.name &&
	    (!doctor->bases.count ||
	     report(doctor, "fuzz", "libFuzzer runs a campaign", check_fuzz(doctor, &working))))
		return NULL;
	return uwf_error_hint(uwf_error_create("this machine cannot replay and fuzz cases"),
			      "Follow the steps above.");
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (options->vector_state)
		return uwf_vector_state_report(cli, options->seconds);
	if (options->seconds > 0)
		return uwf_usage_error(&uwf_verb_doctor,
				       "--time has no effect without --vector-state");
	struct doctor doctor = {.cli = cli};
	UWF_TRY(uwf_scratch_folder_create(&doctor.folder));
	struct uwf_error *err = examine(&doctor);
	uwf_scratch_folder_remove(doctor.folder);
	free(doctor.folder);
	uwf_bases_deinit(&doctor.bases);
	return err;
}

static const struct uwf_option options[] = {
	UWF_OPTION("vector-state", 0, FLAG, vector_state, NULL,
		   "check instead that vector registers survive signals and context switches"),
	UWF_OPTION("time", 0, SECONDS, seconds, "SECONDS", "how long to check them (default 3)"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_doctor = {
	.name = "doctor",
	.usage = "[--vector-state [--time SECONDS]] [--json]",
	.summary = "Try each way of capturing and running on this machine, and say how to mend the "
		   "rest",
	.example = "doctor",
	.options = options,
	.run = run,
};
