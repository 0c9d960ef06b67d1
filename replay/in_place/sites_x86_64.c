#include "replay/in_place/sites.h"

#include "core/arch_x86_64.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "corpus/symbols.h"
#include "replay/signature.h"

#include <stdlib.h>

// The header that every linker writes: version 1, and a table of 4-byte offsets from itself.
#define USUAL_HEADER UINT32_C(0x3b031b01)
enum { HEADER_SIZE = 12, ENTRY_SIZE = 8, ENTRIES_MAX = 1 << 22, SITES_MAX = 24 };

static uint64_t read_offset(const struct uwf_snapshot *view, uint64_t addr)
{
	int32_t value = 0;
	uwf_snapshot_read(view, addr, &value, sizeof(value));
	return (uint64_t)(int64_t)value;
}

/** By the unwind tables, which a stripped module has too. Code with none is its own function. */
static uint64_t function_start(const struct uwf_snapshot *view,
			       const struct uwf_placement *placement, uint64_t pc)
{
	uint64_t header = placement->eh_frame_hdr_addr;
	if (!header || read_offset(view, header) != USUAL_HEADER)
		return pc;
	uint64_t low = 0, high = uwf_min(read_offset(view, header + 8), ENTRIES_MAX);
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (header + read_offset(view, header + HEADER_SIZE + middle * ENTRY_SIZE) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return pc;
	uint64_t row = header + HEADER_SIZE + (low - 1) * ENTRY_SIZE;
	uint64_t start = header + read_offset(view, row), fde = header + read_offset(view, row + 4);
	return pc - start < read_offset(view, fde + 12) ? start : pc;
}

/** After a call through a wild pointer, only the return address tells where that was. */
static void leave_wild_pc(struct uwf_snapshot *scene)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(scene->layout, uwf_snapshot_pc(scene));
	uint64_t caller;
	if ((mapping && mapping->flags & UWF_MAP_EXEC) ||
	    !uwf_view_peek_word(scene, uwf_snapshot_sp(scene), &caller))
		return;
	scene->regs.value[UWF_RIP] = caller - 1;
	scene->regs.value[UWF_RSP] += UWF_WORD_SIZE;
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
				.function_offset =
					function_start(view, placement, inside) - placement->bias,
			};
	}
}

static struct uwf_error *find_sites(struct uwf_attempt *attempt, const struct uwf_copy *copy,
				    struct uwf_runner **unwinder)
{
	struct uwf_result *result = &attempt->result;
	struct uwf_target_spec spec = uwf_target_spec_default("libdw");
	if (!*unwinder)
		UWF_TRY(uwf_runner_create(&spec, unwinder));
	leave_wild_pc(attempt->scene);
	uwf_snapshot_seal(attempt->scene);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *scene = uwf_case_create(attempt->scene);
	UWF_AUTO(uwf_result_deinit) struct uwf_result walk = {0};
	UWF_TRY(uwf_runner_judge(*unwinder, &scene, 1, UWF_RIGOR_TRIAL, &walk));
	if (walk.verdict == UWF_VERDICT_HANG) {
		uwf_result_deinit(&walk);
		UWF_TRY(uwf_runner_judge(*unwinder, &scene, 1, UWF_RIGOR_CONFIRM, &walk));
	}
	struct uwf_snapshot view = *attempt->scene;
	struct uwf_gap gap =
		walk.gap.placement == UWF_NO_PLACEMENT ? (struct uwf_gap){0} : walk.gap;
	view.gap = &gap;
	add_sites(result, &view, &walk,
		  result->verdict == UWF_VERDICT_STACK
			  ? find_largest(&walk, copy->arrival.frame_addr)
			  : 0);
	if (gap.found) {
		uwf_result_deinit(result);
		*result = (struct uwf_result){
			.verdict = UWF_VERDICT_INCOMPLETE,
			.gap = gap,
			.detail =
				uwf_alloc_string("the handler's own unwind tables were not kept")};
	}
	return NULL;
}

struct uwf_error *uwf_attempt_sign(struct uwf_attempt *attempt, const struct uwf_copy *copy,
				   struct uwf_runner **unwinder)
{
	struct uwf_result *result = &attempt->result;
	if (attempt->scene)
		UWF_TRY(find_sites(attempt, copy, unwinder));
	if (!uwf_verdict_is_failure(result->verdict))
		return NULL;
	// A program may have several handlers, and nothing else tells their failures apart.
	if (!result->site_count) {
		UWF_AUTO(uwf_freep) char *subject = result->subject;
		result->subject = uwf_alloc_format("%s%s%s", subject ? subject : "",
						   subject ? ":" : "", copy->entry.name);
	}
	struct uwf_signer signer = {.target_name = UWF_IN_PLACE_TARGET,
				    .layout = copy->snapshot->layout};
	uwf_signer_sign(&signer, result);
	uwf_signer_deinit(&signer);
	return NULL;
}
