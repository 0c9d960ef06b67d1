// The replay worker: runs the jobs that it is sent, and writes their results to the control block.
#include "replay/worker/link.h"
#include "replay/worker/run.h"
#include "replay/worker/sites.h"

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
	};
	struct uwf_bytes out = {control->area, control->results_size, sizeof(control->area)};
	size_t body_off = uwf_record_begin(&out, UWF_TAG_RESULT);
	uwf_result_encode(&result, &out);
	uwf_record_end(&out, body_off);
	control->results_size = out.size;
}

/** Returns the flags for UWF_MESSAGE_DONE. */
static uint32_t run_jobs(struct uwf_control *control, const struct uwf_hand *hand,
			 struct uwf_message request)
{
	_Static_assert(UWF_FRAMES_MAX * sizeof(struct uwf_frame) < UWF_CONTROL_AREA_SIZE / 3,
		       "the largest result must fit in half of the area");
	enum uwf_run_mode mode =
		request.flags & UWF_RUN_PATIENT ? UWF_MODE_PATIENT : UWF_MODE_EXACT;
	for (uint32_t job = request.first; job < request.end && job / 2 < hand->count &&
					   control->results_size < UWF_CONTROL_AREA_SIZE / 2;
	     job++) {
		struct uwf_edits edits;
		uwf_dealt_case_edits(&hand->cases[job / 2], &edits);
		const struct uwf_outcome *outcome =
			uwf_run(&hand->cases[job / 2], &edits, mode, job % 2);
		if (!outcome)
			return UWF_DONE_COLLIDED;
		put_result(control, outcome);
		if (!uwf_run_left_clean(outcome))
			return UWF_DONE_SPENT;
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
		uwf_link_send(UWF_MESSAGE_DONE, run_jobs(control, &hand, request));
	}
}
