#include "fuzz/sweep/handler/check.h"

#include "base/random.h"
#include "core/cause/root.h"
#include "core/cause/shape.h"
#include "corpus/digest.h"
#include "corpus/elf/symbols.h"
#include "fuzz/output/layout.h"

#include <stdlib.h>

// Judging a candidate takes as long as a hundred runs. So many of one kind are always judged.
enum { FREE_CANDIDATE_COUNT = 16 };

struct failure_count {
	struct uwf_id key;
	uint64_t count;
};

void uwf_handler_check_deinit(struct uwf_handler_check *check)
{
	uwf_mirror_destroy(check->mirror);
	free(check->untried);
	free(check->early);
	uwf_id_set_clear(&check->failures, free);
	free(check->candidates);
	uwf_id_set_clear(&check->generated, free);
	uwf_failure_groups_deinit(&check->groups);
}

static bool can_run(const struct uwf_handler_check *check, struct uwf_visitor *visitor)
{
	return check->options->signal && visitor->deliver(visitor, NULL, NULL);
}

static bool is_power_of_two(uint64_t count)
{
	return (count & (count - 1)) == 0;
}

static char *hash_path(const struct uwf_handler_check *check)
{
	return uwf_alloc_format("%s/" UWF_STATE_FOLDER "/handler-%u", check->options->folder,
				check->options->signal);
}

static void revisit(struct uwf_swept_code *code, struct uwf_code_place place)
{
	*uwf_marks_at(place.module, place.offset) &=
		(uint16_t) ~(UWF_MARK_VISITED | UWF_MARK_FOLLOWED | UWF_MARK_UNSETTLED);
	uwf_swept_code_plant(code, place);
}

static void revisit_skipped(struct uwf_swept_code *code, struct uwf_swept_module *module)
{
	for (uint64_t i = 0; i < module->span.size && module->skipped_count; i++) {
		if (!(module->marks[i] & UWF_MARK_SKIPPED))
			continue;
		module->skipped_count--;
		module->reached_count -= !!(module->marks[i] & UWF_MARK_FUNCTION);
		module->marks[i] &= (uint16_t) ~(UWF_MARK_SKIPPED | UWF_MARK_COUNTED);
		revisit(code, (struct uwf_code_place){module, module->span.start + i});
	}
}

/** What passed under another build of the handler proves nothing about this one. */
static void start(struct uwf_handler_check *check, const struct uwf_layout *layout)
{
	check->has_started = true;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		for (size_t i = 0; i < UWF_ID_SIZE; i++)
			check->modules_hash.bytes[i] ^= placement->module_id.bytes[i];
	UWF_AUTO(uwf_freep) char *path = hash_path(check);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes saved = {0};
	uwf_error_destroy(uwf_file_read(path, UWF_ID_SIZE, &saved));
	check->has_changed = saved.size != UWF_ID_SIZE ||
			     memcmp(saved.data, &check->modules_hash, UWF_ID_SIZE) != 0;
	for (size_t i = 0; check->has_changed && i < check->code->module_count; i++)
		revisit_skipped(check->code, check->code->modules[i]);
}

struct uwf_error *uwf_handler_check_remember(const struct uwf_handler_check *check)
{
	if (!check->has_started)
		return NULL;
	UWF_FORMAT(folder, "%s/" UWF_STATE_FOLDER, check->options->folder);
	UWF_AUTO(uwf_freep) char *path = hash_path(check);
	UWF_TRY(uwf_folder_create(folder));
	return uwf_file_write(path, &check->modules_hash, UWF_ID_SIZE);
}

void uwf_handler_check_retry(struct uwf_handler_check *check, struct uwf_visitor *visitor)
{
	if (!can_run(check, visitor) || !visitor->thread.space->layout)
		return;
	if (!check->has_started)
		start(check, visitor->thread.space->layout);
	// Code that runs only with the signal blocked comes back each time, so the tries thin out.
	if (!check->untried_count || !is_power_of_two(++check->chance_count))
		return;
	while (check->untried_count)
		revisit(check->code, check->untried[--check->untried_count]);
}

bool uwf_handler_check_wants(struct uwf_handler_check *check, struct uwf_visitor *visitor)
{
	struct uwf_code_place place = visitor->thread.place;
	if (can_run(check, visitor))
		return true;
	if (check->options->signal) {
		*UWF_APPEND(check->untried, check->untried_count) = place;
		*uwf_marks_at(place.module, place.offset) |= UWF_MARK_UNSETTLED;
	}
	return false;
}

static uint64_t count_failure(struct uwf_handler_check *check, uint64_t key)
{
	struct failure_count *failure =
		uwf_id_set_get(&check->failures, uwf_id_of_number(key), sizeof(*failure), NULL);
	return ++failure->count;
}

static uint64_t function_key(struct uwf_code_place place)
{
	if (!place.module)
		return 0;
	struct uwf_module *module = place.module->tables->layout->placements->module;
	const struct uwf_symbol *symbol = uwf_swept_module_rules(place.module, place.offset)
						  ? NULL
						  : uwf_module_find_symbol(module, place.offset);
	return uwf_mix(uwf_id_key(&place.module->id),
		       symbol ? symbol->range.start : place.module->rules.function.start);
}

/** Where a walk goes wrong is no place in the handler. */
static uint64_t kind_of(const struct uwf_result *failure)
{
	return uwf_mix(failure->verdict == UWF_VERDICT_WRONG ? 0 : failure->site_key,
		       failure->verdict);
}

/** One place in the handler fails for as many causes as there are functions with wrong tables. */
static bool is_worth_judging(struct uwf_handler_check *check, struct uwf_code_place place,
			     const struct uwf_result *failure, bool has_right_tables)
{
	uint64_t kind = kind_of(failure);
	if (!is_power_of_two(count_failure(check, uwf_mix(kind, function_key(place)))))
		return false;
	uint64_t count = count_failure(check, kind);
	return is_power_of_two(count) || (uwf_verdict_may_be_of_tables(failure->verdict) &&
					  (count <= FREE_CANDIDATE_COUNT || !has_right_tables));
}

/** One run of the handler. */
struct run {
	struct uwf_visitor *visitor;
	const struct uwf_origin *origin;
	struct uwf_snapshot *snapshot;
	struct uwf_result result;
};

static void run_deinit(struct run *run)
{
	uwf_result_deinit(&run->result);
}

static struct uwf_error *run_handler(struct uwf_handler_check *check, struct run *run)
{
	struct uwf_visitor *visitor = run->visitor;
	if (!check->mirror)
		UWF_TRY(uwf_mirror_create(&check->options->handler_spec, &check->mirror));
	struct uwf_handler_entry entry = {run->origin->run, run->origin->event, visitor->pid,
					  .tid = visitor->tid};
	visitor->deliver(visitor, run->snapshot, &entry);
	UWF_TRY(uwf_mirror_run(check->mirror, &visitor->thread.space->process, run->snapshot,
			       &entry, &run->result));
	check->has_walker |= entry.walkers.items[0].kind;
	check->has_read_frames |= run->result.has_whole_walk || run->result.frame_count;
	if (!check->has_read_frames && visitor->thread.place.module)
		*UWF_APPEND(check->early, check->early_count) = visitor->thread.place;
	while (check->has_read_frames && check->early_count)
		revisit(check->code, check->early[--check->early_count]);
	if (!check->does_work && run->result.verdict == UWF_VERDICT_OK)
		UWF_TRY(uwf_mirror_does_work(check->mirror, &run->result, &check->does_work));
	return NULL;
}

/** Gives @snapshot, which is of the last run, its stacks and all else that it takes to repeat that.
 */
static struct uwf_error *complete(struct uwf_handler_check *check, struct uwf_visitor *visitor,
				  struct uwf_snapshot *snapshot)
{
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *whole = visitor->take(visitor, UWF_STACKS_WHOLE);
	if (whole)
		uwf_memory_add_except(&snapshot->memory, &whole->memory, (struct uwf_range){0});
	return uwf_mirror_complete(check->mirror, snapshot);
}

/** A failure, or a walk that will be one if the root turns out to have been there. */
struct grouped_failure {
	struct uwf_failure_group *group;
	/** NULL if the group has enough. */
	struct uwf_case *kase;
	/** NULL in a module. */
	struct uwf_generated_instruction *instruction;
};

static struct uwf_error *group_failure(struct uwf_handler_check *check, const struct run *run,
				       uint64_t kind, uint64_t function,
				       struct grouped_failure *failure)
{
	const struct uwf_visitor *visitor = run->visitor;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(run->snapshot);
	failure->group =
		uwf_failure_groups_get(&check->groups, snapshot, &visitor->thread.space->process,
				       (pid_t)visitor->pid, kind, function);
	if (!uwf_failure_groups_reserve(&check->groups, failure->group))
		return NULL;
	struct uwf_origin origin = *run->origin;
	origin.pid = visitor->pid;
	origin.tid = visitor->tid;
	failure->kase = uwf_case_create(snapshot);
	uwf_origins_add(&failure->kase->origins, &origin);
	return complete(check, run->visitor, snapshot);
}

void uwf_handler_check_settle(void *context, void *item, const uint64_t *root)
{
	struct uwf_handler_check *check = context;
	UWF_AUTO(uwf_freep) struct grouped_failure *failure = item;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = failure->kase;
	struct uwf_generated_instruction *instruction = failure->instruction;
	bool counts = root && !(instruction && instruction->is_settled);
	check->stats->rootless_count += counts;
	failure->group->instruction_count += counts;
	if (counts && instruction)
		instruction->is_settled = true;
	if (counts && kase)
		uwf_root_put(*root, kase->snapshot);
	if (kase)
		uwf_failure_groups_fill(&check->groups, failure->group,
					counts ? UWF_TAKE(kase) : NULL);
}

static bool has_walk_to_judge(const struct run *run)
{
	enum uwf_verdict verdict = run->result.verdict;
	return run->result.has_whole_walk &&
	       (verdict == UWF_VERDICT_OK || verdict == UWF_VERDICT_UNSAFE);
}

static struct uwf_error *check_root(struct uwf_handler_check *check, const struct run *run,
				    struct uwf_generated_instruction *instruction,
				    enum uwf_root_check *found_out)
{
	struct uwf_neighbours *neighbours = &run->visitor->neighbours;
	*found_out = uwf_neighbours_note(neighbours, &run->result);
	check->stats->rooted_count += *found_out == UWF_ROOT_REACHED;
	if (*found_out != UWF_ROOT_LACKING)
		return NULL;
	struct grouped_failure *failure = uwf_alloc(1, sizeof(*failure));
	failure->instruction = instruction;
	struct uwf_error *err =
		group_failure(check, run, 0, function_key(run->visitor->thread.place), failure);
	uwf_neighbours_settle(neighbours, &run->result, failure);
	return err;
}

static void count_run(struct uwf_handler_check *check, const struct run *run)
{
	check->stats->handler_counts[run->result.verdict]++;
	check->stats->handler_judged_count += run->result.walk_check == UWF_WALK_JUDGED;
}

struct uwf_error *uwf_handler_check_run(struct uwf_handler_check *check,
					struct uwf_visitor *visitor,
					const struct uwf_origin *origin,
					struct uwf_snapshot *snapshot, bool has_right_tables)
{
	if (!can_run(check, visitor))
		return NULL;
	UWF_AUTO(run_deinit) struct run run = {visitor, origin, .snapshot = snapshot};
	UWF_TRY(run_handler(check, &run));
	count_run(check, &run);
	enum uwf_root_check found = UWF_ROOT_UNKNOWN;
	// Where the tables are wrong or missing, that is the finding, and a short walk of pcs
	// follows.
	if (has_walk_to_judge(&run) && (has_right_tables || run.result.has_ids))
		UWF_TRY(check_root(check, &run, NULL, &found));
	struct uwf_code_place place = visitor->thread.place;
	if (run.result.verdict != UWF_VERDICT_OK || !check->does_work || found == UWF_ROOT_LACKING)
		*uwf_marks_at(place.module, place.offset) |= UWF_MARK_UNSETTLED;
	if (!uwf_verdict_is_failure(run.result.verdict) ||
	    !is_worth_judging(check, place, &run.result, has_right_tables))
		return NULL;
	*UWF_APPEND(check->candidates, check->candidate_count) = snapshot;
	return complete(check, visitor, snapshot);
}

struct uwf_error *uwf_handler_check_run_generated(struct uwf_handler_check *check,
						  struct uwf_visitor *visitor,
						  const struct uwf_origin *origin,
						  struct uwf_snapshot *snapshot,
						  struct uwf_generated_instruction *instruction)
{
	UWF_AUTO(run_deinit) struct run run = {visitor, origin, .snapshot = snapshot};
	UWF_TRY(run_handler(check, &run));
	enum uwf_root_check found = UWF_ROOT_REACHED;
	if (!instruction) {
		if (has_walk_to_judge(&run))
			uwf_neighbours_note(&visitor->neighbours, &run.result);
		return NULL;
	}
	if (has_walk_to_judge(&run))
		UWF_TRY(check_root(check, &run, instruction, &found));
	instruction->is_settled |= found == UWF_ROOT_REACHED;
	bool fails = uwf_verdict_is_failure(run.result.verdict);
	if (instruction->try_count == 1)
		count_run(check, &run);
	if (!fails)
		return NULL;
	// The other verdicts have the same cause wherever the signal strikes.
	struct grouped_failure failure = {0};
	struct uwf_error *err =
		group_failure(check, &run, kind_of(&run.result),
			      !uwf_verdict_may_be_of_tables(run.result.verdict), &failure);
	failure.group->instruction_count++;
	if (failure.kase)
		uwf_failure_groups_fill(&check->groups, failure.group, failure.kase);
	return err;
}

bool uwf_handler_check_take_candidate(struct uwf_handler_check *check,
				      const struct uwf_snapshot *snapshot)
{
	const struct uwf_snapshot **found =
		UWF_FIND(item, check->candidates, check->candidate_count, *item == snapshot);
	if (found)
		*found = check->candidates[--check->candidate_count];
	return found;
}
