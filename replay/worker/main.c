// The replay worker: runs the jobs that it is sent, and writes their results to the control block.
#include "replay/worker/link.h"
#include "replay/worker/relay.h"
#include "replay/worker/sanitizers.h"
#include "replay/worker/sites.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/** Allocates nothing, since the target may have damaged the heap. */
static void put_result(struct uwf_control *control, const struct uwf_outcome *outcome)
{
	struct uwf_site sites[UWF_SITES_MAX];
	struct uwf_result result = {
		.verdict = outcome->verdict,
		.fault = outcome->fault,
		.gap = outcome->gap,
		.frames = outcome->frames,
		.frame_count = uwf_min(outcome->frame_count, UWF_FRAMES_MAX),
		.sites = sites,
		.site_count =
			uwf_verdict_is_failure(outcome->verdict) ? uwf_sites_resolve(sites) : 0,
		.detail = (char *)outcome->detail,
		.subject = (char *)outcome->subject,
		.stack_peak_size = outcome->stack_peak_size,
		.wrong_index = outcome->wrong_index,
	};
	struct uwf_bytes out = {control->area, control->results_size, sizeof(control->area)};
	size_t body_off = uwf_record_begin(&out, UWF_TAG_RESULT);
	uwf_result_encode(&result, &out);
	uwf_record_end(&out, body_off);
	control->results_size = out.size;
}

/** These return the flags for UWF_MESSAGE_DONE. */
static uint32_t run_here(const struct uwf_dealt_case *dealt, enum uwf_run_mode mode,
			 unsigned filler_index)
{
	struct uwf_edits edits;
	uwf_dealt_case_edits(dealt, &edits);
	const struct uwf_outcome *outcome = uwf_run(dealt, &edits, mode, filler_index);
	if (!outcome)
		return UWF_DONE_COLLIDED;
	put_result(uwf_current.control, outcome);
	// A hang may have been interrupted inside libc.
	return outcome->verdict == UWF_VERDICT_HANG ? UWF_DONE_SPENT : 0;
}

/** A target that keeps state would make each result depend on the cases before it. */
static uint32_t run_in_copy(const struct uwf_dealt_case *dealt, enum uwf_run_mode mode,
			    unsigned filler_index)
{
	struct uwf_control *control = uwf_current.control;
	control->copy_flags = 0;
	pid_t pid = fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		control->copy_pid = getpid();
		control->copy_flags = 1 + run_here(dealt, mode, filler_index);
		_exit(0);
	}
	int status = 0;
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		uwf_link_fail("cannot fork: %s", strerror(errno));
	control->copy_pid = 0;
	if (control->copy_flags)
		return (control->copy_flags - 1) & ~(uint32_t)UWF_DONE_SPENT;
	uwf_link_die_as(status);
}

/** A callback target meets filler only in registers. */
static bool can_meet_filler(const struct uwf_snapshot *snapshot)
{
	const struct uwf_arch *arch = snapshot->arch;
	uint64_t visible = ((UINT64_C(1) << arch->dwarf_reg_count) - 1) | UINT64_C(1)
										  << arch->pc_reg;
	return uwf_current.native || visible & ~snapshot->regs.known;
}

static uint32_t run_jobs(struct uwf_control *control, const struct uwf_hand *hand,
			 struct uwf_message request)
{
	_Static_assert(UWF_FRAMES_MAX * sizeof(struct uwf_frame) < UWF_CONTROL_AREA_SIZE / 3,
		       "the largest result must fit in half of the area");
	bool stateless = uwf_current.target.flags & UWF_TARGET_STATELESS &&
			 !uwf_current.target.setup && !uwf_sanitizers_have_asan();
	enum uwf_run_mode mode =
		request.flags & UWF_RUN_PATIENT ? UWF_MODE_PATIENT : UWF_MODE_EXACT;
	for (uint32_t job = request.first; job < request.end && job / 2 < hand->count &&
					   control->results_size < UWF_CONTROL_AREA_SIZE / 2;
	     job++) {
		const struct uwf_dealt_case *dealt = &hand->cases[job / 2];
		if (stateless && job % 2 && job > request.first &&
		    !can_meet_filler(dealt->snapshot) &&
		    !uwf_verdict_is_failure(uwf_current.outcome.verdict)) {
			put_result(control, &uwf_current.outcome);
			continue;
		}
		uint32_t flags = (stateless ? run_here : run_in_copy)(dealt, mode, job % 2);
		if (flags)
			return flags;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct uwf_control *control = uwf_run_init(argc, argv);
	struct uwf_hand hand = {0};
	for (;;) {
		struct uwf_message request = uwf_link_receive();
		struct uwf_error *err =
			uwf_hand_update(&hand, control->deck_version, control->deck_size);
		if (err)
			uwf_link_fail("%s", err->message);
		if (request.type == UWF_MESSAGE_RELAY && request.first < hand.count)
			uwf_relay_serve(&hand.cases[request.first]);
		else
			uwf_link_send(UWF_MESSAGE_DONE, run_jobs(control, &hand, request));
	}
}
