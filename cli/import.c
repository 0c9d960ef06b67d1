#include "capture/import.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/saved.h"
#include "fuzz/harness/artifact.h"

struct options {
	uint64_t signals, pid, max;
	const char *sysroot, *output;
	bool no_replay;
};

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (options->sysroot && !uwf_path_is_folder(options->sysroot))
		return uwf_usage_error(&uwf_verb_import, "--sysroot %s is not a folder",
				       options->sysroot);
	size_t artifact_count = uwf_artifact_count(&cli->operands);
	if (options->output && !artifact_count)
		return uwf_usage_error(&uwf_verb_import,
				       "-o is for libFuzzer's artifacts, and -c names the corpus");
	struct uwf_filter filter = {options->signals, (uint32_t)options->pid, options->max};
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture;
	uwf_capture_init(&capture, cli->corpus_path, &filter, &uwf_console);
	capture.sysroot = options->sysroot;
	capture.no_replay = options->no_replay;
	for (size_t i = 0; i < cli->operands.count && !uwf_capture_is_done(&capture); i++) {
		const char *path = cli->operands.items[i];
		uwf_console.problem(uwf_artifact_recognizes(path)
					    ? uwf_cases_import_artifact(cli, path, options->output)
					    : uwf_import(&capture, path));
	}
	if (artifact_count == cli->operands.count)
		return NULL;
	if (capture.saved_count || !uwf_console_had_problem())
		uwf_saved_report(cli, &capture, NULL);
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_OPTION("signal", 0, SIGNALS, signals, "NAME,...", "take only these signals"),
	UWF_OPTION("pid", 'p', COUNT, pid, "PID", "take only this process or thread",
		   .max = INT32_MAX),
	UWF_OPTION("max", 0, COUNT, max, "N", "take only the first N", .max = INT64_MAX),
	UWF_OPTION("sysroot", 0, TEXT, sysroot, "DIR",
		   "look for the modules of a core, minidump or perf.data under DIR"),
	UWF_OPTION("no-replay", 0, FLAG, no_replay, NULL,
		   "read an rr trace without running rr, and so without stacks"),
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "where a libFuzzer artifact's .uwf file goes (default: beside it)"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_import = {
	.name = "import",
	.usage = "[OPTIONS] SOURCE...",
	.summary = "Add rr traces, cores, minidumps, perf.data, crash logs and branch traces",
	.example = "import ~/.local/share/rr/latest-trace -c corpus --signal SIGPROF",
	.options = options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
