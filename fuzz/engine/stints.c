#include "fuzz/engine/stints.h"

#include "core/handler_entry.h"
#include "replay/in_place/errand.h"
#include "replay/worker/link.h"

#include <string.h>
#include <unistd.h>

// Stints double with each round, so that every base is reached soon and moving costs ever less.
enum { FIRST_STINT_RUNS = 1024, LEAST_STINT_RUNS = 32, DOUBLINGS_MAX = 4 };

struct turn {
	uint64_t pid, event;
	const struct uwf_dealt_case *base;
	bool is_unfit;
};

static struct {
	struct uwf_control *control;
	/** In the order in which a replay comes to them. */
	struct turn *turns, *turn;
	uint64_t left_count;
	/** Whether the turn could pass to another base. */
	bool has_others;
	struct uwf_outcome outcome;
} stints;

struct uwf_control *uwf_stints_init(int argc, char **argv)
{
	if (argc < 2 || strcmp(argv[1], UWF_ERRAND_ARGUMENT) != 0)
		return NULL;
	stints.control = uwf_link_open(argc);
	uwf_link_send(UWF_MESSAGE_READY, 0);
	return stints.control;
}

const struct uwf_dealt_case *uwf_stints_base(void)
{
	return stints.turn ? stints.turn->base : NULL;
}

bool uwf_stints_count_run(void)
{
	if (!stints.turn)
		return false;
	bool is_late = stints.has_others && uwf_errand_of(stints.control)->ends_turn;
	return stints.turn->is_unfit || !--stints.left_count || is_late;
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn *first = left, *second = right;
	int order = uwf_order(first->pid, second->pid);
	return order ? order : uwf_order(first->event, second->event);
}

static void plan_turns(const struct uwf_hand *hand)
{
	stints.turns = uwf_alloc(hand->count, sizeof(*stints.turns));
	for (size_t i = 0; i < hand->count; i++) {
		struct uwf_handler_entry entry = {0};
		uwf_handler_entry_find(hand->cases[i].snapshot, &entry);
		stints.turns[i] = (struct turn){entry.pid, entry.event, &hand->cases[i], false};
	}
	uwf_array_sort(stints.turns, hand->count, sizeof(*stints.turns), compare_turns);
}

void uwf_stints_advance(const struct uwf_hand *hand, struct uwf_board *board)
{
	if (!stints.turns)
		plan_turns(hand);
	const struct turn *last = stints.turn;
	for (size_t tries = 0; tries < hand->count; tries++) {
		uint64_t round = board->next_base / hand->count;
		uint64_t share =
			board->exec_limit ? board->exec_limit / hand->count : FIRST_STINT_RUNS;
		stints.turn = &stints.turns[board->next_base++ % hand->count];
		stints.has_others = stints.turn != last;
		stints.left_count = uwf_min(uwf_max(share, LEAST_STINT_RUNS), FIRST_STINT_RUNS)
				    << uwf_min(round, DOUBLINGS_MAX);
		if (!stints.turn->is_unfit)
			return;
	}
	_exit(0);
}

const struct uwf_outcome *uwf_stints_run(const struct uwf_dealt_case *base,
					 const struct uwf_edits *edits)
{
	struct uwf_errand *errand = uwf_errand_of(stints.control);
	errand->base_key = uwf_id_key(&base->id);
	errand->edits.count = edits->count;
	memcpy(errand->edits.items, edits->items, edits->count * sizeof(*edits->items));
	stints.control->beat++;
	uwf_link_send(UWF_MESSAGE_ERRAND, 0);
	uwf_link_receive();
	if (errand->status == UWF_ERRAND_FAILED)
		_exit(0);
	stints.turn->is_unfit = errand->status == UWF_ERRAND_UNFIT;
	stints.outcome = (struct uwf_outcome){
		.verdict = errand->verdict,
		.fault.signal = errand->signal,
		.frames = errand->frames,
		.frame_count = errand->frame_count,
		.site_key = errand->site_key,
		.abandoned = !errand->finished,
	};
	return stints.turn->is_unfit ? NULL : &stints.outcome;
}

uint64_t uwf_stints_digest(void)
{
	return uwf_errand_of(stints.control)->digest;
}

void uwf_stints_admit(struct uwf_edits *edits)
{
	for (size_t i = edits->count; i--;)
		if (!uwf_edit_works_in_place(&edits->items[i]))
			uwf_edits_remove(edits, i);
}
