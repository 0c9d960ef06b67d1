#include "report/reproducer_data.h"

#include "core/arch/arch_x86_64.h"
#include "core/runtime/pages.h"
#include "core/view.h"
#include "corpus/export/flatten.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LINE_SIZE = 24, ROOMY_STACK_SIZE = 1 << 20, PATIENCE_SECONDS = 10 };

void uwf_reproducer_put_text(const char *text, struct uwf_bytes *out)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (*at < 0x80 && (isalnum(*at) || strchr(" .,:;+-_/=()[]<>@'", *at)))
			uwf_bytes_put_u8(out, *at);
		else
			uwf_bytes_printf(out, "\\%03o", *at);
}

static void put_bytes(const uint8_t *bytes, size_t size, struct uwf_bytes *out)
{
	for (size_t off = 0; off < size; off++) {
		if (off % LINE_SIZE == 0)
			uwf_bytes_printf(out, "%s\n\t \"", off ? "\"" : "");
		uwf_bytes_printf(out, "\\x%02x", bytes[off]);
	}
	uwf_bytes_put_u8(out, '"');
}

/** The member of mcontext_t. Returns false if it has none for @reg. */
static bool put_member(const struct uwf_arch *arch, unsigned reg, struct uwf_bytes *out)
{
	const char *name = arch->reg_names[reg];
	if (arch != &uwf_arch_x86_64) {
		if (name[0] == 'x' && isdigit((unsigned char)name[1]))
			uwf_bytes_printf(out, "regs[%s]", name + 1);
		else if (reg == arch->pc_reg || reg == arch->sp_reg)
			uwf_bytes_printf(out, "%s", uwf_arch_reg_label(arch, reg));
	} else if (reg <= UWF_EFLAGS || reg >= UWF_ERR) {
		uwf_bytes_printf(out, "gregs[REG_");
		for (const char *at = reg == UWF_EFLAGS ? "efl" : name; *at; at++)
			uwf_bytes_put_u8(out, (uint8_t)toupper(*at));
		uwf_bytes_put_u8(out, ']');
	}
	return out->size;
}

static void put_context(const struct uwf_snapshot *view, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "void set_context(ucontext_t *context, siginfo_t *info, uintptr_t "
			      "arguments[3])\n{\n");
	for (unsigned reg = 0; reg < view->arch->reg_count; reg++) {
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes member = {0};
		if (put_member(view->arch, reg, &member))
			uwf_bytes_printf(out, "\tcontext->uc_mcontext.%s = 0x%" PRIx64 ";%s\n",
					 uwf_bytes_text(&member), view->regs.value[reg],
					 uwf_edits_find(view->edits, UWF_EDIT_REG, reg)
						 ? " // changed"
						 : "");
	}
	if (view->has_siginfo) {
		uwf_bytes_printf(out, "\tmemcpy(info,");
		put_bytes(view->siginfo, UWF_SIGINFO_SIZE, out);
		uwf_bytes_printf(out, ", %d);\n", UWF_SIGINFO_SIZE);
	} else {
		uwf_bytes_printf(out, "\t*info = (siginfo_t){.si_code = SI_KERNEL};\n");
	}
	uwf_bytes_printf(out, "\targuments[0] = info->si_signo = %u;\n",
			 view->signal ? view->signal : SIGPROF);
	for (size_t i = 0; i < UWF_ARGUMENT_COUNT; i++) {
		const struct uwf_edit *edit = uwf_edits_find(view->edits, UWF_EDIT_ARGUMENT, i);
		if (edit)
			uwf_bytes_printf(out, "\targuments[%zu] = 0x%" PRIx64 "; // changed\n", i,
					 edit->value);
	}
	uwf_bytes_printf(out, "}\n\n");
}

static void put_modules(const struct uwf_snapshot *view, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "static const struct module modules[] = {\n");
	const struct uwf_placement *placement;
	for (size_t i = 0; (placement = uwf_view_loaded_module(view, i)); i++) {
		const uint64_t fields[] = {placement->range.start,
					   uwf_range_end(placement->range),
					   placement->bias,
					   placement->phdr_addr,
					   placement->phdr_addr ? placement->phdr_count : 0,
					   placement->eh_frame_hdr_addr,
					   placement->eh_frame_addr};
		uwf_bytes_printf(out, "\t{\"");
		uwf_reproducer_put_text(placement->path, out);
		uwf_bytes_put_u8(out, '"');
		for (size_t field = 0; field < UWF_COUNT(fields); field++)
			uwf_bytes_printf(out, ", 0x%" PRIx64, fields[field]);
		uwf_bytes_printf(out, "},\n");
	}
	uwf_bytes_printf(out, "\t{0},\n};\n\n");
}

/** Lists @range, unless it continues @pending, which is what has yet to be listed. */
static void put_area(struct uwf_range *pending, struct uwf_range range, struct uwf_bytes *out)
{
	if (pending->size && range.start >= pending->start &&
	    range.start <= uwf_range_end(*pending)) {
		pending->size = uwf_max(pending->size, uwf_range_end(range) - pending->start);
		return;
	}
	if (pending->size)
		uwf_bytes_printf(out, "\t{0x%" PRIx64 ", 0x%" PRIx64 ", NULL},\n", pending->start,
				 pending->size);
	*pending = range;
}

static void end_areas(struct uwf_range *pending, struct uwf_bytes *out)
{
	put_area(pending, (struct uwf_range){0}, out);
	uwf_bytes_printf(out, "\t{0},\n};\n\n");
}

/** The rest of the process's mappings, outside the sorted @kept ones. A target may probe them. */
static void put_blanks(const struct uwf_snapshot *view, const struct uwf_range *kept,
		       size_t kept_count, bool readable, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "static const struct area %s[] = {\n",
			 readable ? "blanks" : "guards");
	struct uwf_range pending = {0};
	size_t next = 0;
	uint64_t addr = 0;
	UWF_EACH(mapping, view->layout->mappings, view->layout->mapping_count) {
		uint64_t end = uwf_range_end(mapping->range);
		if (!uwf_page_flags(view, mapping->range.start, 0) ||
		    uwf_view_is_mapped(view, mapping->range.start) != readable)
			continue;
		for (addr = uwf_max(addr, mapping->range.start); addr < end;) {
			uint64_t stop = next < kept_count ? uwf_min(kept[next].start, end) : end;
			if (stop > addr)
				put_area(&pending, uwf_range_between(addr, stop), out);
			addr = stop < end ? uwf_max(addr, uwf_range_end(kept[next++])) : end;
		}
	}
	end_areas(&pending, out);
}

/** The pages that hold any of @memory, and modules' data, which a replay gives as filler. */
static void put_mappings(const struct uwf_snapshot *view, const struct uwf_memory *memory,
			 struct uwf_bytes *out)
{
	UWF_AUTO(uwf_freep) struct uwf_range *ranges = NULL;
	size_t count = 0;
	UWF_EACH(region, memory->regions, memory->count)
		*UWF_APPEND(ranges, count) = uwf_range_pages(region->range);
	UWF_EACH(mapping, view->layout->mappings, view->layout->mapping_count)
		if (mapping->placement != UWF_NO_PLACEMENT && !(mapping->flags & UWF_MAP_BACKED) &&
		    uwf_view_is_mapped(view, mapping->range.start))
			*UWF_APPEND(ranges, count) = mapping->range;
	UWF_SORT(ranges, count, uwf_range_compare);
	uwf_bytes_printf(out, "static const struct area mappings[] = {\n");
	struct uwf_range pending = {0};
	UWF_EACH(range, ranges, count)
		put_area(&pending, *range, out);
	end_areas(&pending, out);
	put_blanks(view, ranges, count, true, out);
	put_blanks(view, ranges, count, false, out);
}

static void put_contents(const struct uwf_snapshot *view, const struct uwf_memory *memory,
			 struct uwf_bytes *out)
{
	UWF_EACH(edit, view->edits->items, view->edits->count)
		if (edit->kind == UWF_EDIT_MEM)
			uwf_bytes_printf(
				out, "// Changed: %u bytes at 0x%" PRIx64 " are 0x%" PRIx64 ".\n",
				edit->size, edit->where, edit->value);
	uwf_bytes_printf(out, "static const struct area contents[] = {\n");
	UWF_EACH(region, memory->regions, memory->count) {
		uwf_bytes_printf(out, "\t{0x%" PRIx64 ", 0x%" PRIx64 ",", region->range.start,
				 region->range.size);
		put_bytes(region->bytes, region->range.size, out);
		uwf_bytes_printf(out, "},\n");
	}
	uwf_bytes_printf(out, "\t{0},\n};\n\n");
}

static uint64_t stack_size(const struct uwf_snapshot *view, const struct uwf_finding *finding)
{
	if (finding->result.verdict != UWF_VERDICT_STACK)
		return uwf_max(ROOMY_STACK_SIZE, finding->stack_budget_size);
	// The kernel's frame takes some of a case's room, so the handler gets no more than this.
	const struct uwf_edit *room = uwf_edits_find(view->edits, UWF_EDIT_ROOM, 0);
	uint64_t left = room ? room->value - uwf_min(room->value, view->xstate.size) : UINT64_MAX;
	return uwf_min(left, finding->stack_budget_size);
}

void uwf_reproducer_put_data(const struct uwf_case *kase, struct uwf_bytes *out)
{
	const struct uwf_finding *finding = kase->finding;
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory memory = {0};
	uwf_flatten(&view, &memory);
	put_context(&view, out);
	put_modules(&view, out);
	put_mappings(&view, &memory, out);
	put_contents(&view, &memory, out);
	uwf_bytes_printf(out, "static const uintptr_t true_pcs[] = {");
	for (size_t i = 0;
	     finding->result.verdict == UWF_VERDICT_WRONG &&
	     i < uwf_min(view.true_frame_count, finding->result.wrong_index + UINT64_C(1));
	     i++)
		uwf_bytes_printf(out, "0x%" PRIx64 ", ", view.true_frames[i].pc);
	uwf_bytes_printf(out,
			 "0};\n\nconst struct recording recording = {mappings, blanks, guards, "
			 "contents, modules, true_pcs, %" PRIu64 ", %" PRIu64 "};\n",
			 stack_size(&view, finding),
			 finding->result.verdict == UWF_VERDICT_HANG
				 ? finding->timeout_ms / 1000 + 1
				 : PATIENCE_SECONDS);
}
