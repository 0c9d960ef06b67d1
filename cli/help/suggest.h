/** Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/** Set `typed` and `length`, and leave the rest zero. */
struct uwf_suggestion {
	const char *typed;
	size_t length;
	/** NULL until a word that is close enough has been offered. */
	const char *best;
	size_t distance;
};

/** @word is borrowed. Of two that are as close, the first stays. */
void uwf_suggestion_offer(struct uwf_suggestion *suggestion, const char *word);
