#include "fuzz/harness/trial.h"

#include "core/child.h"
#include "core/file.h"
#include "core/random.h"
#include "fuzz/harness/watchdog.h"
#include "fuzz/input.h"
#include "replay/worker/run.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ATTEMPTS_MAX = 8 };
enum stage { STAGE_STARTING, STAGE_RUNNING, STAGE_COLLIDED, STAGE_DONE };

/** In the area of the control block. */
struct trial {
	uint32_t filler_index, input_size;
	uint8_t input[UWF_INPUT_MAX_SIZE];
	volatile uint32_t stage;
	struct uwf_ruling ruling;
};

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

static void rule(const struct uwf_outcome *outcome, struct uwf_ruling *ruling)
{
	ruling->verdict = outcome->verdict;
	ruling->fault = outcome->fault;
	SET_TEXT(ruling->subject, outcome->subject);
	SET_TEXT(ruling->detail, outcome->detail);
	// Where a hang is interrupted is a matter of chance.
	if (outcome->verdict != UWF_VERDICT_HANG)
		for (size_t i = 0; i < uwf_min(outcome->frame_count, UWF_FRAMES_MAX); i++)
			ruling->frames_hash =
				uwf_mix(ruling->frames_hash + 1, outcome->frames[i].pc);
	struct uwf_site sites[UWF_SITES_MAX];
	ruling->site_count = (uint32_t)uwf_sites_resolve(sites);
	for (size_t i = 0; i < ruling->site_count; i++) {
		SET_TEXT(ruling->sites[i].module, sites[i].module);
		ruling->sites[i].offset = sites[i].offset;
	}
}

void uwf_trial_serve(const struct uwf_kit *kit)
{
	struct uwf_control *control =
		uwf_run_init(2, (char *[]){kit->program_path, kit->target_path, NULL});
	struct trial *trial = (struct trial *)(void *)control->area;
	struct uwf_hand hand = {0};
	struct uwf_input input;
	if (uwf_hand_update(&hand, control->deck_version, control->deck_size) ||
	    !uwf_input_decode(trial->input, trial->input_size, &input))
		_exit(2);
	size_t index =
		uwf_id_search_key(hand.cases, hand.count, sizeof(*hand.cases), input.base_key);
	if (index == hand.count)
		_exit(2);
	trial->stage = STAGE_RUNNING;
	const struct uwf_outcome *outcome =
		uwf_run(&hand.cases[index], &input.edits, UWF_MODE_PATIENT, trial->filler_index);
	if (outcome)
		rule(outcome, &trial->ruling);
	trial->stage = outcome ? STAGE_DONE : STAGE_COLLIDED;
	_exit(0);
}

/** Returns false if the process had to be killed. */
static bool run_process(const struct uwf_kit *kit, struct uwf_control *control, int control_fd,
			struct uwf_child *child)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		uwf_harness_fail("cannot make a socket: %s", strerror(errno));
	int fds[] = {ends[1], uwf_kit_open(kit, UWF_KIT_MODULES), uwf_kit_open(kit, UWF_KIT_DECK),
		     control_fd};
	struct uwf_error *err = uwf_child_start(
		child, (const char *[]){kit->program_path, UWF_TRIAL_ARGUMENT, NULL}, fds,
		UWF_COUNT(fds));
	if (err)
		uwf_harness_fail("%s", err->message);
	struct uwf_watchdog watchdog = {.pid = child->pid, .control = control};
	bool obeys = true;
	while (obeys && !uwf_child_wait(child, UWF_WATCHDOG_TICK_MS))
		obeys = uwf_watchdog_check(&watchdog);
	close(ends[0]);
	for (size_t i = 0; i < UWF_COUNT(fds); i++)
		close(fds[i]);
	return obeys;
}

static enum stage attempt(const struct uwf_kit *kit, const struct trial *wanted,
			  struct uwf_ruling *ruling)
{
	int control_fd;
	struct uwf_control *control = uwf_kit_create_control(kit, &control_fd);
	struct trial *trial = memcpy(control->area, wanted, sizeof(*wanted));
	UWF_AUTO(uwf_child_deinit) struct uwf_child child = UWF_CHILD_INIT;
	bool ended = run_process(kit, control, control_fd, &child);
	enum stage stage = trial->stage;
	*ruling = trial->ruling;
	munmap(control, sizeof(*control));
	if (stage != STAGE_RUNNING)
		return stage;
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(child.status);
	*ruling = (struct uwf_ruling){.verdict = ended ? UWF_VERDICT_CRASH : UWF_VERDICT_HANG};
	snprintf(ruling->detail, sizeof(ruling->detail), "a fresh process %s",
		 ended ? end : "did not return, and could not be interrupted");
	return STAGE_DONE;
}

static void run_fresh(const struct uwf_kit *kit, struct trial *trial, unsigned filler_index,
		      struct uwf_ruling *ruling)
{
	trial->filler_index = filler_index;
	enum stage stage = STAGE_STARTING;
	for (unsigned i = 0; i < ATTEMPTS_MAX && stage != STAGE_DONE; i++)
		stage = attempt(kit, trial, ruling);
	if (stage == STAGE_STARTING)
		uwf_harness_fail(
			"a fresh process of %s does not start, so no failure can be confirmed",
			kit->program_path);
	if (stage != STAGE_DONE)
		ruling->verdict = UWF_VERDICT_INCOMPLETE;
}

static bool agree_but_for_addr(const struct uwf_ruling *left, const struct uwf_ruling *right)
{
	return left->verdict == right->verdict && left->fault.signal == right->fault.signal &&
	       left->fault.code == right->fault.code && left->frames_hash == right->frames_hash &&
	       strncmp(left->subject, right->subject, sizeof(left->subject)) == 0 &&
	       (left->verdict == UWF_VERDICT_HANG || !left->site_count || !right->site_count ||
		left->sites[0].offset == right->sites[0].offset);
}

void uwf_trial_judge(const struct uwf_kit *kit, const uint8_t *input, size_t input_size,
		     struct uwf_ruling *ruling_out)
{
	UWF_AUTO(uwf_freep) struct trial *trial = uwf_alloc(1, sizeof(*trial));
	UWF_AUTO(uwf_freep) struct uwf_ruling *other = uwf_alloc(1, sizeof(*other));
	trial->input_size = (uint32_t)uwf_min(input_size, sizeof(trial->input));
	memcpy(trial->input, input, trial->input_size);
	run_fresh(kit, trial, 0, ruling_out);
	if (!uwf_verdict_is_failure(ruling_out->verdict))
		return;
	run_fresh(kit, trial, 1, other);
	bool agreed = agree_but_for_addr(ruling_out, other);
	// An address that changes with the process, and not only with the filler, is the target's
	// own.
	if (agreed && other->fault.addr != ruling_out->fault.addr) {
		run_fresh(kit, trial, 0, other);
		agreed = other->fault.addr != ruling_out->fault.addr;
		ruling_out->fault.has_addr = false;
	}
	if (!agreed)
		ruling_out->verdict = UWF_VERDICT_INCOMPLETE;
}
