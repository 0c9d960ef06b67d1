#include "core/view.h"
#include "report/describe/text.h"
#include "report/html/stack_words.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>

// The arrows are drawn beside the table, so page.css gives its rows this height.
enum { ROW_HEIGHT = 24, ARROWS_WIDTH = 56, BEND_MIN = 20, BEND_MAX = 68 };

static bool touches(const struct uwf_edit *edit, uint64_t addr)
{
	return uwf_range_overlap(uwf_edit_range(edit), (struct uwf_range){addr, UWF_WORD_SIZE})
		.size;
}

static bool is_edited(const struct uwf_edits *edits, uint64_t addr)
{
	return UWF_FIND(item, edits->items, edits->count, touches(item, addr));
}

/** The middle of the row that holds @addr, or 0 if there is none. */
static size_t row_middle(const struct uwf_stack_words *words, uint64_t addr)
{
	for (size_t i = 0, row = 0; i < words->count; i++, row++) {
		row += words->items[i].skipped_count != 0;
		if (words->items[i].addr == uwf_word_floor(addr))
			return row * ROW_HEIGHT + ROW_HEIGHT / 2;
	}
	return 0;
}

static void put_arrow(struct uwf_bytes *out, size_t from, size_t to, bool edited)
{
	size_t length = from < to ? to - from : from - to;
	int bend = ARROWS_WIDTH - (int)uwf_min(BEND_MIN + length / 6, BEND_MAX);
	// It leaves below the middle and arrives above, so that a word can point to itself.
	uwf_markup(out,
		   "<g class=\"%s\"><path d=\"M%d %zuC%d %zu %d %zu %d %zu\"/><path class=\"tip\" "
		   "d=\"M%d %zul-7 -3.5v7z\"/></g>",
		   edited ? "edited" : "", ARROWS_WIDTH, from + 4, bend, from + 4, bend, to - 4,
		   ARROWS_WIDTH - 6, to - 4, ARROWS_WIDTH, to - 4);
}

static void put_arrows(struct uwf_bytes *out, const struct uwf_html_case *shown,
		       const struct uwf_stack_words *words)
{
	uwf_markup(out, "<svg width=\"%d\" height=\"%zu\" aria-hidden=\"true\">", ARROWS_WIDTH,
		   row_middle(words, words->items[words->count - 1].addr) + ROW_HEIGHT / 2);
	UWF_EACH(word, words->items, words->count) {
		uint64_t addr = word->addr, value;
		if (uwf_view_peek_word(&shown->edited, addr, &value) && row_middle(words, value))
			put_arrow(out, row_middle(words, addr), row_middle(words, value),
				  is_edited(&shown->kase->edits, addr));
	}
	uwf_markup(out, "</svg>\n");
}

/** The true frame whose part of the stack holds @addr, or SIZE_MAX. */
static size_t frame_at(const struct uwf_html_case *shown, uint64_t addr)
{
	for (size_t i = 0; i + 1 < shown->truth_count; i++)
		if (shown->truth[i].sp && addr >= shown->truth[i].sp &&
		    addr < shown->truth[i + 1].sp)
			return i;
	return SIZE_MAX;
}

/** Starts a row with its band of colour. *@last_frame is that of the row before. */
static void begin_row(struct uwf_bytes *out, const char *kind, size_t frame, size_t *last_frame)
{
	uwf_markup(out, "<tr class=\"%s\">", kind);
	if (frame == SIZE_MAX)
		uwf_markup(out, "<th></th>");
	else if (frame == *last_frame)
		uwf_markup(out, "<th class=\"band c%zu\"></th>", frame % UWF_HTML_COLOUR_COUNT);
	else
		uwf_markup(out, "<th class=\"band c%zu\">#%zu</th>", frame % UWF_HTML_COLOUR_COUNT,
			   frame);
	*last_frame = frame;
}

static void put_address(struct uwf_bytes *out, const struct uwf_html_case *shown, uint64_t addr)
{
	const struct uwf_arch *arch = shown->edited.arch;
	uwf_markup(out, "<td class=\"soft\"><span class=\"high\">0x%" PRIx64 "</span>%04" PRIx64,
		   addr >> 16, addr & UINT16_MAX);
	const unsigned regs[] = {arch->sp_reg, arch->fp_reg};
	for (size_t i = 0; i < UWF_COUNT(regs); i++)
		if (uwf_regs_has(&shown->edited.regs, regs[i]) &&
		    uwf_word_floor(shown->edited.regs.value[regs[i]]) == addr)
			uwf_markup(out, " <b class=\"pointer\">%s</b>",
				   uwf_arch_reg_label(arch, regs[i]));
	uwf_markup(out, "</td>");
}

static void put_value(struct uwf_bytes *out, const struct uwf_html_case *shown, uint64_t addr)
{
	const struct uwf_edits *edits = &shown->kase->edits;
	uint64_t value;
	uwf_markup(out, "<td class=\"word\">");
	if (!uwf_view_peek_word(&shown->edited, addr, &value))
		uwf_markup(out, "<i>%s</i>",
			   uwf_view_is_mapped(&shown->edited, addr) ? "not captured" : "unmapped");
	else if (is_edited(edits, addr))
		uwf_markup(out, "<ins>%016" PRIx64 "</ins>", value);
	else
		uwf_markup(out, "%016" PRIx64, value);
	uwf_markup(out, "</td><td>");
	for (size_t i = 0; i < edits->count; i++)
		if (touches(&edits->items[i], addr))
			uwf_markup(out, "<b class=\"mark\">%zu</b> ", i + 1);
}

static void put_meaning(struct uwf_bytes *out, const struct uwf_html_case *shown,
			const struct uwf_stack_word *word)
{
	uint64_t value;
	if (word->return_index)
		uwf_markup(out, "<span class=\"soft\">return address</span> ");
	if (uwf_view_peek_word(&shown->edited, word->addr, &value) &&
	    (uwf_layout_find_mapping(shown->edited.layout, value) ||
	     is_edited(&shown->kase->edits, word->addr))) {
		UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(&shown->edited, value);
		uwf_markup(out, "%s", where);
	}
	if (is_edited(&shown->kase->edits, word->addr) &&
	    uwf_view_peek_word(&shown->recorded, word->addr, &value))
		uwf_markup(out, " <del>was 0x%" PRIx64 "</del>", value);
	uwf_markup(out, "</td></tr>\n");
}

static void put_gap(struct uwf_bytes *out, const struct uwf_html_case *shown,
		    const struct uwf_stack_word *word, size_t *last_frame)
{
	size_t frame = frame_at(shown, word->addr - UWF_WORD_SIZE);
	begin_row(out, "gap",
		  frame == frame_at(shown, word[-1].addr + UWF_WORD_SIZE) ? frame : SIZE_MAX,
		  last_frame);
	uwf_markup(out, "<td></td><td class=\"word\">%s words</td><td></td></tr>\n",
		   uwf_words_count(word->skipped_count).text);
}

void uwf_html_put_stack(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	UWF_AUTO(uwf_stack_words_deinit) struct uwf_stack_words words;
	uwf_stack_words_init(&words, shown);
	if (!words.count)
		return;
	uwf_markup(out,
		   "<section class=\"stack whole\"><h4>Stack <small>Bands are the frames before "
		   "the edits, and arrows are pointers.</small></h4><div class=\"scroll\">");
	put_arrows(out, shown, &words);
	uwf_markup(out, "<table class=\"mono\">\n");
	size_t last_frame = SIZE_MAX;
	UWF_EACH(word, words.items, words.count) {
		if (word->skipped_count)
			put_gap(out, shown, word, &last_frame);
		begin_row(out, is_edited(&shown->kase->edits, word->addr) ? "edited" : "",
			  frame_at(shown, word->addr), &last_frame);
		put_address(out, shown, word->addr);
		put_value(out, shown, word->addr);
		put_meaning(out, shown, word);
	}
	uwf_markup(out, "</table></div></section>\n");
}
