#include "capture/logs/dialects/debugger.h"

#include "capture/logs/rows.h"

#include <string.h>

static const struct uwf_log_rows x_rows = {
	.unit_sizes = 1 + 2 + 4 + 8, .row_size = 16, .prefixed = true};

/** After these, a debugger speaks of another moment or another frame. */
static const char *const moves[] = {
	"r",	 "run", "start", "starti", "c",	      "cont", "continue", "s",	   "step",    "si",
	"stepi", "n",	"next",	 "ni",	   "nexti",   "fin",  "finish",	  "until", "advance", "rc",
	"rs",	 "rsi", "rn",	 "rni",	   "reverse", "up",   "down",	  "core",  "attach",
};

/** And after these, unless the number is 0. */
static const char *const selections[] = {" f %d", " frame %d", " frame select %d"};

static bool is_move(const char *text)
{
	struct uwf_pattern_match command;
	UWF_EACH(selection, selections, UWF_COUNT(selections))
		if (uwf_pattern_match(*selection, text, &command))
			return command.fields[0].value;
	if (!uwf_pattern_match(" %w", text, &command))
		return false;
	return UWF_FIND(move, moves, UWF_COUNT(moves), strcmp(command.fields[0].text, *move) == 0);
}

bool uwf_log_take_prompt(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_take_mappings_end(scan, match);
	if (*match->end == ' ' && is_move(match->end))
		uwf_log_scan_close(scan);
	return true;
}

bool uwf_log_take_examined_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	// Add the registers first. They may start a report, which then owns this memory.
	if (scan->in_dump && strncmp(match->end, " 0x", 3) == 0)
		uwf_log_scan_break(scan);
	return uwf_log_read_row(scan, match, match->fields[0].value, &x_rows);
}
