#include "fuzz/engine/engine.h"

#include "fuzz/engine/feedback.h"
#include "fuzz/engine/lineage.h"
#include "fuzz/engine/stints.h"
#include "fuzz/mutations/logged_value.h"
#include "fuzz/mutations/steps.h"
#include "replay/worker/link.h"
#include "replay/worker/relay.h"
#include "replay/worker/run.h"

#include <malloc.h>
#include <unistd.h>

// Guessed places find the shallow faults, so probing waits for PROBE_DELAY mutants. It may then
// take PROBE_ALLOWANCE runs at once, and after that one for every PROBE_SHARE cases.
enum { PROBE_DELAY = 64, PROBE_ALLOWANCE = 2000, PROBE_SHARE = 16 };
// However few the single-stepped bases are, they get this share of the fresh starts.
enum { STEPPED_ONE_IN = 3 };
// The share of plausible mutations where corrupt ones are allowed.
enum { PLAUSIBLE_ONE_IN = 3 };
enum { WEIGHING_INTERVAL = 1 << 14, HEAP_SLACK_SIZE = 48 << 20 };

static struct {
	struct uwf_board *board;
	/** Sorted by id. */
	struct uwf_hand hand;
	struct uwf_aim *aims;
	struct uwf_steps steps;
	struct uwf_hints hints;
	uint64_t exec_count, probe_count, heap_max_size;
} engine;

static void end_if_over(void)
{
	const struct uwf_board *board = engine.board;
	if (board->stop || (board->exec_limit && board->execs >= board->exec_limit))
		_exit(0);
}

/**
 * What a target holds when its run is abandoned is never freed. Asking the allocator, at fixed
 * counts, keeps the campaign the same from run to run, which asking the kernel would not.
 */
static void retire_if_bloated(void)
{
	if (!engine.exec_count || engine.exec_count % WEIGHING_INTERVAL)
		return;
	struct mallinfo2 heap = mallinfo2();
	size_t size = heap.uordblks + heap.hblkhd;
	if (engine.exec_count == WEIGHING_INTERVAL)
		engine.heap_max_size = size + uwf_max(size / 2, HEAP_SLACK_SIZE);
	if (size <= engine.heap_max_size)
		return;
	uwf_link_send(UWF_MESSAGE_DONE, UWF_DONE_SPENT);
	_exit(0);
}

/** Finding out now, before libFuzzer has any state, keeps the campaign the same from run to run. */
static void check_room(void)
{
	for (size_t i = 0; i < engine.hand.count; i++) {
		if (uwf_run_has_room(&engine.hand.cases[i]))
			continue;
		uwf_link_send(UWF_MESSAGE_DONE, UWF_DONE_COLLIDED);
		_exit(0);
	}
}

void uwf_engine_admit(const struct uwf_dealt_case *base, struct uwf_input *input)
{
	uwf_input_keep_valid(input, base->snapshot->arch);
	if (!engine.board->corrupt)
		uwf_edits_drop_corrupt(&input->edits);
	if (uwf_stints_base())
		uwf_stints_admit(&input->edits);
}

void uwf_engine_start_input(const struct uwf_dealt_case *base, struct uwf_input *input)
{
	input->base_key = uwf_id_key(&base->id);
	uwf_dealt_case_edits(base, &input->edits);
	uwf_engine_admit(base, input);
}

static void execute(const struct uwf_dealt_case *base, const struct uwf_input *input);

/** Each begins with its base as it is. */
static void begin_stint(void)
{
	do {
		struct uwf_input input;
		uwf_stints_advance(&engine.hand, engine.board);
		uwf_engine_start_input(uwf_stints_base(), &input);
		execute(uwf_stints_base(), &input);
	} while (uwf_stints_count_run());
}

void uwf_engine_init(int argc, char **argv)
{
	struct uwf_control *in_place = uwf_stints_init(argc, argv);
	struct uwf_control *control = in_place ? in_place : uwf_run_init(argc, argv);
	engine.board = (struct uwf_board *)(void *)control->area;
	if (engine.board->is_alone)
		uwf_relay_keep_close();
	struct uwf_error *err =
		uwf_hand_update(&engine.hand, control->deck_version, control->deck_size);
	if (err)
		uwf_link_fail("%s", err->message);
	engine.aims = uwf_alloc(engine.hand.count, sizeof(*engine.aims));
	for (size_t i = 0; i < engine.hand.count; i++)
		uwf_steps_add(&engine.steps, engine.hand.cases[i].snapshot, i);
	uwf_steps_finish(&engine.steps);
	for (size_t i = 0; i < engine.hand.count; i++)
		uwf_hints_offer(&engine.hints, engine.hand.cases[i].snapshot);
	if (uwf_current.native && !engine.board->skip_collisions)
		check_room();
	if (in_place)
		begin_stint();
	while (!in_place && engine.board->next_base < engine.hand.count) {
		const struct uwf_dealt_case *base = &engine.hand.cases[engine.board->next_base++];
		struct uwf_input input;
		uwf_engine_start_input(base, &input);
		uwf_engine_execute(base, &input);
	}
}

const struct uwf_dealt_case *uwf_engine_find_base(uint64_t key)
{
	const struct uwf_dealt_case *cases = engine.hand.cases;
	size_t index = uwf_id_search_key(cases, engine.hand.count, sizeof(*cases), key);
	if (index == engine.hand.count || (uwf_stints_base() && uwf_stints_base() != &cases[index]))
		return NULL;
	return &cases[index];
}

const struct uwf_dealt_case *uwf_engine_pick_base(struct uwf_random *random)
{
	if (uwf_stints_base())
		return uwf_stints_base();
	if (engine.steps.count && uwf_random_one_in(random, STEPPED_ONE_IN))
		return &engine.hand.cases[uwf_steps_pick(&engine.steps, NULL, random)];
	const struct uwf_dealt_case *base;
	do
		base = &engine.hand.cases[uwf_random_below(random, engine.hand.count)];
	while (uwf_hints_pass_over(&engine.hints, base->snapshot, random));
	return base;
}

const struct uwf_hints *uwf_engine_hints(void)
{
	return &engine.hints;
}

const struct uwf_dealt_case *uwf_engine_pick_step(const struct uwf_dealt_case *base,
						  struct uwf_random *random)
{
	return &engine.hand.cases[uwf_steps_pick(&engine.steps, base->snapshot, random)];
}

void uwf_engine_mutate(const struct uwf_subject *subject)
{
	struct uwf_board *board = engine.board;
	if (board->corrupt && !uwf_random_one_in(subject->random, PLAUSIBLE_ONE_IN)) {
		size_t corruption = uwf_corruption_choose(subject->random);
		if (uwf_board_affords(board, corruption)) {
			uwf_corrupt(subject, corruption);
			board->blamed = (uint32_t)corruption + 1;
			return;
		}
	}
	if (!uwf_mutate_with_hint(subject, &engine.hints))
		uwf_mutate(subject);
}

static const struct uwf_outcome *run(const struct uwf_dealt_case *base,
				     const struct uwf_edits *edits)
{
	if (engine.board->saves_each_run)
		uwf_board_save(engine.board, UWF_FD_CONTROL);
	return uwf_stints_base() ? uwf_stints_run(base, edits)
				 : uwf_run(base, edits, UWF_MODE_QUICK, 0);
}

static uint64_t probe(void *base, const struct uwf_edits *edits)
{
	engine.probe_count++;
	engine.board->probe_count++;
	const struct uwf_outcome *outcome = run(base, edits);
	if (!outcome)
		return 0;
	uint64_t hash = outcome->verdict + (uwf_stints_base() ? uwf_stints_digest() : 0);
	for (size_t i = 0; i < uwf_min(outcome->frame_count, UWF_FRAMES_MAX); i++)
		hash = uwf_mix(hash, outcome->frames[i].pc);
	return hash;
}

const struct uwf_aim *uwf_engine_aim(const struct uwf_dealt_case *base)
{
	struct uwf_aim *aim = &engine.aims[base - engine.hand.cases];
	if (aim->quality != UWF_AIM_PROBED && !engine.board->no_probing &&
	    engine.board->execs >= engine.hand.count + PROBE_DELAY &&
	    engine.probe_count < PROBE_ALLOWANCE + engine.exec_count / PROBE_SHARE) {
		engine.board->probing = true;
		uwf_aim_probe(aim, base->snapshot, probe, (void *)base);
		engine.board->probing = false;
	} else if (aim->quality == UWF_AIM_NONE) {
		uwf_aim_guess(aim, base->snapshot);
	}
	return aim;
}

/** Returns whether this kind of failure is a known finding. */
static bool have_judged(const struct uwf_outcome *outcome)
{
	struct uwf_board *board = engine.board;
	struct uwf_tally *tally = uwf_board_tally(
		board, uwf_mix(outcome->site_key, outcome->verdict << 8 | outcome->fault.signal));
	if (uwf_tally_take_turn(tally)) {
		board->verdict = outcome->verdict;
		uwf_link_send(UWF_MESSAGE_CANDIDATE, 0);
		uwf_link_receive();
		if (board->settled)
			uwf_tally_settle(tally);
	}
	return uwf_tally_is_settled(tally);
}

static void execute(const struct uwf_dealt_case *base, const struct uwf_input *input)
{
	struct uwf_board *board = engine.board;
	end_if_over();
	retire_if_bloated();
	board->input_size = (uint32_t)uwf_input_encode(input, board->input, sizeof(board->input));
	board->input_is_corrupt = uwf_edits_grade(&input->edits) == UWF_GRADE_CORRUPT;
	board->execs++;
	engine.exec_count++;
	const struct uwf_outcome *outcome = run(base, &input->edits);
	enum uwf_verdict verdict = outcome ? outcome->verdict : UWF_VERDICT_INCOMPLETE;
	board->verdict_counts[verdict]++;
	board->frame_sum += outcome ? outcome->frame_count : 0;
	uwf_board_charge(board, verdict, false);
	bool is_known = uwf_verdict_is_failure(verdict) && have_judged(outcome);
	// Whatever is added to a walk that a known failure cut short mostly ends there again. A
	// failure that lets the walk finish, as an unsafe call does, may be in every run.
	bool is_dead_end = (is_known && (outcome->abandoned || verdict == UWF_VERDICT_LOOP)) ||
			   verdict == UWF_VERDICT_INCOMPLETE || verdict == UWF_VERDICT_HANG;
	uwf_feedback_give(base->snapshot, is_dead_end ? NULL : outcome);
	uwf_lineage_note(input, is_dead_end ? 0 : uwf_max(outcome->frame_count, 1));
}

void uwf_engine_execute(const struct uwf_dealt_case *base, const struct uwf_input *input)
{
	execute(base, input);
	if (uwf_stints_count_run())
		begin_stint();
}
