#include "report/describe/text.h"

#include "base/text.h"
#include "core/view.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/symbols.h"

#include <inttypes.h>
#include <stdlib.h>

static char *describe_code(const char *symbol, uint64_t symbol_off, const char *module,
			   uint64_t offset)
{
	if (!*symbol)
		return uwf_alloc_format("%s+0x%" PRIx64, module, offset);
	UWF_AUTO(uwf_freep) char *name = uwf_symbol_readable(symbol);
	return uwf_alloc_format("%s+0x%" PRIx64 " (%s+0x%" PRIx64 ")", name, symbol_off, module,
				offset);
}

static char *describe_location(const struct uwf_snapshot *snapshot, struct uwf_location at,
			       uint64_t addr)
{
	if (at.placement)
		return describe_code(at.symbol ? at.symbol->name : "",
				     at.symbol ? at.offset - at.symbol->range.start : 0,
				     uwf_path_name(at.placement->path), at.offset);
	if (at.symbol)
		return uwf_alloc_format("%s+0x%" PRIx64 " (JIT code)", at.symbol->name,
					addr - at.symbol->range.start);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, addr);
	if (!uwf_view_is_mapped(snapshot, addr))
		return uwf_alloc_string(mapping ? "in memory that cannot be read" : "unmapped");
	if (!mapping)
		return uwf_alloc_string(snapshot->layout->partial ? "in unknown memory"
								  : "below the stack");
	if (*mapping->name)
		return uwf_alloc_format("in %s", uwf_path_name(mapping->name));
	return uwf_alloc_string(mapping->flags & UWF_MAP_EXEC ? "in anonymous code"
							      : "in anonymous memory");
}

char *uwf_describe_addr(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	return describe_location(snapshot, uwf_locate_code(snapshot, addr), addr);
}

char *uwf_describe_frame(const struct uwf_snapshot *snapshot, const struct uwf_frame *frames,
			 size_t index)
{
	return describe_location(snapshot, uwf_locate_code_frame(snapshot, frames, index),
				 frames[index].pc);
}

char *uwf_describe_site(const struct uwf_site *site)
{
	return describe_code(site->symbol, site->offset - site->function_offset, site->module,
			     site->offset);
}

void uwf_describe_target_stack(const struct uwf_result *result, struct uwf_strings *lines)
{
	for (size_t i = 0; i < result->site_count; i++) {
		UWF_AUTO(uwf_freep) char *where = uwf_describe_site(&result->sites[i]);
		UWF_STRINGS_PRINTF(lines, "%s %s", i ? "from" : "in  ", where);
	}
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings report = {0};
	uwf_strings_add_lines(&report, result->report);
	for (size_t i = 0; i < report.count; i++)
		UWF_STRINGS_PRINTF(lines, "| %s", report.items[i]);
}

static char *describe_gap(const struct uwf_snapshot *snapshot, const struct uwf_gap *gap)
{
	if (gap->placement < snapshot->layout->placement_count)
		return uwf_alloc_format(
			"it read byte 0x%" PRIx64 " of %s, which the case lacks", gap->file_off,
			uwf_path_name(snapshot->layout->placements[gap->placement].path));
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, gap->addr);
	return uwf_alloc_format("it read 0x%" PRIx64 " (%s), which was not captured", gap->addr,
				where);
}

char *uwf_describe_outcome(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	const struct uwf_fault *fault = &result->fault;
	if (result->gap.found)
		return describe_gap(snapshot, &result->gap);
	if (result->detail || !fault->signal)
		return uwf_alloc_string(result->detail ? result->detail : "");
	struct uwf_signal_name signal = uwf_signal_format(fault->signal);
	if (fault->has_addr) {
		UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, fault->addr);
		return uwf_alloc_format("%s at address 0x%" PRIx64 " (%s)", signal.text,
					fault->addr, where);
	}
	bool is_wild =
		fault->code == SI_KERNEL && (fault->signal == SIGSEGV || fault->signal == SIGBUS);
	return uwf_alloc_format("%s%s", signal.text, is_wild ? " at a non-canonical address" : "");
}

char *uwf_describe_verdict_counts(const uint64_t counts[UWF_VERDICT_COUNT])
{
	struct uwf_bytes text = {0};
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		if (counts[verdict])
			uwf_bytes_printf(&text, "%s%" PRIu64 " %s", text.size ? ", " : "",
					 counts[verdict], uwf_verdict_name(verdict));
	return uwf_bytes_text(&text);
}
