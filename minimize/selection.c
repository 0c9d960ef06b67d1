#include "minimize/selection.h"

#include "base/random.h"
#include "minimize/cover.h"
#include "replay/input_kind.h"

#include <stdlib.h>

enum { BATCH_MAX_COUNT = 128, BATCH_MAX_SIZE = 32 << 20 };

enum feature_kind {
	FEATURE_START = 1,
	FEATURE_SIGNATURE,
	FEATURE_PC,
	FEATURE_EDGE,
	FEATURE_RECORD
};

struct surveying {
	struct uwf_selection *selection;
	struct uwf_corpus *corpus;
	struct uwf_runner *runner;
	const struct uwf_observer *observer;
	struct uwf_cover cover;
	struct uwf_case *batch[BATCH_MAX_COUNT];
	size_t batch_count;
	uint64_t batch_size;
};

static void surveying_deinit(struct surveying *surveying)
{
	for (size_t i = 0; i < surveying->batch_count; i++)
		uwf_case_destroy(surveying->batch[i]);
	uwf_cover_deinit(&surveying->cover);
}

static uint64_t feature(enum feature_kind kind, uint64_t first, uint64_t second)
{
	return uwf_mix(uwf_mix(uwf_mix(0, kind), first), second);
}

static uint64_t hash_text(const char *text)
{
	uint64_t hash = 0;
	while (*text)
		hash = uwf_mix(hash, (uint8_t)*text++);
	return hash;
}

/** The same for one instruction in every process, wherever its module was loaded. */
static uint64_t hash_pc(const struct uwf_layout *layout, uint64_t pc)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(layout, pc);
	if (placement)
		return uwf_mix(uwf_id_key(&placement->module_id), pc - placement->bias);
	// Nothing tells that two pieces of generated code are the same, unless their addresses do.
	return uwf_mix(0, pc);
}

static void add_coverage(struct uwf_cover *cover, const struct uwf_snapshot *snapshot,
			 const struct uwf_result *result)
{
	UWF_AUTO(uwf_freep)
	uint64_t *features = uwf_alloc(2 + 2 * result->frame_count, sizeof(*features));
	size_t count = 0;
	// A case that knows its true stack can show a wrong walk, so no other stands in for it.
	features[count++] =
		feature(FEATURE_START, hash_pc(snapshot->layout, uwf_snapshot_pc(snapshot)),
			2 * result->verdict + (snapshot->true_frame_count != 0));
	if (result->signature)
		features[count++] = feature(FEATURE_SIGNATURE, hash_text(result->signature), 0);
	uint64_t callee = 0;
	for (size_t i = 0; i < result->frame_count; i++) {
		uint64_t caller = hash_pc(snapshot->layout, result->frames[i].pc);
		features[count++] = feature(FEATURE_PC, caller, 0);
		if (i)
			features[count++] = feature(FEATURE_EDGE, caller, callee);
		callee = caller;
	}
	uwf_cover_add(cover, &snapshot->id, features, count);
}

static uint64_t hash_location(const struct uwf_branch_location *location)
{
	if (location->symbol)
		return uwf_mix(location->symbol->hash, location->symbol_off);
	// Loading a file somewhere else leaves the place in a page as it is.
	return uwf_mix(location->dso ? location->dso->hash : 0, location->addr % UWF_PAGE_SIZE);
}

/** A trace's coverage is its different records, each with the kind of the one before it. */
static void add_trace_coverage(struct uwf_cover *cover, const struct uwf_snapshot *snapshot,
			       const struct uwf_result *result)
{
	const struct uwf_trace *trace = snapshot->trace;
	UWF_AUTO(uwf_freep)
	uint64_t *features = uwf_alloc(2 + trace->items.count, sizeof(*features));
	features[0] = feature(FEATURE_START, trace->packets.count != 0,
			      2 * result->verdict + uwf_trace_knows_stacks(trace));
	features[1] = feature(FEATURE_SIGNATURE,
			      hash_text(result->signature ? result->signature : ""), 0);
	uint64_t last_kind = 0;
	for (size_t i = 0; i < trace->items.count; i++) {
		const struct uwf_branch_record *record = &trace->items.items[i].record;
		uint64_t kind = uwf_mix(record->type << 16 | record->kind << 8 | record->flags,
					record->error_code);
		uint64_t place = uwf_mix(hash_location(&record->from), hash_location(&record->to));
		for (size_t j = 0; j < record->stack_count; j++)
			place = uwf_mix(place, hash_location(&record->stack[j]));
		features[2 + i] = feature(FEATURE_RECORD, place + kind, last_kind);
		last_kind = kind;
	}
	uwf_cover_add(cover, &snapshot->id, features, 2 + trace->items.count);
}

static struct uwf_error *run_batch(struct surveying *surveying)
{
	struct uwf_result results[BATCH_MAX_COUNT];
	if (surveying->batch_count)
		UWF_TRY(uwf_runner_judge(surveying->runner, surveying->batch,
					 surveying->batch_count, UWF_RIGOR_CONFIRMED, results));
	for (size_t i = 0; i < surveying->batch_count; i++) {
		surveying->selection->verdict_counts[results[i].verdict]++;
		const struct uwf_snapshot *snapshot = surveying->batch[i]->snapshot;
		(snapshot->trace ? add_trace_coverage : add_coverage)(&surveying->cover, snapshot,
								      &results[i]);
		uwf_result_deinit(&results[i]);
		uwf_case_destroy(surveying->batch[i]);
	}
	surveying->batch_size = surveying->batch_count = 0;
	return NULL;
}

static struct uwf_error *survey(void *context, struct uwf_case *kase)
{
	struct surveying *surveying = context;
	struct uwf_selection *selection = surveying->selection;
	surveying->observer->progress("cases", ++selection->case_count,
				      uwf_corpus_count(surveying->corpus));
	const struct uwf_target_info *target = uwf_runner_target(surveying->runner);
	bool is_foreign = !uwf_runner_can_run(surveying->runner, kase) ||
			  !uwf_target_takes(target->flags, kase->snapshot);
	if (is_foreign || !uwf_corpus_load_modules(surveying->corpus, kase)) {
		*UWF_APPEND(selection->kept_ids, selection->kept_count) = kase->snapshot->id;
		selection->unrun_count++;
		uwf_case_destroy(kase);
		return NULL;
	}
	surveying->batch[surveying->batch_count++] = kase;
	surveying->batch_size +=
		uwf_memory_size(&kase->snapshot->memory) + uwf_trace_size(kase->snapshot->trace);
	if (surveying->batch_count < BATCH_MAX_COUNT && surveying->batch_size < BATCH_MAX_SIZE)
		return NULL;
	return run_batch(surveying);
}

struct uwf_error *uwf_selection_make(struct uwf_selection *selection, struct uwf_corpus *corpus,
				     struct uwf_runner *runner, const struct uwf_observer *observer)
{
	UWF_AUTO(surveying_deinit)
	struct surveying surveying = {
		.selection = selection, .corpus = corpus, .runner = runner, .observer = observer};
	UWF_TRY(uwf_corpus_each(corpus, survey, &surveying));
	UWF_TRY(run_batch(&surveying));
	if (observer->interrupted())
		return uwf_error_hint(uwf_error_create("interrupted"), "Nothing was changed.");
	selection->feature_count = surveying.cover.features.count;
	uwf_cover_choose(&surveying.cover, &selection->kept_ids, &selection->kept_count);
	uwf_array_sort(selection->kept_ids, selection->kept_count, sizeof(struct uwf_id),
		       uwf_id_compare);
	return NULL;
}

void uwf_selection_deinit(struct uwf_selection *selection)
{
	free(selection->kept_ids);
}

bool uwf_selection_keeps(const struct uwf_selection *selection, const struct uwf_id *id)
{
	return selection->kept_count &&
	       bsearch(id, selection->kept_ids, selection->kept_count, sizeof(*id), uwf_id_compare);
}
