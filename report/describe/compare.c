#include "report/describe/compare.h"

#include "base/text.h"
#include "core/arch/xstate.h"
#include "core/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/** Two facts with the same rank and place are about the same thing. */
struct fact {
	uint64_t rank;
	char *place, *value;
	size_t sequence;
};

struct facts {
	struct fact *items;
	size_t count;
};

static void facts_deinit(struct facts *facts)
{
	UWF_EACH(fact, facts->items, facts->count) {
		free(fact->place);
		free(fact->value);
	}
	free(facts->items);
}

/** Takes @value. */
static void note(struct facts *facts, uint64_t rank, const char *place, char *value)
{
	struct fact fact = {rank, uwf_alloc_string(place), value, facts->count};
	*UWF_APPEND(facts->items, facts->count) = fact;
}

static char *hex(uint64_t value)
{
	return uwf_alloc_format("0x%" PRIx64, value);
}

static char *span(struct uwf_range range)
{
	if (!range.size)
		return uwf_alloc_string("none");
	return uwf_alloc_format("0x%" PRIx64 "-0x%" PRIx64, range.start, uwf_range_end(range));
}

static void list_thread(const struct uwf_snapshot *view, struct facts *facts)
{
	note(facts, 0, "arch", uwf_alloc_string(view->arch->name));
	note(facts, 1, "signal",
	     uwf_alloc_string(view->signal ? uwf_signal_format(view->signal).text : "none"));
	note(facts, 2, "signal stack",
	     view->knows_signal_stack ? span(view->signal_stack) : uwf_alloc_string("unknown"));
	note(facts, 3, "siginfo", uwf_alloc_string(view->has_siginfo ? "known" : "unknown"));
	note(facts, 4, "extended state", uwf_alloc_string(view->xstate.size ? "known" : "unknown"));
	note(facts, 5, "mappings",
	     uwf_alloc_string(view->layout->partial ? "partly known" : "known"));
	note(facts, 6, "stack growth", span(view->layout->stack_growth));
}

static void list_regs(const struct uwf_snapshot *view, struct facts *facts)
{
	const struct uwf_arch *arch = view->arch;
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		uint64_t rank = reg == arch->pc_reg   ? 0
				: reg == arch->sp_reg ? 1
				: reg == arch->fp_reg ? 2
						      : 3 + reg;
		if (uwf_regs_has(&view->regs, reg))
			note(facts, rank, uwf_arch_reg_label(arch, reg),
			     hex(view->regs.value[reg]));
	}
}

static void list_siginfo(const struct uwf_snapshot *view, struct facts *facts)
{
	static const char *const names[] = {"si_signo", "si_errno", "si_code"};
	for (size_t i = 0; i < UWF_COUNT(names); i++)
		note(facts, i, names[i],
		     uwf_alloc_format("%d", (int32_t)uwf_le_load(view->siginfo + 4 * i, 4)));
	for (size_t off = 16; off < UWF_SIGINFO_SIZE; off += UWF_WORD_SIZE) {
		UWF_FORMAT(place, "siginfo+%zu", off);
		note(facts, off, place, hex(uwf_le_load(view->siginfo + off, UWF_WORD_SIZE)));
	}
}

static void list_true_stack(const struct uwf_snapshot *view, struct facts *facts)
{
	for (size_t i = 0; i < view->true_frame_count; i++) {
		const struct uwf_true_frame *frame = &view->true_frames[i];
		UWF_FORMAT(place, "#%zu", i);
		note(facts, i, place,
		     uwf_alloc_format("pc 0x%" PRIx64 ", sp 0x%" PRIx64, frame->pc, frame->sp));
	}
}

static void list_mappings(const struct uwf_snapshot *view, struct facts *facts)
{
	UWF_EACH(mapping, view->layout->mappings, view->layout->mapping_count) {
		UWF_AUTO(uwf_freep) char *place = span(mapping->range);
		note(facts, mapping->range.start, place,
		     uwf_alloc_format("%s 0x%" PRIx64 "%s%s", UWF_ACCESS_TEXT(mapping->flags),
				      mapping->file_off, *mapping->name ? " " : "", mapping->name));
	}
	UWF_EACH(edit, view->edits->items, view->edits->count) {
		struct uwf_range hole = uwf_edit_unmapped(edit);
		if (!hole.size)
			continue;
		UWF_AUTO(uwf_freep) char *place = span(hole);
		note(facts, hole.start, place, uwf_alloc_string("unmapped by an edit"));
	}
}

static void list_modules(const struct uwf_snapshot *view, struct facts *facts)
{
	UWF_EACH(placement, view->layout->placements, view->layout->placement_count) {
		if (!uwf_view_is_loaded(view, placement))
			continue;
		note(facts, 0, placement->path,
		     uwf_alloc_format(
			     "at 0x%" PRIx64 ", build-id %s, content %.*s, %" PRIu64 " pages",
			     placement->range.start,
			     *placement->build_id ? placement->build_id : "none",
			     UWF_ID_SHORT_LENGTH, uwf_id_format(&placement->module_id).text,
			     uwf_module_kept_size(placement->module) / UWF_PAGE_SIZE));
	}
}

static int order_places(const struct fact *left, const struct fact *right)
{
	int order = uwf_order(left->rank, right->rank);
	return order ? order : strcmp(left->place, right->place);
}

static int order_facts(const void *left, const void *right)
{
	const struct fact *first = left, *second = right;
	int order = order_places(first, second);
	return order ? order : uwf_order(first->sequence, second->sequence);
}

static void compare_facts(const struct uwf_comparison *comparison, const char *kind,
			  void (*list)(const struct uwf_snapshot *, struct facts *))
{
	UWF_AUTO(facts_deinit) struct facts left = {0};
	UWF_AUTO(facts_deinit) struct facts right = {0};
	list(comparison->left, &left);
	list(comparison->right, &right);
	UWF_SORT(left.items, left.count, order_facts);
	UWF_SORT(right.items, right.count, order_facts);
	for (size_t i = 0, j = 0; i < left.count || j < right.count;) {
		int order = j == right.count  ? -1
			    : i == left.count ? 1
					      : order_places(&left.items[i], &right.items[j]);
		struct uwf_difference difference = {.kind = kind,
						    .place = order <= 0 ? left.items[i].place
									: right.items[j].place};
		if (order <= 0)
			difference.left = left.items[i++].value;
		if (order >= 0)
			difference.right = right.items[j++].value;
		if (order || strcmp(difference.left, difference.right) != 0)
			comparison->visit(comparison->context, &difference);
	}
}

static char *wide_hex(const uint8_t *bytes, size_t size)
{
	struct uwf_bytes text = {0};
	uwf_bytes_printf(&text, size ? "0x" : "not decoded");
	while (size--)
		uwf_bytes_printf(&text, "%02x", bytes[size]);
	return uwf_bytes_text(&text);
}

static void pass_on_lane(void *context, const struct uwf_xstate_change *change)
{
	const struct uwf_comparison *comparison = context;
	UWF_AUTO(uwf_freep) char *left = wide_hex(change->before, change->size);
	UWF_AUTO(uwf_freep) char *right = wide_hex(change->after, change->size);
	comparison->visit(comparison->context,
			  &(struct uwf_difference){"vector", change->place, left, right});
}

static struct uwf_reader edited_xstate(const struct uwf_snapshot *view, struct uwf_bytes *room)
{
	const struct uwf_bytes *area = uwf_view_edit_xstate(view, room) ? room : &view->xstate;
	return uwf_reader_over(area->data, area->size);
}

static void compare_vectors(const struct uwf_comparison *comparison)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes left = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes right = {0};
	uwf_xstate_each_change(comparison->left->arch, edited_xstate(comparison->left, &left),
			       edited_xstate(comparison->right, &right), pass_on_lane,
			       (void *)comparison);
}

void uwf_compare_state(const struct uwf_comparison *comparison)
{
	const struct uwf_snapshot *left = comparison->left, *right = comparison->right;
	compare_facts(comparison, "thread", list_thread);
	compare_facts(comparison, "register", list_regs);
	if (left->arch == right->arch)
		compare_vectors(comparison);
	if (left->has_siginfo && right->has_siginfo)
		compare_facts(comparison, "siginfo", list_siginfo);
	compare_facts(comparison, "true-frame", list_true_stack);
	compare_facts(comparison, "mapping", list_mappings);
	compare_facts(comparison, "module", list_modules);
}
