#include "fuzz/board.h"

enum { PROBES_MAX = 64 };

struct uwf_tally *uwf_board_tally(struct uwf_board *board, uint64_t key)
{
	struct uwf_tally *tally = NULL;
	// In a table this full, sharing a neighbour's tally only delays a judgement.
	for (uint64_t i = 0; i < PROBES_MAX && (!tally || (tally->count && tally->key != key)); i++)
		tally = &board->tallies[(key + i) % UWF_TALLY_COUNT];
	if (!tally->count)
		tally->key = key;
	if (++tally->count < tally->next_judged)
		return NULL;
	tally->next_judged = tally->count + tally->count / 2 + 1;
	return tally;
}
