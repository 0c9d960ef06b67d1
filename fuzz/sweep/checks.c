#include "fuzz/sweep/checks.h"

#include "base/random.h"
#include "base/text.h"
#include "replay/input_kind.h"
#include "replay/tables/uncovered.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

struct uncovered {
	struct uwf_id key;
	struct uwf_gathered_cause *cause;
};

void uwf_sweep_fail(struct uwf_sweep *sweep, struct uwf_error *err)
{
	sweep->err = uwf_error_first(sweep->err, err);
}

/** "libz" and "libz.so.1" both name libz.so.1.2.13. */
static bool names_module(const char *pattern, const char *path)
{
	const char *name = uwf_path_name(path);
	return fnmatch(pattern, name, 0) == 0 || uwf_path_is_same(pattern, path) ||
	       (uwf_text_starts(name, pattern) && strchr(".-", name[strlen(pattern)]));
}

static bool wants_module(void *context, const struct uwf_placement *placement)
{
	const struct uwf_strings *only = ((struct uwf_sweep *)context)->options->only;
	// rr runs code of its own in a recorded program.
	if (uwf_text_starts(uwf_path_name(placement->path), "librrp"))
		return false;
	return !only->count ||
	       UWF_FIND(item, only->items, only->count, names_module(*item, placement->path));
}

static void on_module(void *context, struct uwf_swept_module *module)
{
	struct uwf_sweep *sweep = context;
	if (!sweep->handler.has_changed)
		uwf_sweep_resume(&sweep->record, &sweep->code, module);
}

static void unsettle(struct uwf_code_place place)
{
	*uwf_marks_at(place.module, place.offset) |= UWF_MARK_UNSETTLED;
}

static struct uncovered *find_uncovered(struct uwf_sweep *sweep, struct uwf_code_place place)
{
	uint64_t start = uwf_uncovered_extent(place.module->tables, place.offset).start;
	return uwf_id_set_get(&sweep->uncovered,
			      uwf_id_of_number(uwf_mix(uwf_id_key(&place.module->id), start)),
			      sizeof(struct uncovered), NULL);
}

static bool is_stub(const struct uwf_sweep *sweep, struct uwf_code_place place)
{
	return uwf_uncovered_is_stub(place.module->tables, &place.module->stubs,
				     sweep->code.disassembler, place.offset);
}

/** Returns whether it is the first instruction of its cause, which needs a snapshot. */
static bool note_uncovered(struct uwf_sweep *sweep, const struct uwf_visitor *visitor, bool is_new)
{
	struct uwf_code_place place = visitor->thread.place;
	if (is_stub(sweep, place)) {
		sweep->stats->stub_count += is_new;
		return false;
	}
	unsettle(place);
	struct uwf_gathered_cause *cause = find_uncovered(sweep, place)->cause;
	if (cause && is_new)
		uwf_gathered_cause_extend(
			cause,
			(struct uwf_range){place.offset, uwf_max(visitor->instruction.size, 1)});
	return !cause;
}

static bool on_visit(void *context, struct uwf_visitor *visitor, enum uwf_table_check check,
		     bool is_new, enum uwf_stack_extent *extent_out)
{
	struct uwf_sweep *sweep = context;
	struct uwf_code_place place = visitor->thread.place;
	sweep->stats->instruction_count += is_new;
	sweep->stats->unchecked_count += is_new && check == UWF_CHECK_IMPOSSIBLE;
	if (check == UWF_CHECK_IMPOSSIBLE)
		unsettle(place);
	bool runs_handler = uwf_handler_check_wants(&sweep->handler, visitor);
	bool is_kept = (check == UWF_CHECK_NO_TABLES && note_uncovered(sweep, visitor, is_new)) ||
		       check == UWF_CHECK_SUSPECT ||
		       (sweep->options->corpus_path && uwf_seeds_want(&sweep->seeds, place));
	*extent_out = is_kept	     ? UWF_STACKS_WHOLE
		      : sweep->queue ? UWF_STACKS_FRAMES
				     : UWF_STACKS_TOP;
	return !sweep->err && (is_kept || sweep->queue || runs_handler);
}

static void on_snapshot(void *context, struct uwf_visitor *visitor, struct uwf_snapshot *snapshot,
			enum uwf_table_check check)
{
	struct uwf_sweep *sweep = context;
	// Hashing every snapshot would cost as much as running it. Only findings are sealed.
	snapshot->id = uwf_id_of_number(++sweep->origin.event);
	snapshot->signal = SIGPROF;
	uwf_sweep_fail(sweep, uwf_handler_check_run(&sweep->handler, visitor, &sweep->origin,
						    snapshot, check == UWF_CHECK_RIGHT));
}

/** Gives NULL if the case does not fail. */
static struct uwf_gathered_cause *judge_now(struct uwf_sweep *sweep, size_t runner_index,
					    struct uwf_case *kase)
{
	struct uwf_gathered_cause *cause = NULL;
	uwf_sweep_fail(sweep,
		       uwf_gathered_causes_judge(&sweep->causes, sweep->runners[runner_index],
						 runner_index, kase, &cause));
	return cause;
}

static void judge_tables(struct uwf_sweep *sweep, struct uwf_code_place place,
			 struct uwf_case *kase)
{
	bool has_tables = uwf_swept_module_rules(place.module, place.offset);
	struct uncovered *uncovered = has_tables ? NULL : find_uncovered(sweep, place);
	if (uncovered && (uncovered->cause || is_stub(sweep, place)))
		return;
	unsettle(place);
	struct uwf_gathered_cause *cause = judge_now(sweep, UWF_RUNNER_TABLES, kase);
	sweep->stats->tested.unconfirmed_count += !cause;
	if (uncovered)
		uncovered->cause = cause;
}

static void on_settled(void *context, const struct uwf_visitor *visitor,
		       struct uwf_snapshot *snapshot, struct uwf_code_place place, bool is_faulty)
{
	struct uwf_sweep *sweep = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(snapshot);
	uwf_snapshot_unref(snapshot);
	struct uwf_origin origin = sweep->origin;
	origin.pid = visitor->pid;
	origin.tid = visitor->tid;
	uwf_origins_add(&kase->origins, &origin);
	if (is_faulty)
		judge_tables(sweep, place, kase);
	if (uwf_handler_check_take_candidate(&sweep->handler, snapshot))
		sweep->stats->tested.unconfirmed_count +=
			!judge_now(sweep, UWF_RUNNER_HANDLER, kase);
	if (sweep->options->corpus_path && !sweep->err)
		sweep->err = uwf_seeds_offer(&sweep->seeds, place, snapshot, &origin);
	if (sweep->queue && !sweep->err)
		sweep->err = uwf_replay_queue_add(sweep->queue, UWF_TAKE(kase), NULL);
}

static void on_replayed(void *context, const struct uwf_replayed *replayed)
{
	struct uwf_sweep *sweep = context;
	const struct uwf_snapshot *snapshot = replayed->kase->snapshot;
	for (size_t i = 0; i < replayed->count; i++) {
		const struct uwf_result *result = replayed->results[i];
		uwf_tested_note(&sweep->stats->tested, snapshot, result);
		uwf_target_tally_note(&sweep->stats->tallies[i], replayed, i);
		sweep->stats->verdict_counts[result->verdict]++;
		if (result->cause.id)
			uwf_gathered_causes_add(&sweep->causes, UWF_RUNNER_FIRST_TARGET + i,
						replayed->kase, result);
		if (result->verdict == UWF_VERDICT_OK)
			continue;
		uint64_t pc = uwf_snapshot_pc(snapshot);
		const struct uwf_placement *placement =
			uwf_layout_find_placement(snapshot->layout, pc);
		struct uwf_swept_module *module =
			placement ? uwf_swept_code_find(&sweep->code, &placement->module_id) : NULL;
		if (module)
			unsettle((struct uwf_code_place){module, pc - placement->bias});
	}
}

static struct uwf_error *start_target(struct uwf_sweep *sweep, size_t index,
				      struct uwf_bytes *checks)
{
	const struct uwf_target_spec *spec = &sweep->options->specs[index];
	if (uwf_target_runs_recorded_code(spec->name) || strcmp(spec->name, UWF_TABLES_TARGET) == 0)
		return uwf_error_hint(uwf_error_create("a sweep takes no -t %s", spec->name),
				      "It always checks the tables, and --handler SIGNAL runs the "
				      "program's own handler.");
	UWF_TRY(uwf_replay_queue_set_target(sweep->queue, index, spec));
	const struct uwf_target_info *target =
		uwf_runner_target(uwf_replay_queue_runner(sweep->queue, index));
	if (uwf_target_is_decoder(target->flags))
		return uwf_error_hint(
			uwf_error_create("%s reads branch traces, not stacks", spec->name),
			"Name an unwinder. 'unwindfuzz targets' lists them.");
	uwf_bytes_printf(checks, " %s %s %" PRIu64 " %" PRIu64 " %u %s", spec->name,
			 target->build_id, spec->timeout_ms, spec->stack_budget_size,
			 spec->stack_choice, spec->allowed_calls ? spec->allowed_calls : "");
	return NULL;
}

static struct uwf_error *start_runners(struct uwf_sweep *sweep, struct uwf_bytes *checks)
{
	const struct uwf_sweep_options *options = sweep->options;
	struct uwf_target_spec tables = uwf_target_spec_default(UWF_TABLES_TARGET);
	UWF_TRY(uwf_runner_create(&tables, &sweep->runners[UWF_RUNNER_TABLES]));
	if (options->signal)
		UWF_TRY(uwf_runner_create(&options->handler_spec,
					  &sweep->runners[UWF_RUNNER_HANDLER]));
	if (!options->spec_count)
		return NULL;
	sweep->queue = uwf_replay_queue_create(options->spec_count, &sweep->replay_stats,
					       on_replayed, sweep);
	uwf_replay_queue_skip_confirming(sweep->queue);
	for (size_t i = 0; i < options->spec_count; i++)
		UWF_TRY(start_target(sweep, i, checks));
	return NULL;
}

struct uwf_error *uwf_sweep_init(struct uwf_sweep *sweep, const struct uwf_sweep_options *options,
				 struct uwf_sweep_stats *stats)
{
	sweep->options = options;
	sweep->stats = stats;
	sweep->code = (struct uwf_swept_code){.wants = wants_module, on_module, sweep};
	sweep->client = (struct uwf_visit_client){on_visit, on_snapshot, on_settled, sweep,
						  !options->spec_count && !options->signal &&
							  !options->corpus_path};
	sweep->placer.kept_modules = &sweep->modules;
	sweep->handler = (struct uwf_handler_check){
		options, stats, &sweep->code,
		.groups.jit = {.observer = options->observer, .is_live = true}};
	uwf_seeds_init(&sweep->seeds, options->corpus_path, options->observer);
	UWF_TRY(uwf_disassembler_create(&sweep->code.disassembler));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes checks = {0};
	uwf_bytes_printf(&checks, UWF_VERSION " %u %s", options->signal,
			 options->corpus_path ? options->corpus_path : "");
	UWF_TRY(start_runners(sweep, &checks));
	sweep->record = (struct uwf_sweep_record){
		options->folder, uwf_alloc_string(uwf_bytes_text(&checks)), options->observer};
	sweep->started = uwf_clock_seconds();
	return NULL;
}

void uwf_sweep_deinit(struct uwf_sweep *sweep)
{
	uwf_replay_queue_destroy(sweep->queue);
	uwf_runner_destroy(sweep->runners[UWF_RUNNER_TABLES]);
	uwf_runner_destroy(sweep->runners[UWF_RUNNER_HANDLER]);
	uwf_handler_check_deinit(&sweep->handler);
	uwf_gathered_causes_deinit(&sweep->causes);
	uwf_seeds_deinit(&sweep->seeds);
	uwf_id_set_clear(&sweep->uncovered, free);
	uwf_disassembler_destroy(sweep->code.disassembler);
	uwf_swept_code_deinit(&sweep->code);
	uwf_placer_deinit(&sweep->placer);
	uwf_module_set_deinit(&sweep->modules);
	uwf_error_destroy(sweep->err);
	free((char *)sweep->record.checks);
	free(sweep->origin.name);
}

bool uwf_sweep_goes_on(struct uwf_sweep *sweep)
{
	const struct uwf_sweep_options *options = sweep->options;
	struct uwf_sweep_stats *stats = sweep->stats;
	stats->seconds = uwf_clock_seconds() - sweep->started;
	stats->finding_count = sweep->causes.count;
	options->on_progress(options->context, stats);
	return !sweep->err && !options->observer->interrupted() &&
	       (options->seconds <= 0 || stats->seconds < options->seconds);
}

static void summarize(const struct uwf_sweep *sweep)
{
	struct uwf_sweep_stats *stats = sweep->stats;
	for (size_t i = 0; i < sweep->code.module_count; i++) {
		const struct uwf_swept_module *module = sweep->code.modules[i];
		if (module->is_swept)
			*UWF_APPEND(stats->modules, stats->module_count) =
				(struct uwf_module_summary){
					uwf_alloc_string(module->name), module->instruction_count,
					module->skipped_count, module->function_count,
					.reached_count = module->reached_count};
		stats->skipped_count += module->skipped_count;
	}
	if (stats->generated_count)
		*UWF_APPEND(stats->modules, stats->module_count) =
			(struct uwf_module_summary){uwf_alloc_string(UWF_GENERATED_MODULE),
						    .instruction_count = stats->generated_count};
}

struct uwf_error *uwf_sweep_finish(struct uwf_sweep *sweep)
{
	const struct uwf_sweep_options *options = sweep->options;
	if (sweep->queue)
		uwf_sweep_fail(sweep, uwf_replay_queue_flush(sweep->queue));
	for (size_t i = 0; i < options->spec_count; i++)
		sweep->runners[UWF_RUNNER_FIRST_TARGET + i] =
			uwf_replay_queue_runner(sweep->queue, i);
	uwf_sweep_fail(sweep, uwf_failure_groups_judge(&sweep->handler.groups,
						       sweep->runners[UWF_RUNNER_HANDLER],
						       &sweep->causes, sweep->stats));
	summarize(sweep);
	uwf_sweep_fail(sweep, uwf_gathered_causes_save(&sweep->causes, sweep->runners, options,
						       sweep->stats));
	uwf_sweep_fail(sweep, uwf_capture_flush(&sweep->seeds.capture));
	sweep->stats->seed_count = sweep->seeds.capture.saved_count;
	// After a failure, some instructions are marked as visited that no check has seen.
	for (size_t i = 0; i < sweep->code.module_count && !sweep->err; i++)
		sweep->err = uwf_sweep_remember(&sweep->record, sweep->code.modules[i]);
	if (!sweep->err)
		sweep->err = uwf_handler_check_remember(&sweep->handler);
	sweep->stats->seconds = uwf_clock_seconds() - sweep->started;
	return UWF_TAKE(sweep->err);
}
