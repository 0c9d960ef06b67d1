#include "fuzz/engine/engine.h"

#include "fuzz/engine/feedback.h"
#include "replay/worker/link.h"
#include "replay/worker/run.h"
#include "replay/worker/space.h"

#include <unistd.h>

// Probing may take this many runs at once, and after that one for every PROBE_SHARE cases.
enum { PROBE_ALLOWANCE = 2000, PROBE_SHARE = 16 };

static struct {
	struct uwf_board *board;
	/** Sorted by id. */
	struct uwf_hand hand;
	struct uwf_aim *aims;
	uint64_t exec_count, probe_count;
} engine;

static void end_if_over(void)
{
	const struct uwf_board *board = engine.board;
	if (board->stop || (board->exec_limit && board->execs >= board->exec_limit))
		_exit(0);
}

/** Finding out now, before libFuzzer has any state, keeps the campaign the same from run to run. */
static void check_room(void)
{
	uint64_t addr;
	for (size_t i = 0; i < engine.hand.count; i++) {
		if (uwf_space_load(&engine.hand.cases[i], 0, false, &addr))
			continue;
		uwf_link_send(UWF_MESSAGE_DONE, UWF_DONE_COLLIDED);
		_exit(0);
	}
}

void uwf_engine_init(int argc, char **argv)
{
	struct uwf_control *control = uwf_run_init(argc, argv);
	engine.board = (struct uwf_board *)(void *)control->area;
	struct uwf_error *err =
		uwf_hand_update(&engine.hand, control->deck_version, control->deck_size);
	if (err)
		uwf_link_fail("%s", err->message);
	engine.aims = uwf_alloc(engine.hand.count, sizeof(*engine.aims));
	if (uwf_current.native && !engine.board->skip_collisions)
		check_room();
	while (engine.board->next_base < engine.hand.count) {
		const struct uwf_dealt_case *base = &engine.hand.cases[engine.board->next_base++];
		struct uwf_input input = {.base_key = uwf_id_key(&base->id)};
		uwf_dealt_case_edits(base, &input.edits);
		uwf_engine_execute(base, &input);
	}
}

const struct uwf_dealt_case *uwf_engine_find_base(uint64_t key)
{
	const struct uwf_dealt_case *cases = engine.hand.cases;
	size_t index = uwf_id_search_key(cases, engine.hand.count, sizeof(*cases), key);
	return index < engine.hand.count ? &cases[index] : NULL;
}

const struct uwf_dealt_case *uwf_engine_pick_base(struct uwf_random *random)
{
	return &engine.hand.cases[uwf_random_below(random, engine.hand.count)];
}

static uint64_t probe(void *base, const struct uwf_edits *edits)
{
	engine.probe_count++;
	const struct uwf_outcome *outcome = uwf_run(base, edits, UWF_MODE_QUICK, 0);
	if (!outcome)
		return 0;
	uint64_t hash = outcome->verdict;
	for (size_t i = 0; i < uwf_min(outcome->frame_count, UWF_FRAMES_MAX); i++)
		hash = uwf_mix(hash, outcome->frames[i].pc);
	return hash;
}

const struct uwf_aim *uwf_engine_aim(const struct uwf_dealt_case *base)
{
	struct uwf_aim *aim = &engine.aims[base - engine.hand.cases];
	if (aim->quality != UWF_AIM_PROBED && !engine.board->no_probing &&
	    engine.probe_count < PROBE_ALLOWANCE + engine.exec_count / PROBE_SHARE) {
		engine.board->probing = true;
		uwf_aim_probe(aim, base->snapshot, probe, (void *)base);
		engine.board->probing = false;
	} else if (aim->quality == UWF_AIM_NONE) {
		uwf_aim_guess(aim, base->snapshot);
	}
	return aim;
}

static void have_judged(const struct uwf_outcome *outcome)
{
	struct uwf_board *board = engine.board;
	struct uwf_tally *tally = uwf_board_tally(
		board, uwf_mix(outcome->site_key, outcome->verdict << 8 | outcome->fault.signal));
	if (!tally)
		return;
	board->verdict = outcome->verdict;
	uwf_link_send(UWF_MESSAGE_CANDIDATE, 0);
	uwf_link_receive();
	if (board->settled)
		uwf_tally_settle(tally);
}

void uwf_engine_execute(const struct uwf_dealt_case *base, const struct uwf_input *input)
{
	struct uwf_board *board = engine.board;
	end_if_over();
	board->input_size = (uint32_t)uwf_input_encode(input, board->input, sizeof(board->input));
	board->execs++;
	engine.exec_count++;
	const struct uwf_outcome *outcome = uwf_run(base, &input->edits, UWF_MODE_QUICK, 0);
	uwf_feedback_give(base->snapshot, outcome);
	board->verdict_counts[outcome ? outcome->verdict : UWF_VERDICT_INCOMPLETE]++;
	if (!outcome)
		return;
	board->frame_sum += outcome->frame_count;
	if (uwf_verdict_is_failure(outcome->verdict))
		have_judged(outcome);
}
