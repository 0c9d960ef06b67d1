/** Chooses the words of a case's stack that are worth a row in its picture. */
#pragma once

#include "report/html/page.h"

struct uwf_stack_word {
	uint64_t addr;
	/** How many words lie between the row before and this one. */
	uint64_t skipped_count;
	/** The true frame whose return address it held, or 0. */
	size_t return_index;
};

/** By rising address. */
struct uwf_stack_words {
	struct uwf_stack_word *items;
	size_t count;
};

/** Those at sp and fp, the return addresses, the edits, and what the edits point to. */
void uwf_stack_words_init(struct uwf_stack_words *words, const struct uwf_html_case *shown);
void uwf_stack_words_deinit(struct uwf_stack_words *words);

static inline uint64_t uwf_word_floor(uint64_t addr)
{
	return addr & ~(UWF_WORD_SIZE - 1);
}
