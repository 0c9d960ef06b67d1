#include "replay/in_place/sites.h"

#include "core/arch/arch_x86_64.h"
#include "core/cfi/fde.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "replay/symbolizer.h"
#include "verdict/judge.h"
#include "verdict/signature.h"

#include <stdlib.h>

enum { SITES_MAX = 24 };

/** By the unwind tables, which a stripped module has too. Code with none is its own function. */
static uint64_t function_start(const struct uwf_snapshot *view, uint64_t pc)
{
	struct uwf_cfi cfi;
	return uwf_cfi_find(view, pc, &cfi) ? cfi.function.start : pc;
}

/** After a call through a wild pointer, only the return address tells where that was. */
static void leave_wild_pc(struct uwf_snapshot *handler_state)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(handler_state->layout, uwf_snapshot_pc(handler_state));
	uint64_t caller;
	if ((mapping && mapping->flags & UWF_MAP_EXEC) ||
	    !uwf_view_peek_word(handler_state, uwf_snapshot_sp(handler_state), &caller))
		return;
	handler_state->regs.value[UWF_RIP] = caller - 1;
	handler_state->regs.value[UWF_RSP] += UWF_WORD_SIZE;
}

/** An overflow is the fault of the largest frame. */
static size_t find_largest(const struct uwf_result *walk, uint64_t end_sp)
{
	size_t found = 0;
	uint64_t largest = 0;
	for (size_t i = 0; i < walk->frame_count && walk->frames[i].sp < end_sp; i++) {
		uint64_t next_sp = i + 1 < walk->frame_count ? walk->frames[i + 1].sp : end_sp;
		uint64_t size = next_sp - walk->frames[i].sp;
		if (size > largest && next_sp <= end_sp + UWF_WORD_SIZE) {
			largest = size;
			found = i;
		}
	}
	return found;
}

static void add_sites(struct uwf_result *result, const struct uwf_snapshot *view,
		      const struct uwf_result *walk, size_t first)
{
	for (size_t i = first; i < walk->frame_count && result->site_count < SITES_MAX; i++) {
		uint64_t pc = walk->frames[i].pc, inside = pc - (i != 0);
		const struct uwf_placement *placement =
			uwf_layout_find_placement(view->layout, inside);
		if (placement)
			*UWF_APPEND(result->sites, result->site_count) = (struct uwf_site){
				.module = uwf_alloc_string(placement->path),
				.offset = pc - placement->bias,
				.function_offset = function_start(view, inside) - placement->bias,
			};
	}
}

static struct uwf_error *find_sites(struct uwf_attempt *attempt, const struct uwf_copy *copy,
				    struct uwf_runner **unwinder)
{
	struct uwf_result *result = &attempt->result;
	struct uwf_target_spec spec = uwf_target_spec_default("libdw");
	if (!*unwinder)
		UWF_TRY(uwf_backend_worker.create(&spec, unwinder));
	leave_wild_pc(attempt->handler_state);
	uwf_snapshot_seal(attempt->handler_state);
	UWF_AUTO(uwf_case_destroyp)
	struct uwf_case *handler_state = uwf_case_create(attempt->handler_state);
	UWF_AUTO(uwf_result_deinit) struct uwf_result walk = {0};
	UWF_TRY(uwf_backend_worker.judge(*unwinder, &handler_state, UWF_RIGOR_UNCONFIRMED,
					 &(struct uwf_results){&walk, 1}));
	if (walk.verdict == UWF_VERDICT_HANG) {
		uwf_result_deinit(&walk);
		UWF_TRY(uwf_backend_worker.judge(*unwinder, &handler_state, UWF_RIGOR_CONFIRMED,
						 &(struct uwf_results){&walk, 1}));
	}
	struct uwf_snapshot view = *attempt->handler_state;
	struct uwf_gap gap =
		walk.gap.placement == UWF_NO_PLACEMENT ? (struct uwf_gap){0} : walk.gap;
	view.gap = &gap;
	add_sites(result, &view, &walk,
		  result->verdict == UWF_VERDICT_STACK ? find_largest(&walk, copy->start.frame_addr)
						       : 0);
	if (gap.found) {
		uwf_result_deinit(result);
		*result = uwf_judge_ending(UWF_RUN_UNTESTABLE,
					   "the handler's own unwind tables were not kept");
		result->gap = gap;
	}
	return NULL;
}

struct uwf_error *uwf_attempt_sign(struct uwf_attempt *attempt, const struct uwf_copy *copy,
				   struct uwf_runner **unwinder)
{
	struct uwf_result *result = &attempt->result;
	if (attempt->handler_state)
		UWF_TRY(find_sites(attempt, copy, unwinder));
	if (!uwf_verdict_is_failure(result->verdict))
		return NULL;
	// A program may have several handlers, and nothing else tells their failures apart.
	if (!result->site_count) {
		UWF_AUTO(uwf_freep) char *subject = result->subject;
		result->subject = uwf_alloc_format("%s%s%s", subject ? subject : "",
						   subject ? ":" : "", copy->entry.name);
	}
	struct uwf_symbolizer symbolizer = {.layout = copy->snapshot->layout};
	uwf_symbolizer_name_sites(&symbolizer, result);
	uwf_result_sign(result, UWF_IN_PLACE_TARGET);
	uwf_symbolizer_deinit(&symbolizer);
	return NULL;
}
