#include "fuzz/promote.h"

#include "base/text.h"
#include "corpus/case_file.h"
#include "corpus/digest.h"
#include "minimize/minimize.h"
#include "minimize/passes.h"
#include "minimize/private_data.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { STEM_MAX_LENGTH = 80 };

/** Sparse modules being filled from those of `whole`: one for each of its placements. */
struct padding {
	const struct uwf_snapshot *whole;
	const struct uwf_observer *observer;
	struct uwf_layout *layout;
};

static void keep_page(const struct padding *padding, size_t index, uint64_t off)
{
	const struct uwf_module *whole = padding->whole->layout->placements[index].module;
	struct uwf_module *sparse = padding->layout->placements[index].module;
	if (!uwf_module_find_extent(whole, off) || uwf_module_find_extent(sparse, off))
		return;
	off = uwf_page_floor(off);
	memcpy(sparse->image + off, whole->image + off, UWF_PAGE_SIZE);
	uwf_module_keep(sparse, (struct uwf_range){off, UWF_PAGE_SIZE});
}

static void keep_all_of(const struct padding *padding, const struct uwf_layout *part)
{
	for (size_t i = 0; i < part->placement_count; i++) {
		const struct uwf_module *module = part->placements[i].module;
		UWF_EACH(extent, module->extents, module->extent_count)
			for (uint64_t off = 0; off < extent->size; off += UWF_PAGE_SIZE)
				keep_page(padding, i, extent->start + off);
		UWF_EACH(kept_symbol, module->kept_symbols.items, module->kept_symbols.count)
			uwf_symbols_keep(&padding->layout->placements[i].module->kept_symbols,
					 kept_symbol);
	}
}

/** A fix often looks at the instructions around a pc, as for a call or a sigreturn. */
static void keep_code_at(const struct padding *padding, uint64_t pc)
{
	for (uint64_t addr = pc - 16; addr != pc + 48; addr += 32) {
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(padding->layout, addr);
		if (mapping && mapping->placement != UWF_NO_PLACEMENT)
			keep_page(padding, mapping->placement,
				  mapping->file_off + (addr - mapping->range.start));
	}
}

/** Keeps the pages that @runner's target reads. One that cannot run the case adds none. */
static void keep_walk(const struct padding *padding, struct uwf_runner *runner,
		      const struct uwf_edits *edits)
{
	UWF_AUTO(uwf_reducer_deinit)
	struct uwf_reducer reducer = {
		.runner = runner,
		.observer = padding->observer,
		.rigor = UWF_RIGOR_UNCONFIRMED,
		.exact = true,
		.best = uwf_case_create((struct uwf_snapshot *)padding->whole),
	};
	reducer.best->edits = *edits;
	reducer.err = uwf_runner_judge(runner, &reducer.best, 1, reducer.rigor, &reducer.result);
	uwf_shrink_modules(&reducer);
	if (reducer.best->snapshot != padding->whole)
		keep_all_of(padding, reducer.best->snapshot->layout);
	UWF_EACH(frame, reducer.result.frames, reducer.result.frame_count)
		keep_code_at(padding, frame->pc);
}

/** Two unwinders that search the tables in different ways stand in for the mended target. */
static void keep_walks(const struct padding *padding, struct uwf_runner *runner,
		       const struct uwf_edits *edits)
{
	static const char *const others[] = {"libgcc", "libunwind"};
	static const struct uwf_edits none;
	keep_walk(padding, runner, &none);
	for (size_t i = 0; i < UWF_COUNT(others); i++) {
		struct uwf_target_spec spec = uwf_target_spec_default(others[i]);
		spec.allowed_calls = "all";
		UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *other = NULL;
		uwf_error_destroy(uwf_runner_create(&spec, &other));
		if (!other)
			continue;
		keep_walk(padding, other, &none);
		keep_walk(padding, other, edits);
	}
}

static struct uwf_case *pad(struct uwf_runner *runner, const struct uwf_snapshot *whole,
			    const struct uwf_case *small, const struct uwf_observer *observer)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(whole);
	struct padding padding = {whole, observer, uwf_snapshot_detach_layout(snapshot)};
	struct uwf_placement *placements = padding.layout->placements;
	for (size_t i = 0; i < padding.layout->placement_count; i++) {
		uwf_module_unref(placements[i].module);
		placements[i].module = uwf_module_create(whole->layout->placements[i].module->size);
	}
	keep_all_of(&padding, small->snapshot->layout);
	keep_walks(&padding, runner, &small->edits);
	UWF_EACH(placement, placements, padding.layout->placement_count) {
		uwf_module_seal(placement->module);
		placement->module_id = placement->module->id;
	}
	uwf_layout_seal(padding.layout);
	uwf_snapshot_seal(snapshot);
	struct uwf_case *padded = uwf_case_derive(small);
	uwf_snapshot_unref(padded->snapshot);
	padded->snapshot = snapshot;
	return padded;
}

/** The stack that was put back, and the registers, may hold copies of the environment. */
static struct uwf_error *remove_private_data(struct uwf_runner *runner, struct uwf_case *kase,
					     const struct uwf_observer *observer)
{
	// Quick attempts can mislead. Then each is confirmed.
	const enum uwf_rigor rigors[] = {UWF_RIGOR_UNCONFIRMED, UWF_RIGOR_CONFIRMED};
	UWF_EACH(rigor, rigors, UWF_COUNT(rigors)) {
		UWF_AUTO(uwf_reducer_deinit)
		struct uwf_reducer reducer = {
			.runner = runner, .observer = observer, .best = uwf_case_derive(kase)};
		UWF_TRY(uwf_runner_judge(runner, &reducer.best, 1, UWF_RIGOR_CONFIRMED,
					 &reducer.result));
		UWF_TRY(uwf_runner_explain(runner, reducer.best, UWF_RIGOR_CONFIRMED,
					   &reducer.result));
		reducer.rigor = *rigor;
		uwf_drop_private_paths(&reducer);
		size_t left_count = uwf_overwrite_private_words(&reducer);
		reducer.rigor = UWF_RIGOR_CONFIRMED;
		bool holds = uwf_reducer_try(&reducer, uwf_case_derive(reducer.best));
		UWF_TRY(UWF_TAKE(reducer.err));
		if (observer->interrupted())
			return NULL;
		if (!holds ||
		    !uwf_result_has_signature(&reducer.result, kase->finding->result.signature))
			continue;
		if (left_count)
			observer->notice("warning: the failure may depend on %zu word%s of the "
					 "program's data, so the file has them",
					 UWF_COUNTED(left_count));
		uwf_snapshot_unref(kase->snapshot);
		kase->snapshot = uwf_snapshot_ref(reducer.best->snapshot);
		uwf_runner_attach_finding(runner, kase, &reducer.result);
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("the target does not fail in the same way every time"),
		"Check whether it depends on the clock, on threads or on its own addresses.");
}

static bool have_one_cause(const struct uwf_result *left, const struct uwf_result *right)
{
	return left->cause.id && right->cause.id && strcmp(left->cause.id, right->cause.id) == 0;
}

static struct uwf_error *make_regression(struct uwf_runner *runner, const struct uwf_case *kase,
					 const struct uwf_observer *observer,
					 struct uwf_case **promoted_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *small = NULL;
	UWF_TRY(uwf_minimize(runner, kase, observer, &small));
	if (kase->snapshot && small->snapshot != kase->snapshot &&
	    kase->snapshot->layout->placement_count) {
		UWF_AUTO(uwf_case_destroyp)
		struct uwf_case *padded = pad(runner, kase->snapshot, small, observer);
		UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
		UWF_TRY(uwf_runner_judge(runner, &padded, 1, UWF_RIGOR_CONFIRMED, &result));
		UWF_TRY(uwf_runner_explain(runner, padded, UWF_RIGOR_CONFIRMED, &result));
		if (uwf_result_has_signature(&result, small->finding->result.signature) &&
		    have_one_cause(&result, &small->finding->result)) {
			uwf_runner_attach_finding(runner, padded, &result);
			uwf_case_destroy(small);
			small = UWF_TAKE(padded);
		} else {
			observer->notice("warning: only the minimized case fails in the same way, "
					 "and a fix may make it incomplete");
		}
	}
	if (!small->snapshot->trace)
		UWF_TRY(remove_private_data(runner, small, observer));
	if (observer->interrupted())
		return uwf_error_hint(uwf_error_create("interrupted"),
				      "Run it again for the rest.");
	*promoted_out = UWF_TAKE(small);
	return NULL;
}

/** The start of a file's name. A signature comes from the target, so only plain letters pass. */
static char *stem_of(const char *signature)
{
	struct uwf_bytes stem = {0};
	for (const char *at = signature; *at && *at != ',' && stem.size < STEM_MAX_LENGTH; at++) {
		if (isascii(*at) && (isalnum(*at) || *at == '_'))
			uwf_bytes_put_u8(&stem, (uint8_t)*at);
		else if (stem.size && stem.data[stem.size - 1] != '-')
			uwf_bytes_put_u8(&stem, '-');
	}
	if (stem.size && stem.data[stem.size - 1] != '-')
		uwf_bytes_put_u8(&stem, '-');
	return uwf_bytes_text(&stem);
}

/** Whether the file at @path still has the cause of @failure. */
static bool still_shows(struct uwf_runner *runner, const char *path,
			const struct uwf_result *failure)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *saved = NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *retried = NULL;
	enum uwf_verdict verdict;
	uwf_error_destroy(uwf_case_load(path, &saved));
	if (uwf_case_has_signature(saved, failure->signature) ||
	    (saved && saved->finding && have_one_cause(&saved->finding->result, failure)))
		uwf_error_destroy(uwf_runner_confirm(runner, saved, &retried, &verdict));
	return retried && retried->finding && have_one_cause(&retried->finding->result, failure);
}

/** The caller frees the path. NULL if there is none. */
static char *find_present(const struct uwf_promotion *promotion, struct uwf_runner *runner,
			  const char *input, const struct uwf_result *failure)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	if (!promotion->is_one_file)
		uwf_error_destroy(uwf_folder_list(promotion->output, ".uwf", &paths));
	for (size_t i = 0; i < paths.count; i++)
		if (!(input && uwf_path_is_same(input, paths.items[i])) &&
		    still_shows(runner, paths.items[i], failure))
			return UWF_TAKE(paths.items[i]);
	return NULL;
}

static struct uwf_error *write_promoted(const struct uwf_promotion *promotion,
					struct uwf_runner *runner, const struct uwf_case *kase,
					char **path_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *promoted = NULL;
	UWF_TRY(make_regression(runner, kase, promotion->observer, &promoted));
	assert(promoted);
	const char *output = promotion->output;
	UWF_AUTO(uwf_freep) char *stem = stem_of(promoted->finding->result.signature);
	UWF_AUTO(uwf_freep)
	char *path = promotion->is_one_file
			     ? uwf_alloc_string(output)
			     : uwf_alloc_format("%s%s%s%.8s.uwf", output,
						uwf_text_ends(output, "/") ? "" : "/", stem,
						uwf_case_short_id(promoted).text);
	UWF_FORMAT(folder, "%.*s.", (int)(uwf_path_name(path) - path), path);
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_case_save(promoted, path));
	*path_out = UWF_TAKE(path);
	return NULL;
}

struct uwf_error *uwf_promote(const struct uwf_promotion *promotion, struct uwf_runner *runner,
			      const struct uwf_case *saved, const char *input,
			      struct uwf_promoted *promoted)
{
	enum uwf_verdict verdict = UWF_VERDICT_INCOMPLETE;
	UWF_TRY(uwf_runner_confirm(runner, saved, &promoted->kase, &verdict));
	if (!promoted->kase->finding)
		return uwf_error_hint(
			uwf_error_create("it does not fail: the verdict of %s is '%s'",
					 uwf_runner_target(runner)->name,
					 uwf_verdict_name(verdict)),
			"Promote a finding with a build that still has the fault.");
	promoted->path = find_present(promotion, runner, input, &promoted->kase->finding->result);
	promoted->is_new = !promoted->path;
	return promoted->is_new ? write_promoted(promotion, runner, promoted->kase, &promoted->path)
				: NULL;
}

void uwf_promoted_deinit(struct uwf_promoted *promoted)
{
	uwf_case_destroy(promoted->kase);
	free(promoted->path);
}
