#include "fuzz/shared_state.h"

#include "base/file.h"

#include <string.h>

enum { PROBES_MAX = 64 };

// The cost of each slow failure, counted in ordinary runs.
enum { STALL_COST = 1000, ABANDON_COST = 8, WASTE_ALLOWANCE = 8 * STALL_COST, WASTE_SHARE = 16 };

void uwf_shared_state_save(const void *shared, int control_fd)
{
	uwf_fd_write_at(control_fd, shared, UWF_SHARED_STATE_SAVED_SIZE,
			sizeof(struct uwf_control));
}

void uwf_shared_state_restore(struct uwf_shared_state *shared, int control_fd)
{
	memset(shared, 0, sizeof(*shared));
	uwf_fd_read_at(control_fd, shared, UWF_SHARED_STATE_SAVED_SIZE, sizeof(struct uwf_control));
}

struct uwf_tally *uwf_shared_state_tally(struct uwf_shared_state *shared, uint64_t key)
{
	struct uwf_tally *tally = NULL;
	key = uwf_mix(uwf_mix(key, shared->input_is_corrupt), shared->input_role);
	// In a table this full, sharing a neighbour's tally only delays a judgement.
	for (uint64_t i = 0; i < PROBES_MAX && (!tally || (tally->count && tally->key != key)); i++)
		tally = &shared->tallies[(key + i) % UWF_TALLY_COUNT];
	if (!tally->count++)
		tally->key = key;
	return tally;
}

bool uwf_tally_take_turn(struct uwf_tally *tally)
{
	if (tally->count < tally->next_judged)
		return false;
	tally->next_judged = tally->count + tally->count / 2 + 1;
	return true;
}

void uwf_tally_note_judgement(struct uwf_tally *tally, const struct uwf_shared_state *shared,
			      enum uwf_verdict quick)
{
	tally->is_confirmed |= uwf_verdict_is_failure(shared->confirmed_verdict);
	if (shared->confirmed_verdict == quick && shared->confirmed_role == shared->input_role)
		tally->next_judged = UINT64_MAX;
}

void uwf_shared_state_note_candidate(struct uwf_shared_state *shared, const struct uwf_tally *tally,
				     enum uwf_verdict verdict)
{
	shared->tested.unconfirmed_count +=
		uwf_verdict_is_candidate(verdict) && !tally->is_confirmed;
}

void uwf_shared_state_charge(struct uwf_shared_state *shared, enum uwf_verdict verdict,
			     bool is_fatal)
{
	uint32_t corruption = shared->blamed - 1;
	shared->blamed = 0;
	if (corruption >= UWF_CORRUPTION_COUNT)
		return;
	if (is_fatal || verdict == UWF_VERDICT_HANG)
		shared->waste[corruption] += STALL_COST;
	else if (verdict == UWF_VERDICT_OOM || verdict == UWF_VERDICT_LOOP)
		shared->waste[corruption] += ABANDON_COST;
}

bool uwf_shared_state_affords(const struct uwf_shared_state *shared, size_t corruption)
{
	return shared->waste[corruption] < WASTE_ALLOWANCE + shared->execs / WASTE_SHARE;
}
