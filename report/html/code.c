#include "corpus/elf/excerpt.h"
#include "corpus/elf/symbols.h"
#include "report/describe/disassembly.h"
#include "report/describe/text.h"
#include "report/html/page.h"
#include "report/plain.h"

#include <inttypes.h>
#include <string.h>

/** With @is_return, @addr is a return address, and the call before it is marked. */
static void put_listing(struct uwf_bytes *out, const struct uwf_excerpt *excerpt, uint64_t addr,
			bool is_return)
{
	struct uwf_listing listing;
	uwf_listing_init(&listing, excerpt, addr);
	size_t marked = listing.before_count - (is_return && listing.before_count);
	uwf_markup(out, "<div class=\"scroll listing\"><table class=\"mono\">\n");
	for (size_t i = 0; i < listing.count; i++) {
		const struct uwf_listing_line *line = &listing.lines[i];
		uwf_markup(out,
			   "<tr class=\"%s\" title=\"%s\"><th>%" PRIx64
			   "</th><td><b>%s</b></td><td>%s"
			   "</td></tr>\n",
			   i == marked ? "here" : "", line->hex, line->addr, line->mnemonic,
			   line->operands);
	}
	uwf_markup(out, "</table></div>\n");
}

/** For a finding that kept no code: the recorded program may have had the same library. */
static struct uwf_excerpt *excerpt_from_case(const struct uwf_html_case *shown,
					     const struct uwf_site *site)
{
	const struct uwf_layout *layout = shown->recorded.layout;
	for (size_t i = 0; *shown->build_id && i < layout->placement_count; i++) {
		const struct uwf_placement *placement = &layout->placements[i];
		const char *name = strrchr(placement->path, '/');
		if (placement->module && strcmp(placement->build_id, shown->build_id) == 0 &&
		    name && strcmp(name + 1, site->module) == 0)
			return uwf_module_excerpt(placement->module, site->offset,
						  site->function_offset);
	}
	return NULL;
}

static void put_site(struct uwf_bytes *out, const struct uwf_html_case *shown, size_t index)
{
	const struct uwf_site *site = &shown->result->sites[index];
	UWF_AUTO(uwf_freep) char *where = uwf_describe_site(site);
	uwf_markup(out, "<p class=\"mono site\"><span class=\"soft\">%s</span> %s</p>\n",
		   index ? "from" : "in", where);
	UWF_AUTO(uwf_freep)
	struct uwf_excerpt *spare = index || site->code ? NULL : excerpt_from_case(shown, site);
	if (site->code || spare)
		put_listing(out, site->code ? site->code : spare, site->offset,
			    index || shown->result->verdict == UWF_VERDICT_UNSAFE);
}

void uwf_html_put_target_code(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	if (!shown->result->site_count)
		return;
	uwf_markup(out, "<section class=\"fault\"><h4>Where the target %s</h4>\n",
		   shown->result->verdict == UWF_VERDICT_CRASH ? "failed" : "was stopped");
	for (size_t i = 0; i < shown->result->site_count; i++)
		put_site(out, shown, i);
	uwf_markup(out, "</section>\n");
}

static bool can_read(const struct uwf_snapshot *view, uint64_t addr)
{
	uint8_t byte;
	return uwf_snapshot_read(view, addr, &byte, 1) == UWF_MEM_PRESENT;
}

/** As the target saw it, edits and JIT code too. Its size is 0 where there is no code. */
static struct uwf_excerpt excerpt_from_view(const struct uwf_snapshot *view, uint64_t pc,
					    struct uwf_location at)
{
	struct uwf_excerpt excerpt = {.machine = view->arch->machine};
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, pc);
	if ((mapping && !(mapping->flags & UWF_MAP_EXEC)) || !can_read(view, pc))
		return excerpt;
	uint64_t inset = at.symbol ? at.offset - at.symbol->range.start : UINT64_MAX;
	while (excerpt.lead_size < uwf_min(inset, UWF_EXCERPT_LEAD_SIZE) &&
	       can_read(view, pc - excerpt.lead_size - 1))
		excerpt.lead_size++;
	excerpt.aligned = excerpt.lead_size == inset;
	while (excerpt.size < UWF_EXCERPT_MAX_SIZE &&
	       uwf_snapshot_read(view, pc - excerpt.lead_size + excerpt.size,
				 &excerpt.bytes[excerpt.size], 1) == UWF_MEM_PRESENT)
		excerpt.size++;
	return excerpt;
}

void uwf_html_put_program_code(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	const struct uwf_snapshot *view = &shown->edited;
	if (!uwf_regs_has(&view->regs, view->arch->pc_reg))
		return;
	const struct uwf_result *result = shown->result;
	size_t index = 0;
	if (result->verdict == UWF_VERDICT_WRONG && result->wrong_index &&
	    result->wrong_index <= view->true_frame_count)
		index = result->wrong_index - 1;
	const struct uwf_frame *frames =
		index ? shown->truth : &(struct uwf_frame){.pc = uwf_snapshot_pc(view)};
	struct uwf_location at = uwf_locate_code_frame(view, frames, index);
	struct uwf_excerpt excerpt = excerpt_from_view(view, frames[index].pc, at);
	UWF_AUTO(uwf_freep) char *where = uwf_describe_frame(view, frames, index);
	uwf_markup(out,
		   "<section class=\"program\"><h4>%s</h4><p class=\"mono site\"><span "
		   "class=\"soft\">0x%" PRIx64 "</span> %s</p>\n",
		   index ? "The last frame that it got right" : "Where the program was interrupted",
		   frames[index].pc, where);
	if (excerpt.size)
		put_listing(out, &excerpt, at.placement ? at.offset : frames[index].pc,
			    index && !view->true_frames[index].interrupted);
	else
		uwf_markup(out, "<p class=\"soft\">The case has no code there.</p>");
	uwf_markup(out, "</section>\n");
}
