#include "fuzz/engine/lineage.h"

enum { MEMO_COUNT = 1 << 16, FORGOTTEN_ONE_IN = 2 };

static struct memo {
	uint32_t check, frame_count;
} memos[MEMO_COUNT];

static uint64_t hash_of(const struct uwf_input *input)
{
	uint64_t hash = uwf_mix(input->base_key, 0);
	UWF_EACH(edit, input->edits.items, input->edits.count)
		hash = uwf_mix(hash + edit->where, edit->value);
	return hash;
}

void uwf_lineage_note(const struct uwf_input *input, size_t frame_count)
{
	uint64_t hash = hash_of(input);
	memos[hash % MEMO_COUNT] =
		(struct memo){(uint32_t)(hash >> 32), (uint32_t)uwf_min(frame_count, UINT32_MAX)};
}

bool uwf_lineage_is_promising(const struct uwf_input *input, const struct uwf_aim *aim,
			      struct uwf_random *random)
{
	uint64_t hash = hash_of(input);
	const struct memo *memo = &memos[hash % MEMO_COUNT];
	// It has been in libFuzzer's queue for a while, so it was new in some way.
	if (memo->check != (uint32_t)(hash >> 32))
		return uwf_random_one_in(random, FORGOTTEN_ONE_IN);
	if (!memo->frame_count)
		return false;
	// The unedited walk has about one frame for each place that holds code.
	return uwf_random_below(random, aim->places[UWF_ROLE_CODE].count) < memo->frame_count;
}
