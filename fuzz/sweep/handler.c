#include "fuzz/sweep/handler.h"

#include "base/random.h"
#include "corpus/digest.h"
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
	uwf_id_set_clear(&check->failures, free);
	free(check->candidates);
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

/** One place in the handler fails for as many causes as there are functions with wrong tables. */
static bool is_worth_judging(struct uwf_handler_check *check, struct uwf_code_place place,
			     const struct uwf_result *failure, bool has_right_tables)
{
	uint64_t kind = uwf_mix(failure->site_key, failure->verdict);
	uwf_swept_module_rules(place.module, place.offset);
	uint64_t function =
		uwf_mix(uwf_id_key(&place.module->id), place.module->rules.function.start);
	if (!is_power_of_two(count_failure(check, uwf_mix(kind, function))))
		return false;
	bool is_of_walk =
		failure->verdict == UWF_VERDICT_CRASH || failure->verdict == UWF_VERDICT_HANG;
	uint64_t count = count_failure(check, kind);
	return is_power_of_two(count) ||
	       (is_of_walk && (count <= FREE_CANDIDATE_COUNT || !has_right_tables));
}

struct uwf_error *uwf_handler_check_run(struct uwf_handler_check *check,
					struct uwf_visitor *visitor,
					const struct uwf_origin *origin,
					struct uwf_snapshot *snapshot, bool has_right_tables)
{
	if (!can_run(check, visitor))
		return NULL;
	if (!check->mirror)
		UWF_TRY(uwf_mirror_create(&check->options->handler_spec, &check->mirror));
	struct uwf_handler_entry entry = {origin->run, origin->event, visitor->pid,
					  .tid = visitor->tid};
	visitor->deliver(visitor, snapshot, &entry);
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	const struct uwf_process *process = &visitor->thread.space->process;
	UWF_TRY(uwf_mirror_run(check->mirror, process, snapshot, &entry, &result));
	check->stats->handler_counts[result.verdict]++;
	if (!check->does_work && result.verdict == UWF_VERDICT_OK)
		UWF_TRY(uwf_mirror_does_work(check->mirror, &result, &check->does_work));
	struct uwf_code_place place = visitor->thread.place;
	if (result.verdict != UWF_VERDICT_OK || !check->does_work)
		*uwf_marks_at(place.module, place.offset) |= UWF_MARK_UNSETTLED;
	if (!uwf_verdict_is_failure(result.verdict) ||
	    !is_worth_judging(check, place, &result, has_right_tables))
		return NULL;
	*UWF_APPEND(check->candidates, check->candidate_count) = snapshot;
	return uwf_mirror_complete(check->mirror, snapshot);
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
