// An ordinary libFuzzer executable around the fuzzing worker, whose mutators it exports as they
// are. mk/harness.mk renames the few symbols of the worker that this file takes over.
#include "fuzz/harness/runtime/monitor.h"
#include "fuzz/harness/runtime/report.h"
#include "fuzz/harness/runtime/rerun.h"
#include "fuzz/harness/runtime/signals.h"
#include "process/launch.h"
#include "replay/worker/channel.h"
#include "replay/worker/current.h"
#include "replay/worker/hooks/sanitizers.h"
#include "replay/worker/host.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef int input_test(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void on_asan_error(void) __asm__("__asan_on_error");
int leaks_are_ignored(void) __asm__("__lsan_is_turned_off");

/** The worker's main() and __asan_on_error(), and what it calls for LLVMFuzzerRunDriver(). */
int uwf_engine_main(int argc, char **argv);
void uwf_worker_on_asan_error(void);
int uwf_harness_take_test(int *argc, char ***argv, input_test *test);

enum { INCOMPLETE_RUNS_MAX = 10000 };

static struct {
	struct uwf_harness_files files;
	struct uwf_shared_state *shared;
	/** It has a result once the monitor has confirmed a failure. */
	const struct uwf_control *confirmed;
	input_test *test;
	bool has_signals;
} harness;

int uwf_harness_take_test(int *argc, char ***argv, input_test *test)
{
	(void)argc, (void)argv;
	harness.test = test;
	return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct uwf_harness_files *files = &harness.files;
	bool is_rerun = *argc == 2 && strcmp((*argv)[1], UWF_RERUN_ARGUMENT) == 0;
	uwf_harness_files_init(files);
	// This keeps ASan's heap off recorded libraries, as replay/supervisor/plugin.c explains.
	if (uwf_sanitizers_have_asan() && uwf_arch_host() == &uwf_arch_x86_64)
		uwf_launch_again_with_stack(files->program_path, *argv, UWF_CLEARING_SIZE);
	if (!is_rerun)
		harness.confirmed = uwf_monitor_start(files, &harness.shared);
	// The worker takes the handlers that it finds for the target's.
	uwf_harness_swap_handlers();
	uwf_harness_files_load_libraries(files);
	if (is_rerun)
		uwf_rerun_serve(files);

	struct uwf_shared_state *shared = harness.shared;
	shared->corrupt = files->settings.corrupt;
	// The seed corpus runs the bases as they are.
	shared->next_base = UINT64_MAX;
	shared->skip_collisions = shared->no_probing = true;
	uwf_engine_main(2, (char *[]){files->program_path, files->target_path, NULL});
	// libFuzzer installs its own handlers next, and only where it finds none of the worker's.
	uwf_harness_swap_handlers();
	return 0;
}

static void take_signals(void)
{
	uwf_harness_swap_handlers();
	uwf_harness_move_other_handlers();
	harness.has_signals = true;
	// An error that ASan's runtime finds is fatal, and a probe is no input that could be saved.
	harness.shared->no_probing = uwf_sanitizers_have_asan();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct uwf_shared_state *shared = harness.shared;
	if (!harness.has_signals)
		take_signals();
	harness.test(data, size);
	if (harness.confirmed->results_size)
		uwf_harness_report(harness.confirmed, harness.shared);
	if (shared->execs >= INCOMPLETE_RUNS_MAX &&
	    shared->execs == shared->verdict_counts[UWF_VERDICT_INCOMPLETE])
		uwf_harness_fail("nothing was tested: every run was incomplete\n"
				 "  'unwindfuzz replay' says what each case lacks.");
	return 0;
}

/** For the errors that ASan's runtime finds itself, as in memcpy(). It cannot go on after one. */
void on_asan_error(void)
{
	if (!uwf_current.armed || uwf_current.exact) {
		uwf_worker_on_asan_error();
		return;
	}
	uwf_current.armed = uwf_current.handling = false;
	uwf_current.control->limit_ms = 0;
	uwf_channel_send(UWF_MESSAGE_CANDIDATE, 0);
	uwf_channel_receive();
	if (!harness.confirmed->results_size) {
		fputs("unwindfuzz: stopping early, at an error of ASan's that fresh processes do "
		      "not "
		      "confirm\n",
		      stderr);
		_exit(0);
	}

	uwf_host_end_walks_at(uwf_current.entry_sp);
}

/** A run that is abandoned leaks what it had allocated. */
int leaks_are_ignored(void)
{
	return 1;
}
