#include "replay/queue.h"

#include "replay/runner.h"
#include "verdict/confirm.h"

#include <sched.h>
#include <stdlib.h>

// Batches are small until the corpus has proved large enough for a second worker.
enum {
	BATCH_MIN_COUNT = 128,
	BATCH_MAX_COUNT = 768,
	BATCH_MAX_SIZE = 16 << 20,
	SECOND_WORKER_MIN_COUNT = 1024
};

struct batch {
	struct uwf_case *cases[BATCH_MAX_COUNT];
	size_t count;
	uint64_t size;
};

struct uwf_replay_queue {
	struct uwf_replay_stats *stats;
	void (*report)(void *context, const struct uwf_replayed *replayed);
	void *context;
	size_t target_count;
	struct uwf_runner *runners[UWF_REPLAY_TARGETS_MAX];
	/** Of the running batch. */
	struct uwf_result results[UWF_REPLAY_TARGETS_MAX][BATCH_MAX_COUNT];
	enum uwf_rigor rigor;
	const char *path;
	struct batch running, next;
	/** On a large corpus, a second runner of the one target has the batch between those two. */
	struct uwf_runner *second;
	struct batch queued;
};

struct uwf_replay_queue *
uwf_replay_queue_create(size_t target_count, struct uwf_replay_stats *stats,
			void (*report)(void *context, const struct uwf_replayed *replayed),
			void *context)
{
	struct uwf_replay_queue *queue = uwf_alloc(1, sizeof(*queue));
	queue->target_count = target_count;
	queue->rigor = UWF_RIGOR_CONFIRMED;
	queue->stats = stats;
	queue->report = report;
	queue->context = context;
	return queue;
}

/** Releases the running batch, and puts the next in its place. */
static void shift_batches(struct uwf_replay_queue *queue)
{
	for (size_t index = 0; index < queue->running.count; index++) {
		uwf_case_destroy(queue->running.cases[index]);
		for (size_t i = 0; i < queue->target_count; i++)
			uwf_result_deinit(&queue->results[i][index]);
	}
	queue->running = queue->second ? queue->queued : queue->next;
	if (queue->second) {
		struct uwf_runner *first = queue->runners[0];
		queue->runners[0] = queue->second;
		queue->second = first;
		queue->queued = queue->next;
	}
	queue->next = (struct batch){0};
}

static bool has_batches(const struct uwf_replay_queue *queue)
{
	return queue->running.count || queue->queued.count || queue->next.count;
}

void uwf_replay_queue_destroy(struct uwf_replay_queue *queue)
{
	if (!queue)
		return;
	while (has_batches(queue))
		shift_batches(queue);
	uwf_runner_destroy(queue->second);
	for (size_t i = 0; i < queue->target_count; i++)
		uwf_runner_destroy(queue->runners[i]);
	free(queue);
}

static void report(const struct uwf_replay_queue *queue, size_t index)
{
	struct uwf_replay_stats *stats = queue->stats;
	struct uwf_replayed replayed = {.kase = queue->running.cases[index],
					.path = queue->path,
					.count = queue->target_count};
	for (size_t i = 0, frame; i < replayed.count; i++) {
		const struct uwf_result *result = replayed.results[i] = &queue->results[i][index];
		replayed.specs[i] = uwf_runner_spec(queue->runners[i]);
		replayed.targets[i] = uwf_runner_target_for(queue->runners[i], replayed.kase);
		replayed.has_failure |= uwf_verdict_is_failure(result->verdict);
		for (size_t j = 0; j < i; j++)
			replayed.has_disagreement |=
				uwf_results_frames_differ(result, replayed.results[j], &frame);
		stats->verdict_counts[result->verdict]++;
		stats->stack_peak_size = uwf_max(stats->stack_peak_size, result->stack_peak_size);
	}
	stats->case_count++;
	stats->disagreement_count += replayed.has_disagreement;
	queue->report(queue->context, &replayed);
}

/** Reports the running batch, and starts the next. */
static struct uwf_error *advance(struct uwf_replay_queue *queue)
{
	struct batch *running = &queue->running, *next = &queue->next;
	for (size_t i = 0; i < queue->target_count && running->count; i++) {
		UWF_TRY(uwf_runner_judge(queue->runners[i], running->cases, running->count,
					 queue->rigor, queue->results[i]));
		for (size_t j = 0; j < running->count; j++)
			UWF_TRY(uwf_runner_explain(queue->runners[i], running->cases[j],
						   queue->rigor, &queue->results[i][j]));
	}
	struct uwf_error *err = NULL;
	for (size_t i = 0; i < queue->target_count && next->count && !err; i++)
		err = uwf_runner_begin(queue->runners[i], next->cases, next->count);
	for (size_t i = 0; i < running->count; i++)
		report(queue, i);
	shift_batches(queue);
	return err;
}

struct uwf_error *uwf_replay_queue_flush(struct uwf_replay_queue *queue)
{
	while (has_batches(queue))
		UWF_TRY(advance(queue));
	return NULL;
}

struct uwf_error *uwf_replay_queue_set_target(struct uwf_replay_queue *queue, size_t index,
					      const struct uwf_target_spec *spec)
{
	const struct uwf_target_spec *old =
		queue->runners[index] ? uwf_runner_spec(queue->runners[index]) : NULL;
	if (old && strcmp(old->name, spec->name) == 0 && old->timeout_ms == spec->timeout_ms &&
	    old->memory_limit_size == spec->memory_limit_size &&
	    old->stack_budget_size == spec->stack_budget_size &&
	    old->stack_choice == spec->stack_choice)
		return NULL;
	UWF_TRY(uwf_replay_queue_flush(queue));
	uwf_runner_destroy(UWF_TAKE(queue->second));
	uwf_runner_destroy(UWF_TAKE(queue->runners[index]));
	return uwf_runner_create(spec, &queue->runners[index]);
}

void uwf_replay_queue_skip_confirming(struct uwf_replay_queue *queue)
{
	queue->rigor = UWF_RIGOR_UNCONFIRMED;
}

struct uwf_runner *uwf_replay_queue_runner(const struct uwf_replay_queue *queue, size_t index)
{
	return queue->runners[index];
}

/** A user's own target might not bear a second copy of itself. */
static bool wants_second_worker(const struct uwf_replay_queue *queue)
{
	cpu_set_t cpus;
	return !queue->second && queue->stats->case_count >= SECOND_WORKER_MIN_COUNT &&
	       queue->target_count == 1 && uwf_runner_target(queue->runners[0])->bundled &&
	       sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) > 1;
}

struct uwf_error *uwf_replay_queue_add(struct uwf_replay_queue *queue, struct uwf_case *kase,
				       const char *path)
{
	const struct uwf_target_info *targets[UWF_REPLAY_TARGETS_MAX];
	for (size_t i = 0; i < queue->target_count; i++)
		targets[i] = uwf_runner_target(queue->runners[i]);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *owned = kase;
	if (!uwf_case_filter_admits(&queue->stats->filter, targets, queue->target_count, kase))
		return NULL;
	if (path)
		UWF_TRY(uwf_replay_queue_flush(queue));
	queue->path = path;
	struct batch *next = &queue->next;
	next->size +=
		uwf_memory_size(&kase->snapshot->memory) + uwf_trace_size(kase->snapshot->trace);
	next->cases[next->count++] = UWF_TAKE(owned);
	if (path)
		return uwf_replay_queue_flush(queue);
	if (next->count < (queue->second ? BATCH_MAX_COUNT : BATCH_MIN_COUNT) &&
	    next->size < BATCH_MAX_SIZE)
		return NULL;
	if (wants_second_worker(queue))
		UWF_TRY(uwf_runner_create(uwf_runner_spec(queue->runners[0]), &queue->second));
	return advance(queue);
}
