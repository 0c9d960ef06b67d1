// The replay worker: runs the jobs that it is sent, and writes their results to the control block.
#include "process/launch.h"
#include "replay/worker/channel.h"
#include "replay/worker/hooks/sanitizers.h"
#include "replay/worker/relay.h"
#include "replay/worker/setup/server.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct uwf_result *last_result;

static const struct uwf_result *run(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
				    unsigned filler_index)
{
	struct uwf_edits edits;
	uwf_loaded_case_edits(loaded, &edits);
	return uwf_run(loaded, &edits, mode, filler_index);
}

static bool has_room_for_result(void)
{
	_Static_assert(UWF_FRAMES_MAX * sizeof(struct uwf_frame) < UWF_CONTROL_AREA_SIZE / 3,
		       "the largest result must fit in half of the area");
	return uwf_current.control->results_size < UWF_CONTROL_AREA_SIZE / 2;
}

/**
 * In a copy whose first job has not failed: the jobs that follow it with the same mappings. One
 * that fails by more than a wrong walk is left for a new copy.
 */
static void run_further_jobs(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
			     unsigned filler_index, uint32_t job_count)
{
	struct uwf_control *control = uwf_current.control;
	for (uint32_t done = 1; done < job_count && has_room_for_result(); done++) {
		const struct uwf_loaded_case *next = loaded + (filler_index + done) / 2;
		const struct uwf_result *result = last_result;
		unsigned next_filler_index = (filler_index + done) % 2;
		if (!next_filler_index || uwf_verdict_is_failure(last_result->verdict))
			result = next->plan == loaded->plan ? run(next, mode, next_filler_index)
							    : NULL;
		if (!result || (uwf_verdict_is_failure(result->verdict) &&
				result->verdict != UWF_VERDICT_WRONG))
			return;
		uwf_control_put_result(control, last_result = result);
		control->copy_job_count = done + 1;
	}
}

/** These return the flags for UWF_MESSAGE_DONE. */
static uint32_t run_here(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
			 unsigned filler_index)
{
	const struct uwf_result *result = run(loaded, mode, filler_index);
	if (!result)
		return UWF_DONE_COLLIDED;
	uwf_control_put_result(uwf_current.control, last_result = result);
	// A hang may have been interrupted inside libc.
	return result->verdict == UWF_VERDICT_HANG ? UWF_DONE_RETIRING : 0;
}

/** It runs up to @job_count jobs, and leaves in `copy_job_count` how many. */
static uint32_t run_many_in_copy(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
				 unsigned filler_index, uint32_t job_count)
{
	struct uwf_control *control = uwf_current.control;
	control->copy_flags = 0;
	control->copy_job_count = 1;
	pid_t pid = uwf_launch_fork(SIGKILL);
	if (pid == 0) {
		control->copy_pid = getpid();
		uint32_t flags = run_here(loaded, mode, filler_index);
		if (!flags && !uwf_verdict_is_failure(last_result->verdict))
			run_further_jobs(loaded, mode, filler_index, job_count);
		control->copy_flags = 1 + flags;
		_exit(0);
	}
	if (pid < 0)
		uwf_channel_fail("cannot fork: %s", strerror(errno));
	int status = uwf_pid_reap(pid);
	control->copy_pid = 0;
	if (control->copy_flags)
		return (control->copy_flags - 1) & ~(uint32_t)UWF_DONE_RETIRING;
	uwf_status_exit(status);
}

/** A target that keeps state would make each result depend on the cases before it. */
static uint32_t run_in_copy(const struct uwf_loaded_case *loaded, enum uwf_run_mode mode,
			    unsigned filler_index)
{
	return run_many_in_copy(loaded, mode, filler_index, 1);
}

/** A callback target meets filler only in registers. */
static bool can_meet_filler(const struct uwf_snapshot *snapshot)
{
	const struct uwf_arch *arch = snapshot->arch;
	uint64_t visible = ((UINT64_C(1) << arch->dwarf_reg_count) - 1) | UINT64_C(1)
										  << arch->pc_reg;
	return uwf_current.native || visible & ~snapshot->regs.known;
}

static uint32_t run_jobs(struct uwf_control *control, const struct uwf_loaded_batch *batch,
			 struct uwf_message request)
{
	bool forks =
		!(uwf_current.target.flags & UWF_TARGET_STATELESS) || uwf_sanitizers_have_asan();
	bool stateless = !forks && !uwf_current.target.setup;
	enum uwf_run_mode mode =
		request.flags & UWF_RUN_PATIENT ? UWF_MODE_PATIENT : UWF_MODE_EXACT;
	bool takes_shortcuts = request.flags & UWF_RUN_SHORTCUTS && !uwf_current.target.setup;
	uint32_t end = (uint32_t)uwf_min(request.end, 2 * batch->count);
	for (uint32_t job = request.first; job < end && has_room_for_result(); job++) {
		const struct uwf_loaded_case *loaded = &batch->cases[job / 2];
		if (stateless && job % 2 && job > request.first &&
		    (takes_shortcuts || !can_meet_filler(loaded->snapshot)) &&
		    !uwf_verdict_is_failure(last_result->verdict)) {
			uwf_control_put_result(control, last_result);
			continue;
		}
		uint32_t flags;
		if (forks && takes_shortcuts) {
			flags = run_many_in_copy(loaded, mode, job % 2, end - job);
			job += (uint32_t)uwf_min(control->copy_job_count - 1, end - job);
		} else if (!uwf_current.target.setup || mode == UWF_MODE_PATIENT ||
			   !uwf_server_run(loaded, job % 2, forks ? run_in_copy : run_here, forks,
					   &flags)) {
			// A finding is confirmed with a call of `setup` in the very process that
			// runs it.
			flags = (stateless ? run_here : run_in_copy)(loaded, mode, job % 2);
		}
		if (flags)
			return flags;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct uwf_control *control = uwf_run_open(argc);
	uwf_run_load(argv[1]);
	uwf_channel_send(UWF_MESSAGE_READY, 0);
	struct uwf_loaded_batch batch = {0};
	for (;;) {
		struct uwf_message request = uwf_channel_receive();
		struct uwf_error *err = uwf_loaded_batch_update(&batch, control->batch_version,
								control->batch_size);
		if (err)
			uwf_channel_fail("%s", err->message);
		if (request.type == UWF_MESSAGE_REQUEST && request.first < batch.count)
			uwf_relay_serve(&batch.cases[request.first], &control->mailbox);
		else
			uwf_channel_send(UWF_MESSAGE_DONE, run_jobs(control, &batch, request));
	}
}
