#include "capture/initial_sp.h"

#include <elf.h>

// An argument count is always below this, and a pointer above it.
enum { ARGC_LIMIT = 1 << 21 };

static uint64_t word_at(struct uwf_reader words, uint64_t index)
{
	return uwf_reader_peek(words, index * UWF_WORD_SIZE, UWF_WORD_SIZE);
}

/** Programs rearrange argv and envp, but leave these entries as create_elf_tables() wrote them. */
static bool is_in_auxv(struct uwf_reader words, uint64_t index)
{
	return word_at(words, index) == AT_PAGESZ && word_at(words, index + 2) == AT_CLKTCK &&
	       word_at(words, index + 4) == AT_PHDR && word_at(words, index + 6) == AT_PHENT;
}

/** Below the vector lie envp and argv, each ended by a null pointer, and then argc. */
static uint64_t find_argc(struct uwf_reader words, uint64_t index)
{
	while (index >= 2 && word_at(words, index - 1))
		index -= 2;
	for (uint64_t i = index; i--;)
		if (word_at(words, i) && word_at(words, i) < ARGC_LIMIT)
			return i;
	return 0;
}

uint64_t uwf_initial_sp_find(struct uwf_region stack)
{
	struct uwf_reader words = uwf_reader_over(stack.bytes, stack.range.size);
	uint64_t skipped = -stack.range.start % UWF_WORD_SIZE;
	uwf_reader_take(&words, skipped);
	// From the top down, since a frame may hold a copy of the vector.
	for (uint64_t i = words.size / UWF_WORD_SIZE; i--;)
		if (is_in_auxv(words, i))
			return stack.range.start + skipped + find_argc(words, i) * UWF_WORD_SIZE;
	return 0;
}
