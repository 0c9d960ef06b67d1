#include "report/html/stack_words.h"

#include "core/view.h"

#include <stdlib.h>

enum { TOP_COUNT = 3, FRAMES_MAX = 8, SEARCHED_MAX_SIZE = 64 << 10 };

/** Edits of a module's bytes, such as its unwind tables, are in the list of edits alone. */
static void add(struct uwf_stack_words *words, const struct uwf_html_case *shown, uint64_t addr,
		size_t return_index)
{
	if (uwf_view_is_mapped(&shown->recorded, addr) &&
	    !uwf_layout_backing(shown->recorded.layout,
				uwf_layout_find_mapping(shown->recorded.layout, addr)))
		*UWF_APPEND(words->items, words->count) =
			(struct uwf_stack_word){uwf_word_floor(addr), 0, return_index};
}

static void add_captured(struct uwf_stack_words *words, const struct uwf_html_case *shown,
			 uint64_t addr, size_t count)
{
	uint64_t value;
	for (size_t i = 0; i < count; i++, addr += UWF_WORD_SIZE)
		if (uwf_memory_find(&shown->recorded.memory, addr) &&
		    uwf_view_peek_word(&shown->edited, uwf_word_floor(addr), &value))
			add(words, shown, addr, 0);
}

static void add_registers(struct uwf_stack_words *words, const struct uwf_html_case *shown,
			  const struct uwf_snapshot *view)
{
	if (uwf_regs_has(&view->regs, view->arch->sp_reg))
		add_captured(words, shown, uwf_snapshot_sp(view), TOP_COUNT);
	if (uwf_regs_has(&view->regs, view->arch->fp_reg))
		add_captured(words, shown, uwf_snapshot_fp(view), 2);
}

static void add_return_address(struct uwf_stack_words *words, const struct uwf_html_case *shown,
			       size_t index)
{
	const struct uwf_frame *frame = &shown->truth[index];
	struct uwf_range callee = uwf_range_between(frame[-1].sp, frame->sp);
	for (uint64_t back = UWF_WORD_SIZE, value; back <= uwf_min(callee.size, SEARCHED_MAX_SIZE);
	     back += UWF_WORD_SIZE) {
		if (uwf_view_peek_word(&shown->recorded, frame->sp - back, &value) &&
		    value == frame->pc) {
			add(words, shown, frame->sp - back, index);
			return;
		}
	}
}

static bool is_edited(const struct uwf_edits *edits, struct uwf_range range)
{
	return UWF_FIND(item, edits->items, edits->count,
			uwf_range_overlap(uwf_edit_range(item), range).size);
}

static int compare_words(const void *left, const void *right)
{
	const struct uwf_stack_word *first = left, *second = right;
	int order = uwf_order(first->addr, second->addr);
	return order ? order : uwf_order(second->return_index, first->return_index);
}

/** A gap of one word would take as much room as the word. */
static void tidy(struct uwf_stack_words *words)
{
	UWF_AUTO(uwf_stack_words_deinit) struct uwf_stack_words all = *words;
	UWF_SORT(all.items, all.count, compare_words);
	*words = (struct uwf_stack_words){0};
	for (size_t i = 0; i < all.count; i++) {
		struct uwf_stack_word word = all.items[i];
		uint64_t distance = i ? (word.addr - all.items[i - 1].addr) / UWF_WORD_SIZE : 1;
		if (distance == 2)
			UWF_APPEND(words->items, words->count)->addr = word.addr - UWF_WORD_SIZE;
		word.skipped_count = distance > 2 ? distance - 1 : 0;
		if (distance)
			*UWF_APPEND(words->items, words->count) = word;
	}
}

void uwf_stack_words_init(struct uwf_stack_words *words, const struct uwf_html_case *shown)
{
	const struct uwf_edits *edits = &shown->kase->edits;
	*words = (struct uwf_stack_words){0};
	add_registers(words, shown, &shown->recorded);
	add_registers(words, shown, &shown->edited);
	for (size_t i = 1; i < shown->truth_count; i++)
		if (i <= FRAMES_MAX ||
		    is_edited(edits, uwf_range_between(shown->truth[i - 1].sp, shown->truth[i].sp)))
			add_return_address(words, shown, i);
	UWF_EACH(edit, edits->items, edits->count) {
		struct uwf_range range = uwf_edit_range(edit);
		if (!range.size)
			continue;
		add(words, shown, range.start, 0);
		add(words, shown, uwf_range_end(range) - 1, 0);
		add_captured(words, shown, edit->value, 1);
	}
	tidy(words);
}

void uwf_stack_words_deinit(struct uwf_stack_words *words)
{
	free(words->items);
}
