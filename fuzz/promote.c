#include "fuzz/promote.h"

#include "corpus/digest.h"
#include "corpus/symbols.h"
#include "minimize/minimize.h"
#include "minimize/passes.h"

#include <string.h>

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

static void keep_symbol(struct uwf_symbols *kept, const struct uwf_symbol *symbol)
{
	for (size_t i = 0; i < kept->count; i++)
		if (kept->items[i].range.start == symbol->range.start)
			return;
	*UWF_APPEND(kept->items, kept->count) =
		(struct uwf_symbol){symbol->range, uwf_alloc_string(symbol->name)};
}

static void keep_all_of(const struct padding *padding, const struct uwf_layout *part)
{
	for (size_t i = 0; i < part->placement_count; i++) {
		const struct uwf_module *module = part->placements[i].module;
		for (size_t j = 0; j < module->extent_count; j++)
			for (uint64_t off = 0; off < module->extents[j].size; off += UWF_PAGE_SIZE)
				keep_page(padding, i, module->extents[j].start + off);
		for (size_t j = 0; j < module->kept_symbols.count; j++)
			keep_symbol(&padding->layout->placements[i].module->kept_symbols,
				    &module->kept_symbols.items[j]);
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
	UWF_AUTO(uwf_trials_deinit)
	struct uwf_trials trials = {
		.runner = runner,
		.observer = padding->observer,
		.rigor = UWF_RIGOR_TRIAL,
		.exact = true,
		.best = uwf_case_create((struct uwf_snapshot *)padding->whole),
	};
	trials.best->edits = *edits;
	trials.err = uwf_runner_judge(runner, &trials.best, 1, trials.rigor, &trials.result);
	uwf_shrink_modules(&trials);
	if (trials.best->snapshot != padding->whole)
		keep_all_of(padding, trials.best->snapshot->layout);
	for (size_t i = 0; i < trials.result.frame_count; i++)
		keep_code_at(padding, trials.result.frames[i].pc);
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
	for (size_t i = 0; i < padding.layout->placement_count; i++) {
		uwf_module_seal(placements[i].module);
		placements[i].module_id = placements[i].module->id;
	}
	uwf_layout_seal(padding.layout);
	uwf_snapshot_seal(snapshot);
	struct uwf_case *padded = uwf_case_derive(small);
	uwf_snapshot_unref(padded->snapshot);
	padded->snapshot = snapshot;
	return padded;
}

struct uwf_error *uwf_promote(struct uwf_runner *runner, const struct uwf_case *kase,
			      const struct uwf_observer *observer, struct uwf_case **promoted_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *small = NULL;
	UWF_TRY(uwf_minimize(runner, kase, observer, &small));
	if (kase->snapshot && small->snapshot != kase->snapshot &&
	    kase->snapshot->layout->placement_count) {
		UWF_AUTO(uwf_case_destroyp)
		struct uwf_case *padded = pad(runner, kase->snapshot, small, observer);
		UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
		UWF_TRY(uwf_runner_judge(runner, &padded, 1, UWF_RIGOR_CONFIRM, &result));
		if (result.signature &&
		    strcmp(result.signature, small->finding->result.signature) == 0) {
			uwf_runner_attach_finding(runner, padded, &result);
			uwf_case_destroy(small);
			small = UWF_TAKE(padded);
		} else {
			observer->notice("warning: only the minimized case fails in the same way, "
					 "and a fix may make it incomplete");
		}
	}
	if (observer->interrupted())
		return uwf_error_hint(uwf_error_create("interrupted"),
				      "Run it again for the rest.");
	*promoted_out = UWF_TAKE(small);
	return NULL;
}
