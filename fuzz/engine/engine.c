#include "fuzz/engine/engine.h"

#include "core/cause/edit_role.h"
#include "fuzz/classes.h"
#include "fuzz/engine/breakpoints.h"
#include "fuzz/engine/executor.h"
#include "fuzz/engine/failure_key.h"
#include "fuzz/engine/feedback.h"
#include "fuzz/engine/lineage.h"
#include "fuzz/mutations/mutator.h"
#include "fuzz/mutations/steps.h"
#include "replay/worker/channel.h"

#include <malloc.h>
#include <unistd.h>

// Guessed places find the shallow faults, so probing waits for PROBE_DELAY mutants. It may then
// take PROBE_ALLOWANCE runs at once, and after that one for every PROBE_SHARE cases.
enum { PROBE_DELAY = 64, PROBE_ALLOWANCE = 2000, PROBE_SHARE = 16 };
// However few the single-stepped bases are, they get this share of the fresh starts.
enum { STEPPED_ONE_IN = 3 };
// The share of plausible mutations where corrupt ones are allowed.
enum { PLAUSIBLE_ONE_IN = 3 };
// How often to draw again for a mutation of a class that is on.
enum { DRAWS_MAX = 256 };
// Whether breakpoints disturb the target is tried at the first case, at growing intervals after it,
// and for the first few candidates that fresh processes reject.
enum { TRIAL_INTERVAL_FACTOR = 64, REJECTED_TRIALS_MAX = 8 };
enum { WEIGHING_INTERVAL = 1 << 14, HEAP_SLACK_SIZE = 48 << 20 };

static struct {
	const struct uwf_executor *executor;
	struct uwf_control *control;
	struct uwf_shared_state *shared;
	/** Sorted by id. */
	struct uwf_loaded_batch batch;
	struct uwf_aim *aims;
	struct uwf_steps steps;
	struct uwf_hints hints;
	uint64_t exec_count, probe_count, heap_max_size;
	uint64_t next_trial, rejected_trial_count;
	/** libFuzzer is running the inputs that an earlier fuzzer of this campaign kept. */
	bool is_reloading;
} engine;

static void end_if_over(void)
{
	const struct uwf_shared_state *shared = engine.shared;
	if (shared->stop || (shared->exec_limit && shared->execs >= shared->exec_limit))
		_exit(0);
}

/**
 * Abandoned runs leak memory. Asking the allocator at fixed counts keeps a campaign repeatable,
 * unlike asking the kernel.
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
	uwf_channel_send(UWF_MESSAGE_DONE, UWF_DONE_RETIRING);
	_exit(0);
}

/** Returns whether it dropped any. */
static bool drop_off_classes(struct uwf_edits *edits)
{
	size_t count = edits->count;
	for (size_t i = engine.shared->off_classes ? count : 0; i--;)
		if (uwf_class_is_off(engine.shared->off_classes, edits->items[i].class))
			uwf_edits_remove(edits, i);
	return edits->count != count;
}

void uwf_engine_admit(const struct uwf_loaded_case *base, struct uwf_input *input)
{
	uwf_input_keep_valid(input, base->snapshot->arch);
	if (!engine.shared->corrupt)
		uwf_edits_drop_corrupt(&input->edits);
	drop_off_classes(&input->edits);
	for (size_t i = engine.executor->can_make ? input->edits.count : 0; i--;)
		if (!engine.executor->can_make(&input->edits.items[i]))
			uwf_edits_remove(&input->edits, i);
}

void uwf_engine_start_input(const struct uwf_loaded_case *base, struct uwf_input *input)
{
	input->base_key = uwf_id_key(&base->id);
	uwf_loaded_case_edits(base, &input->edits);
	uwf_engine_admit(base, input);
}

static void execute(const struct uwf_loaded_case *base, const struct uwf_input *input,
		    bool is_mutant);

static void run_due_bases(void)
{
	for (const struct uwf_loaded_case *base;
	     (base = engine.executor->next_base(&engine.batch, engine.shared));) {
		struct uwf_input input;
		uwf_engine_start_input(base, &input);
		execute(base, &input, false);
	}
}

void uwf_engine_init(int argc, char **argv)
{
	const char *target = argc > 1 ? argv[1] : "";
	engine.executor = strcmp(target, UWF_IN_PLACE_ARGUMENT) == 0   ? &uwf_executor_in_place
			  : strcmp(target, UWF_EXTERNAL_ARGUMENT) == 0 ? &uwf_executor_external
								       : &uwf_executor_worker;
	struct uwf_control *control = engine.executor->start(argc, argv);
	uwf_channel_send(UWF_MESSAGE_READY, 0);
	engine.control = control;
	engine.shared = uwf_shared_state_of(control);
	engine.is_reloading = engine.shared->mutated_count;
	engine.next_trial = engine.shared->execs * TRIAL_INTERVAL_FACTOR;
	struct uwf_error *err =
		uwf_loaded_batch_update(&engine.batch, control->batch_version, control->batch_size);
	if (err)
		uwf_channel_fail("%s", err->message);
	engine.aims = uwf_alloc(engine.batch.count, sizeof(*engine.aims));
	for (size_t i = 0; i < engine.batch.count; i++)
		uwf_steps_add(&engine.steps, engine.batch.cases[i].snapshot, i);
	uwf_steps_finish(&engine.steps);
	UWF_EACH(kase, engine.batch.cases, engine.batch.count)
		uwf_hints_offer(&engine.hints, kase->snapshot);
	run_due_bases();
}

const struct uwf_loaded_case *uwf_engine_find_any_base(uint64_t key)
{
	const struct uwf_loaded_case *cases = engine.batch.cases;
	size_t index = uwf_id_search_key(cases, engine.batch.count, sizeof(*cases), key);
	return index < engine.batch.count ? &cases[index] : NULL;
}

const struct uwf_loaded_case *uwf_engine_find_base(uint64_t key)
{
	const struct uwf_loaded_case *base = uwf_engine_find_any_base(key);
	const struct uwf_loaded_case *only = engine.executor->only_base();
	return !only || only == base ? base : NULL;
}

const struct uwf_loaded_case *uwf_engine_pick_base(struct uwf_random *random)
{
	if (engine.executor->only_base())
		return engine.executor->only_base();
	if (engine.steps.count && uwf_random_one_in(random, STEPPED_ONE_IN))
		return &engine.batch.cases[uwf_steps_pick(&engine.steps, NULL, random)];
	const struct uwf_loaded_case *base;
	do
		base = &engine.batch.cases[uwf_random_below(random, engine.batch.count)];
	while (uwf_hints_pass_over(&engine.hints, base->snapshot, random));
	return base;
}

bool uwf_engine_uses_worker(void)
{
	return engine.executor == &uwf_executor_worker;
}

const struct uwf_hints *uwf_engine_hints(void)
{
	return &engine.hints;
}

const struct uwf_loaded_case *uwf_engine_pick_step(const struct uwf_loaded_case *base,
						   struct uwf_random *random)
{
	return &engine.batch.cases[uwf_steps_pick(&engine.steps, base->snapshot, random)];
}

static void mutate_once(const struct uwf_mutant *mutant)
{
	struct uwf_shared_state *shared = engine.shared;
	if (shared->corrupt && !uwf_random_one_in(mutant->random, PLAUSIBLE_ONE_IN)) {
		size_t corruption = uwf_corruption_choose(mutant->random);
		if (uwf_shared_state_affords(shared, corruption)) {
			uwf_corrupt(mutant, corruption);
			shared->blamed = (uint32_t)corruption + 1;
			return;
		}
	}
	if (!uwf_mutate_with_hint(mutant, &engine.hints))
		uwf_mutate(mutant);
}

void uwf_engine_mutate(const struct uwf_mutant *mutant)
{
	if (!engine.shared->off_classes) {
		mutate_once(mutant);
		return;
	}
	// Part of a mutation may mean nothing, so one that needs a class that is off is undone
	// whole.
	drop_off_classes(mutant->edits);
	const struct uwf_edits before = *mutant->edits;
	for (size_t i = 0; i < DRAWS_MAX; i++) {
		mutate_once(mutant);
		if (!drop_off_classes(mutant->edits) && mutant->edits->count)
			return;
		*mutant->edits = before;
		engine.shared->blamed = 0;
	}
}

static const struct uwf_result *run(const struct uwf_loaded_case *base,
				    const struct uwf_edits *edits, uint64_t *digest_out)
{
	if (engine.shared->saves_each_run)
		uwf_shared_state_save(engine.shared, UWF_FD_CONTROL);
	return engine.executor->run(base, edits, digest_out);
}

static uint64_t hash_run(const struct uwf_loaded_case *base, const struct uwf_edits *edits)
{
	uint64_t digest;
	const struct uwf_result *result = run(base, edits, &digest);
	if (!result)
		return 0;
	uint64_t hash = result->verdict + digest;
	UWF_EACH(frame, result->frames, result->frame_count)
		hash = uwf_mix(hash, frame->pc);
	return hash;
}

static uint64_t probe(void *base, const struct uwf_edits *edits)
{
	engine.probe_count++;
	engine.shared->probe_count++;
	return hash_run(base, edits);
}

const struct uwf_aim *uwf_engine_known_aim(const struct uwf_loaded_case *base)
{
	struct uwf_aim *aim = &engine.aims[base - engine.batch.cases];
	if (aim->quality == UWF_AIM_NONE)
		uwf_aim_guess(aim, base->snapshot);
	return aim;
}

const struct uwf_aim *uwf_engine_aim(const struct uwf_loaded_case *base)
{
	struct uwf_aim *aim = &engine.aims[base - engine.batch.cases];
	if (aim->quality != UWF_AIM_PROBED && !engine.shared->no_probing &&
	    engine.shared->execs >= engine.batch.count + PROBE_DELAY &&
	    engine.probe_count < PROBE_ALLOWANCE + engine.exec_count / PROBE_SHARE) {
		engine.shared->probing = true;
		uwf_aim_probe(aim, base->snapshot, probe, (void *)base);
		engine.shared->probing = false;
	}
	return uwf_engine_known_aim(base);
}

struct uwf_shared_state *uwf_engine_begin_mutant(void)
{
	engine.is_reloading = false;
	return engine.shared;
}

struct trial {
	const struct uwf_loaded_case *base;
	const struct uwf_edits *edits;
};

static uint64_t run_trial(void *context)
{
	const struct trial *trial = context;
	return hash_run(trial->base, trial->edits);
}

/** If so, the breakpoints are gone, and what failed because of them may be judged afresh. */
static bool is_disturbed(const struct uwf_loaded_case *base, const struct uwf_input *input)
{
	struct uwf_shared_state *shared = engine.shared;
	if (!shared->has_breakpoints || shared->no_probing)
		return false;
	shared->probing = true;
	bool differs = uwf_breakpoints_disturb(engine.control, run_trial,
					       &(struct trial){base, &input->edits});
	shared->probing = false;
	UWF_EACH(tally, shared->tallies, differs ? UWF_TALLY_COUNT : 0)
		if (!tally->is_confirmed)
			tally->next_judged = 0;
	return differs;
}

/** Runs a case, and takes in what its breakpoints have shown. */
static const struct uwf_result *run_case(const struct uwf_loaded_case *base,
					 const struct uwf_input *input, bool is_mutant)
{
	if (!engine.shared->has_breakpoints)
		return run(base, &input->edits, &(uint64_t){0});
	struct uwf_shared_coverage *shared_coverage = uwf_shared_coverage_of(engine.shared);
	if (shared_coverage->probed_count)
		uwf_breakpoints_request(engine.control, UWF_BREAKPOINTS_REPLANT);
	shared_coverage->probed_count = shared_coverage->new_block_count = 0;
	const struct uwf_result *result = run(base, &input->edits, &(uint64_t){0});
	uwf_breakpoints_note_run(shared_coverage, base->snapshot, input);
	// The blocks for which an earlier fuzzer kept an input have no breakpoints now.
	if (is_mutant)
		uwf_feedback_give_blocks(shared_coverage->new_block_count + engine.is_reloading);
	return result;
}

static void share_input(const struct uwf_loaded_case *base, const struct uwf_input *input)
{
	struct uwf_shared_state *shared = engine.shared;
	shared->input_size =
		(uint32_t)uwf_input_encode(input, shared->input, sizeof(shared->input));
	shared->input_is_corrupt = uwf_edits_grade(&input->edits) == UWF_GRADE_CORRUPT;
	shared->input_role = uwf_edits_role(&input->edits, base->snapshot);
}

/** Counts a failure of the shared input, which has no edits if @failure is given. */
static struct uwf_tally *take_tally(const struct uwf_loaded_case *base, uint64_t key,
				    const struct uwf_result *failure)
{
	return uwf_shared_state_tally(
		engine.shared,
		failure ? key + uwf_failure_suspects_key(failure, base->snapshot) : key);
}

static void have_judged(struct uwf_tally *tally, enum uwf_verdict verdict)
{
	engine.shared->verdict = verdict;
	uwf_channel_send(UWF_MESSAGE_CANDIDATE, 0);
	uwf_channel_receive();
	uwf_tally_note_judgement(tally, engine.shared, verdict);
}

/** The result of a run with @edits if it has @key, and else NULL. */
static const struct uwf_result *fails_alike(const struct uwf_loaded_case *base,
					    const struct uwf_edits *edits, uint64_t key)
{
	engine.shared->probing = true;
	const struct uwf_result *result = run(base, edits, &(uint64_t){0});
	engine.shared->probing = false;
	return result && uwf_failure_key(result) == key ? result : NULL;
}

/**
 * Undoes edits as replay/causes/explain.c will, which costs far less here. If the failure needs
 * none of the leading role, this shares the input without them, and returns the tally of that.
 */
static struct uwf_tally *find_milder_kind(const struct uwf_loaded_case *base,
					  const struct uwf_input *input, uint64_t key)
{
	struct uwf_input milder = {.base_key = input->base_key};
	const struct uwf_result *unedited = fails_alike(base, &milder.edits, key);
	for (struct uwf_edits fewer = input->edits; !unedited && fewer.count;) {
		milder.edits = fewer;
		uwf_edits_drop_from_role(&fewer, base->snapshot,
					 uwf_edits_role(&fewer, base->snapshot));
		if (fewer.count && !fails_alike(base, &fewer, key))
			break;
	}
	if (milder.edits.count == input->edits.count)
		return NULL;
	share_input(base, &milder);
	return take_tally(base, key, unedited);
}

/** Has a failure judged if it may have a new cause. @tally is that of its kind, and has its turn.
 */
static void examine(const struct uwf_loaded_case *base, const struct uwf_input *input,
		    struct uwf_tally *tally, uint64_t key, enum uwf_verdict verdict)
{
	// Each further run of a hang would take the whole time limit.
	bool may_undo =
		input->edits.count && verdict != UWF_VERDICT_HANG && !engine.shared->no_probing;
	struct uwf_tally *milder = may_undo ? find_milder_kind(base, input, key) : NULL;
	if (!milder) {
		have_judged(tally, verdict);
		return;
	}
	if (uwf_tally_take_turn(milder))
		have_judged(milder, verdict);
	tally->is_confirmed |= milder->is_confirmed;
}

/** Gives libFuzzer its feedback. @result may be NULL. */
static void give_feedback(const struct uwf_loaded_case *base, const struct uwf_input *input,
			  const struct uwf_result *result, bool is_known)
{
	// Do not build on a walk that a known failure cut short, since it will fail there again.
	// Other failures, such as an unsafe call, may be in every run.
	bool is_dead_end = !result || result->verdict == UWF_VERDICT_INCOMPLETE ||
			   result->verdict == UWF_VERDICT_HANG ||
			   (is_known && (result->abandoned || result->verdict == UWF_VERDICT_LOOP));
	uwf_feedback_give(base->snapshot, is_dead_end ? NULL : result);
	uwf_lineage_note(input, is_dead_end ? 0 : uwf_max(result->frame_count, 1));
}

static void take_failure(const struct uwf_loaded_case *base, const struct uwf_input *input,
			 const struct uwf_result *failure)
{
	uint64_t key = uwf_failure_key(failure);
	struct uwf_tally *tally = take_tally(base, key, input->edits.count ? NULL : failure);
	struct uwf_result copy = *failure;
	UWF_AUTO(uwf_freep) struct uwf_frame *frames = NULL;
	bool is_ours = false;
	if (uwf_tally_take_turn(tally)) {
		// A result lasts only until the next run.
		if (copy.frame_count)
			frames = uwf_alloc_copy(copy.frames, copy.frame_count * sizeof(*frames));
		copy.frames = frames;
		examine(base, input, tally, key, copy.verdict);
		is_ours = !tally->is_confirmed && copy.verdict != UWF_VERDICT_HANG &&
			  engine.rejected_trial_count++ < REJECTED_TRIALS_MAX &&
			  is_disturbed(base, input);
	}
	if (!is_ours)
		uwf_shared_state_note_candidate(engine.shared, tally, copy.verdict);
	give_feedback(base, input, &copy, tally->is_confirmed);
}

static void execute(const struct uwf_loaded_case *base, const struct uwf_input *input,
		    bool is_mutant)
{
	struct uwf_shared_state *shared = engine.shared;
	end_if_over();
	retire_if_bloated();
	shared->mutated_count += is_mutant;
	share_input(base, input);
	shared->execs++;
	engine.exec_count++;
	const struct uwf_result *result = run_case(base, input, is_mutant);
	enum uwf_verdict verdict = result ? result->verdict : UWF_VERDICT_INCOMPLETE;
	shared->verdict_counts[verdict]++;
	uwf_tested_note(&shared->tested, base->snapshot, result);
	shared->frame_sum += result ? result->frame_count : 0;
	uwf_shared_state_charge(shared, verdict, false);
	if (uwf_verdict_is_failure(verdict))
		take_failure(base, input, result);
	else
		give_feedback(base, input, result, false);
	if (verdict != UWF_VERDICT_HANG && shared->execs >= engine.next_trial) {
		engine.next_trial = shared->execs * TRIAL_INTERVAL_FACTOR;
		is_disturbed(base, input);
	}
}

void uwf_engine_execute(const struct uwf_loaded_case *base, const struct uwf_input *input)
{
	execute(base, input, input->edits.count || !engine.shared->off_classes);
	run_due_bases();
}
