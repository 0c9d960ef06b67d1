#include "report/describe/compare.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { WHOLE_WORD = 0xff };

struct word {
	/** Bit N stands for byte N. */
	unsigned present;
	uint8_t bytes[UWF_WORD_SIZE];
	bool unmapped;
};

struct word_text {
	char text[sizeof("0x") + 2 * UWF_WORD_SIZE];
};

struct scan {
	const struct uwf_comparison *comparison;
	/** Words that one side lacks and that have not been reported yet, and the first of them. */
	struct uwf_range run;
	struct word first[2];
};

static struct word read_word(const struct uwf_snapshot *view, uint64_t addr)
{
	struct word word = {0};
	enum uwf_mem_status status = uwf_snapshot_read(view, addr, word.bytes, UWF_WORD_SIZE);
	word.unmapped = status == UWF_MEM_UNMAPPED;
	word.present = status == UWF_MEM_PRESENT ? WHOLE_WORD : 0;
	for (unsigned i = 0; status == UWF_MEM_UNCAPTURED && i < UWF_WORD_SIZE; i++)
		if (uwf_snapshot_read(view, addr + i, &word.bytes[i], 1) == UWF_MEM_PRESENT)
			word.present |= 1U << i;
	return word;
}

static struct word_text format_word(const struct word *word, bool with_value)
{
	if (!word->present)
		return word->unmapped ? (struct word_text){"unmapped"}
				      : (struct word_text){"uncaptured"};
	if (!with_value)
		return (struct word_text){"captured"};
	struct word_text hex = {"0x????????????????"};
	if (word->present == WHOLE_WORD) {
		snprintf(hex.text, sizeof(hex.text), "0x%" PRIx64,
			 uwf_le_load(word->bytes, UWF_WORD_SIZE));
		return hex;
	}
	for (unsigned digit = 0; digit < 2 * UWF_WORD_SIZE; digit++)
		if (word->present >> digit / 2 & 1)
			hex.text[sizeof(hex.text) - 2 - digit] =
				"0123456789abcdef"[word->bytes[digit / 2] >> digit % 2 * 4 & 15];
	return hex;
}

static void end_run(struct scan *scan)
{
	struct uwf_range run = scan->run;
	if (!run.size)
		return;
	scan->run.size = 0;
	bool is_word = run.size == UWF_WORD_SIZE;
	UWF_AUTO(uwf_freep)
	char *place = is_word ? uwf_alloc_format("[0x%" PRIx64 "]", run.start)
			      : uwf_alloc_format("0x%" PRIx64 "-0x%" PRIx64, run.start,
						 uwf_range_end(run));
	struct word_text left = format_word(&scan->first[0], is_word),
			 right = format_word(&scan->first[1], is_word);
	scan->comparison->visit(scan->comparison->context,
				&(struct uwf_difference){"memory", place, left.text, right.text});
}

static bool is_alike(const struct word *left, const struct word *right)
{
	return !left->present == !right->present && left->unmapped == right->unmapped;
}

static void compare_word(struct scan *scan, uint64_t addr)
{
	struct word left = read_word(scan->comparison->left, addr),
		    right = read_word(scan->comparison->right, addr);
	if (left.present == right.present && memcmp(left.bytes, right.bytes, UWF_WORD_SIZE) == 0)
		return;
	bool goes_on = scan->run.size && addr == uwf_range_end(scan->run) &&
		       (!left.present || !right.present) && is_alike(&left, &scan->first[0]) &&
		       is_alike(&right, &scan->first[1]);
	if (!goes_on) {
		end_run(scan);
		*scan = (struct scan){scan->comparison, {addr, 0}, {left, right}};
	}
	scan->run.size += UWF_WORD_SIZE;
}

/** Appends the places where @view may have bytes that are not a module's. */
static void list_ranges(const struct uwf_snapshot *view, struct uwf_range **ranges, size_t *count)
{
	const struct uwf_memory *memories[] = {&view->memory, &view->layout->memory};
	for (size_t i = 0; i < UWF_COUNT(memories); i++)
		for (size_t j = 0; j < memories[i]->count; j++)
			*UWF_APPEND(*ranges, *count) = memories[i]->regions[j].range;
	for (size_t i = 0; view->edits && i < view->edits->count; i++) {
		struct uwf_range range = uwf_edit_range(&view->edits->items[i]);
		if (uwf_range_is_valid(range))
			*UWF_APPEND(*ranges, *count) = range;
	}
}

void uwf_compare_memory(const struct uwf_comparison *comparison)
{
	UWF_AUTO(uwf_freep) struct uwf_range *ranges = NULL;
	size_t count = 0;
	list_ranges(comparison->left, &ranges, &count);
	list_ranges(comparison->right, &ranges, &count);
	UWF_SORT(ranges, count, uwf_range_compare);
	struct scan scan = {.comparison = comparison};
	uint64_t addr = 0;
	for (size_t i = 0; i < count; i++)
		for (addr = uwf_max(addr, ranges[i].start & ~(UWF_WORD_SIZE - 1));
		     addr < uwf_range_end(ranges[i]); addr += UWF_WORD_SIZE)
			compare_word(&scan, addr);
	end_run(&scan);
}
