// The back end with no target: it judges a program's unwind tables by the true stack.
#include "replay/backend.h"

#include "base/text.h"
#include "core/view.h"
#include "corpus/elf/symbols.h"
#include "replay/tables/uncovered.h"
#include "verdict/judge.h"
#include "verdict/signature.h"
#include "verdict/tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct tables_runner {
	struct uwf_runner base;
	struct uwf_disassembler *disassembler;
};

static bool claims(const char *name)
{
	return strcmp(name, UWF_TABLES_TARGET) == 0;
}

static struct uwf_error *create(const struct uwf_target_spec *spec, struct uwf_runner **runner_out)
{
	if (spec->library)
		return uwf_error_hint(uwf_error_create("the target 'tables' uses no library"),
				      "Leave out --library.");
	struct tables_runner runner = {{&uwf_backend_tables, *spec, .target.bundled = true}, NULL};
	UWF_TRY(uwf_disassembler_create(&runner.disassembler));
	runner.base.target.name = uwf_alloc_string(spec->name);
	runner.base.target.flags = UWF_TARGET_NEEDS_CFI;
	runner.base.target.library_path = uwf_alloc_string("");
	runner.base.target.build_id = uwf_alloc_string("");
	*runner_out = uwf_alloc_copy(&runner, sizeof(runner));
	return NULL;
}

static void destroy(struct uwf_runner *runner)
{
	uwf_disassembler_destroy(((struct tables_runner *)runner)->disassembler);
	uwf_target_info_deinit(&runner->target);
	free(runner);
}

/** JIT code is not expected to have tables, and neither are the start-up stubs. */
static bool is_excused(struct uwf_disassembler *disassembler, const struct uwf_snapshot *view,
		       uint64_t addr)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(view->layout, addr);
	if (!placement)
		return true;
	struct uwf_startup_stubs stubs = uwf_startup_stubs_find(placement->module);
	return uwf_uncovered_is_stub(view, &stubs, disassembler, addr);
}

static void accuse(struct uwf_observation *seen, const struct uwf_table_frame *frame,
		   bool is_missing)
{
	const struct uwf_layout *layout = seen->view->layout;
	uint64_t addr = uwf_table_frame_addr(frame);
	uint64_t start =
		(is_missing ? uwf_uncovered_extent(seen->view, addr) : frame->function).start;
	const struct uwf_placement *placement = uwf_layout_find_placement(layout, addr);
	const struct uwf_symbol *symbol = uwf_locate_function(layout, start, start);
	UWF_FORMAT(offset, "0x%" PRIx64, start - placement->bias);
	snprintf(seen->text.subject, sizeof(seen->text.subject), "%s:%s:%s",
		 is_missing ? "no-cfi" : "cfi", uwf_path_name(placement->path),
		 symbol ? symbol->name : offset);
	seen->subject = seen->text.subject;
	seen->detail = is_missing ? "this code has no unwind tables"
				  : "the unwind tables do not give the true caller";
	seen->misdecoded = true;
}

static void judge_one(struct uwf_disassembler *disassembler, const struct uwf_case *kase,
		      struct uwf_result *result)
{
	struct uwf_snapshot view;
	struct uwf_observation seen = {.view = &view};
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	view.gap = &seen.gap;
	UWF_AUTO(uwf_table_walk_deinit) struct uwf_table_walk walk;
	uwf_table_walk_init(&walk, &view, UWF_LOOKUP_EXACT);
	struct uwf_table_fault fault = uwf_table_fault_find(&walk, &view);
	const struct uwf_table_frame *frame = &walk.frames[fault.index];
	bool is_missing = fault.kind == UWF_TABLES_MISSING;
	// What lies beyond a fault has no bearing on it.
	if (fault.kind)
		seen.gap.found = false;
	if (fault.kind &&
	    !(is_missing && is_excused(disassembler, &view, uwf_table_frame_addr(frame)))) {
		accuse(&seen, frame, is_missing);
	} else if (walk.ending == UWF_TABLES_ARE_UNKNOWN) {
		seen.ending = UWF_RUN_UNTESTABLE;
		seen.detail = "the tables need bytes or registers that were not captured";
	}
	uwf_judge_copy(&seen, result);
	result->wrong_index = seen.misdecoded ? (uint32_t)fault.index + 1 : 0;
	UWF_EACH(step, walk.frames, walk.count)
		*UWF_APPEND(result->frames, result->frame_count) =
			(struct uwf_frame){step->pc, step->sp};
	uwf_result_sign(result, UWF_TABLES_TARGET);
}

static struct uwf_error *judge(struct uwf_runner *runner, struct uwf_case *const *cases,
			       enum uwf_rigor rigor, struct uwf_results *results)
{
	(void)rigor;
	for (size_t i = 0; i < results->count; i++)
		judge_one(((struct tables_runner *)runner)->disassembler, cases[i],
			  &results->items[i]);
	return NULL;
}

static struct uwf_error *refuse(void)
{
	return uwf_error_hint(uwf_error_create("the target 'tables' has no code to fuzz or debug"),
			      "Name an unwinder with -t, such as libgcc.");
}

static struct uwf_error *start_fuzzer(struct uwf_runner *runner, struct uwf_supervisor *fuzzer,
				      const struct uwf_strings *flags)
{
	(void)runner, (void)fuzzer, (void)flags;
	return refuse();
}

static struct uwf_error *debug(struct uwf_runner *runner, struct uwf_case *kase,
			       const struct uwf_result *result)
{
	(void)runner, (void)kase, (void)result;
	return refuse();
}

const struct uwf_backend uwf_backend_tables = {
	.claims = claims,
	.create = create,
	.destroy = destroy,
	.judge = judge,
	.start_fuzzer = start_fuzzer,
	.debug = debug,
};
