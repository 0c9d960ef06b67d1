#include "verdict/confirm.h"

#include "verdict/judge.h"

const uint8_t uwf_fillers[2] = {0xa5, 0x00};

static size_t count_common_frames(const struct uwf_result *left, const struct uwf_result *right)
{
	size_t count = 0;
	while (count < left->frame_count && count < right->frame_count &&
	       left->frames[count].pc == right->frames[count].pc)
		count++;
	return count;
}

bool uwf_results_agree(const struct uwf_result *left, const struct uwf_result *right)
{
	if (left->verdict != right->verdict || left->site_key != right->site_key ||
	    left->fault.signal != right->fault.signal || left->fault.code != right->fault.code ||
	    strcmp(left->subject ? left->subject : "", right->subject ? right->subject : "") != 0 ||
	    count_common_frames(left, right) != uwf_max(left->frame_count, right->frame_count))
		return false;
	return left->verdict == UWF_VERDICT_HANG || !left->site_count || !right->site_count ||
	       left->sites[0].offset == right->sites[0].offset;
}

static const char *explain_difference(const struct uwf_result pair[2])
{
	if ((pair[0].verdict == UWF_VERDICT_HANG) != (pair[1].verdict == UWF_VERDICT_HANG))
		return "only one of its two runs timed out: either it takes about as long as "
		       "--timeout allows, or it depends on bytes or registers that were not "
		       "captured";
	return "the result depends on bytes or registers that were not captured";
}

struct uwf_result uwf_results_combine(struct uwf_result pair[2])
{
	bool agreed =
		uwf_results_agree(&pair[0], &pair[1]) && pair[0].fault.addr == pair[1].fault.addr;
	size_t chosen = pair[0].verdict != UWF_VERDICT_INCOMPLETE &&
			pair[1].verdict == UWF_VERDICT_INCOMPLETE;
	size_t common_count = count_common_frames(&pair[0], &pair[1]);
	struct uwf_result result;
	if (agreed || pair[chosen].verdict == UWF_VERDICT_INCOMPLETE) {
		result = uwf_result_take(&pair[chosen]);
	} else {
		result = uwf_judge_ending(UWF_RUN_UNTESTABLE, "%s", explain_difference(pair));
		result.frames = UWF_TAKE(pair[0].frames);
	}
	result.frame_count = common_count;
	uwf_result_deinit(&pair[0]);
	uwf_result_deinit(&pair[1]);
	return result;
}

struct uwf_error *uwf_confirm(uwf_fresh_run *run, void *context, struct uwf_result *result_out)
{
	UWF_AUTO(uwf_results_deinit) struct uwf_results all = {uwf_alloc(3, sizeof(*all.items)), 3};
	struct uwf_result *runs = all.items;
	UWF_TRY(run(context, 0, &runs[0]));
	UWF_TRY(run(context, 1, &runs[1]));
	if (uwf_results_agree(&runs[0], &runs[1]) && runs[0].fault.addr != runs[1].fault.addr) {
		// If the address also changes with the same filler, it is one of the target's own.
		UWF_TRY(run(context, 0, &runs[2]));
		if (runs[2].fault.addr != runs[0].fault.addr)
			runs[0].fault = runs[1].fault = (struct uwf_fault){
				.signal = runs[0].fault.signal, .code = runs[0].fault.code};
	}
	*result_out = uwf_results_combine(runs);
	return NULL;
}

bool uwf_results_frames_differ(const struct uwf_result *left, const struct uwf_result *right,
			       size_t *index_out)
{
	const struct uwf_result *shorter = left->frame_count < right->frame_count ? left : right;
	*index_out = count_common_frames(left, right);
	return *index_out < shorter->frame_count || (left->frame_count != right->frame_count &&
						     shorter->verdict != UWF_VERDICT_INCOMPLETE);
}
