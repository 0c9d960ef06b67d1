#include "cli/help/suggest.h"

#include "base/range.h"

#include <ctype.h>
#include <string.h>

enum { LENGTH_MAX = 32, SHORT_LENGTH = 3 };

/** The fewest insertions, deletions, changes and swaps of neighbours. */
static size_t distance(const char *typed, size_t typed_length, const char *word, size_t length)
{
	uint64_t steps[LENGTH_MAX + 1][LENGTH_MAX + 1];
	for (size_t i = 0; i <= typed_length; i++) {
		for (size_t j = 0; j <= length; j++) {
			if (!i || !j) {
				steps[i][j] = i + j;
				continue;
			}
			bool differs = tolower((unsigned char)typed[i - 1]) != word[j - 1];
			steps[i][j] = uwf_min(uwf_min(steps[i - 1][j], steps[i][j - 1]) + 1,
					      steps[i - 1][j - 1] + differs);
			if (i > 1 && j > 1 && typed[i - 1] == word[j - 2] &&
			    typed[i - 2] == word[j - 1])
				steps[i][j] = uwf_min(steps[i][j], steps[i - 2][j - 2] + 1);
		}
	}
	return steps[typed_length][length];
}

void uwf_suggestion_offer(struct uwf_suggestion *suggestion, const char *word)
{
	size_t length = strlen(word), typed_length = suggestion->length;
	if (!typed_length || length > LENGTH_MAX || typed_length > LENGTH_MAX)
		return;
	size_t limit = typed_length <= SHORT_LENGTH ? 1 : 2;
	size_t found = distance(suggestion->typed, typed_length, word, length);
	// Accept prefixes such as "min" and extensions such as "fuzzing".
	size_t common = uwf_min(length, typed_length);
	if (common >= SHORT_LENGTH && strncasecmp(suggestion->typed, word, common) == 0)
		found = uwf_min(found, limit);
	if (found <= limit && (!suggestion->best || found < suggestion->distance)) {
		suggestion->best = word;
		suggestion->distance = found;
	}
}
