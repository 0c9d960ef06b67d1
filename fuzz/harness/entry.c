// An ordinary libFuzzer executable around the fuzzing worker, whose mutators it exports as they
// are. mk/harness.mk renames the few symbols of the worker that this file takes over.
#include "fuzz/harness/report.h"
#include "fuzz/harness/signals.h"
#include "replay/worker/current.h"
#include "replay/worker/host.h"
#include "replay/worker/link.h"
#include "replay/worker/sanitizers.h"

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
	struct uwf_kit kit;
	struct uwf_referee referee;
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
	struct uwf_kit *kit = &harness.kit;
	bool is_trial = *argc == 2 && strcmp((*argv)[1], UWF_TRIAL_ARGUMENT) == 0;
	uwf_kit_init(kit);
	if (!is_trial)
		harness.referee = uwf_referee_start(kit);
	// The worker takes the handlers that it finds for the target's.
	uwf_harness_swap_handlers();
	uwf_kit_load_libraries(kit);
	if (is_trial)
		uwf_trial_serve(kit);

	struct uwf_board *board = harness.referee.board;
	board->corrupt = kit->settings.corrupt;
	// The seed corpus runs the bases as they are.
	board->next_base = UINT64_MAX;
	board->skip_collisions = board->no_probing = true;
	uwf_engine_main(2, (char *[]){kit->program_path, kit->target_path, NULL});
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
	harness.referee.board->no_probing = uwf_sanitizers_have_asan();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct uwf_board *board = harness.referee.board;
	if (!harness.has_signals)
		take_signals();
	harness.test(data, size);
	if (uwf_verdict_is_failure(harness.referee.ruling->verdict))
		uwf_harness_report(&harness.kit, &harness.referee);
	if (board->execs >= INCOMPLETE_RUNS_MAX &&
	    board->execs == board->verdict_counts[UWF_VERDICT_INCOMPLETE])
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
	uwf_link_send(UWF_MESSAGE_CANDIDATE, 0);
	uwf_link_receive();
	if (!uwf_verdict_is_failure(harness.referee.ruling->verdict)) {
		fputs("unwindfuzz: stopping early, at an error of ASan's that fresh processes do "
		      "not "
		      "confirm\n",
		      stderr);
		_exit(0);
	}
	uwf_harness_announce(&harness.kit, harness.referee.ruling);
	uwf_host_end_walks_at(uwf_current.entry_sp);
}

/** A run that is abandoned leaks what it had allocated. */
int leaks_are_ignored(void)
{
	return 1;
}
