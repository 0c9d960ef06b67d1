#include "replay/program_end.h"

#include "base/text.h"
#include "process/launch.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <sys/wait.h>

void uwf_program_check_limits(const struct uwf_watchdog *watchdog, uint64_t output_size,
			      uint64_t memory_limit_size, uint64_t limit_ms,
			      struct uwf_observation *seen)
{
	if (watchdog->memory_size > memory_limit_size) {
		seen->ending = UWF_RUN_OVER_MEMORY;
		uwf_observation_describe(seen, "its memory grew past the limit of %" PRIu64 " MiB",
					 memory_limit_size >> 20);
	} else if (output_size > UWF_PROGRAM_OUTPUT_MAX_SIZE) {
		seen->ending = UWF_RUN_OVER_OUTPUT;
		uwf_observation_describe(seen, "it printed more than %d MiB",
					 UWF_PROGRAM_OUTPUT_MAX_SIZE >> 20);
	} else if (watchdog->stalled_seconds * 1000 >= (double)limit_ms) {
		seen->ending = UWF_RUN_OVER_TIME;
		seen->detail = "it did not end in time";
	}
}

bool uwf_program_is_allowed(int status, const char *allowed)
{
	if (!allowed || !WIFEXITED(status) || !WEXITSTATUS(status))
		return false;
	UWF_FORMAT(wanted, ",%d,", WEXITSTATUS(status));
	UWF_FORMAT(list, ",%s,", allowed);
	return strstr(list, wanted) || strstr(list, ",all,");
}

/** The first or last match of @pattern, whose first group is a file and whose last is a line. */
static char *find_place(const char *text, const char *pattern, bool wants_last)
{
	regex_t compiled;
	if (regcomp(&compiled, pattern, REG_EXTENDED) != 0)
		return NULL;
	char *place = NULL;
	regmatch_t groups[4];
	for (;
	     (!place || wants_last) && regexec(&compiled, text, UWF_COUNT(groups), groups, 0) == 0;
	     text += groups[0].rm_eo) {
		regmatch_t file = groups[1], line = groups[compiled.re_nsub];
		uwf_freep(&place);
		place = uwf_alloc_format("%.*s:%.*s", file.rm_eo - file.rm_so, text + file.rm_so,
					 line.rm_eo - line.rm_so, text + line.rm_so);
	}
	regfree(&compiled);
	return place;
}

/** The source line that @messages blame, as "FILE:LINE", or NULL. */
static char *find_failure_place(const char *messages)
{
	// Python lists the innermost frame last.
	char *place = find_place(messages, "([A-Za-z0-9_.-]+)\", line ([0-9]+), in ", true);
	return place ? place
		     : find_place(
			       messages,
			       "([A-Za-z0-9_-]+\\.(c|cc|cpp|h|rs|go|ml|js|java|pl|rb|zig))\"?,?[: ]"
			       "l?i?n?e? ?([0-9]+)",
			       false);
}

static char *find_last_words(const char *messages)
{
	size_t end = strlen(messages), start;
	while (end && strchr(" \t\r\n", messages[end - 1]))
		end--;
	for (start = end; start && messages[start - 1] != '\n';)
		start--;
	return uwf_alloc_format("%.*s", (int)(end - start), messages + start);
}

void uwf_program_note_failure(int status, const char *messages, struct uwf_observation *seen)
{
	char *subject = seen->text.subject;
	UWF_AUTO(uwf_freep) char *place = find_failure_place(messages);
	UWF_AUTO(uwf_freep) char *last_words = find_last_words(messages);
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	uint32_t signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
	int length = signal ? snprintf(subject, sizeof(seen->text.subject), "%s",
				       uwf_signal_format(signal).text)
			    : snprintf(subject, sizeof(seen->text.subject), "exit-%d",
				       WEXITSTATUS(status));
	if (place)
		snprintf(subject + length, sizeof(seen->text.subject) - (size_t)length, ":%s",
			 place);
	seen->ending = UWF_RUN_DIED;
	seen->subject = subject;
	seen->site_key = uwf_subject_key(subject);
	seen->fault.signal = signal;
	uwf_observation_describe(seen, "the program %s%s%s", end,
				 *last_words ? ", after saying: " : "", last_words);
}
