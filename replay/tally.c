#include "replay/tally.h"

void uwf_target_tally_deinit(struct uwf_target_tally *tally)
{
	uwf_idle_sample_deinit(&tally->sample);
	uwf_target_info_deinit(&tally->target);
}

void uwf_target_tally_note(struct uwf_target_tally *tally, const struct uwf_replayed *replayed,
			   size_t index)
{
	const struct uwf_case *kase = replayed->kase;
	const struct uwf_result *result = replayed->results[index];
	const struct uwf_target_info *target = replayed->targets[index];
	uwf_tested_note(&tally->tested, kase->snapshot, result);
	tally->has_failed |= uwf_verdict_is_failure(result->verdict);
	tally->has_finished |= result->verdict != UWF_VERDICT_INCOMPLETE;
	tally->has_plain_cases |= uwf_case_is_plain(kase);
	if (!uwf_case_is_plain(kase) || result->walk_check != UWF_WALK_NO_FRAMES)
		return;
	uwf_idle_sample_offer(&tally->sample, kase->snapshot);
	if (tally->target.name)
		return;
	tally->spec = *replayed->specs[index];
	tally->target = (struct uwf_target_info){.name = uwf_alloc_string(target->name),
						 .native = target->native,
						 .flags = target->flags};
}
