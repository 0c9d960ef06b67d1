#include "verdict/tested.h"

void uwf_tested_note(struct uwf_tested *tested, const struct uwf_snapshot *snapshot,
		     const struct uwf_result *result)
{
	// A target may have written over a result that comes through shared memory.
	bool is_valid = result && result->walk_check < UWF_WALK_CHECK_COUNT;
	if (!snapshot->trace)
		tested->walk_counts[is_valid ? result->walk_check : UWF_WALK_UNFINISHED]++;
	tested->with_frames_count += is_valid && result->frame_count;
	tested->unconfirmed_count += is_valid && result->is_unconfirmed;
}

void uwf_tested_add(struct uwf_tested *sum, const struct uwf_tested *part)
{
	for (size_t i = 0; i < UWF_WALK_CHECK_COUNT; i++)
		sum->walk_counts[i] += part->walk_counts[i];
	sum->with_frames_count += part->with_frames_count;
	sum->unconfirmed_count += part->unconfirmed_count;
}

uint64_t uwf_tested_unjudged(const struct uwf_tested *tested)
{
	uint64_t count = 0;
	for (size_t i = 0; i < UWF_WALK_CHECK_COUNT; i++)
		count += i == UWF_WALK_JUDGED ? 0 : tested->walk_counts[i];
	return count;
}

const char *uwf_walk_check_name(enum uwf_walk_check check)
{
	static const char *const names[UWF_WALK_CHECK_COUNT] = {
		"unfinished", "judged", "no_frames", "no_true_stack", "edited", "excused",
	};
	return names[check];
}
