#include "capture/rr/tool.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MAJOR = 5, OLDEST_MINOR = 3, PATIENCE_MS = 30000, QUOTE_MAX_LENGTH = 300 };

#define INSTALL_HINT "Install rr 5.3 or later ('apt install rr'), or set UNWINDFUZZ_RR to its path."
#define ELSEWHERE_HINT                                                                           \
	"Import on the machine that made the trace, or use 'unwindfuzz record', which needs no " \
	"rr."

static struct uwf_error *run(struct uwf_child *child, const char *const *argv)
{
	uwf_child_deinit(child);
	UWF_TRY(uwf_child_start(child, argv, NULL, 0));
	if (!uwf_child_wait(child, PATIENCE_MS))
		return uwf_error_create("'%s %s' did not finish", argv[0], argv[1]);
	return NULL;
}

struct uwf_error *uwf_rr_tool_find(struct uwf_rr_tool *tool_out)
{
	const char *named = getenv("UNWINDFUZZ_RR");
	struct uwf_rr_tool tool = {.program = named && *named ? named : "rr"};
	UWF_AUTO(uwf_child_deinit) struct uwf_child child = UWF_CHILD_INIT;
	struct uwf_error *err = run(&child, (const char *[]){tool.program, "--version", NULL});
	if (err)
		return uwf_error_hint(err, INSTALL_HINT);
	const char *said = strstr(uwf_bytes_text(&child.output), "rr version ");
	if (!said || sscanf(said, "rr version %u.%u", &tool.major, &tool.minor) != 2)
		return uwf_error_hint(
			uwf_error_create("%s is not rr: it gives no rr version for --version",
					 tool.program),
			INSTALL_HINT);
	if (tool.major < OLDEST_MAJOR || (tool.major == OLDEST_MAJOR && tool.minor < OLDEST_MINOR))
		return uwf_error_hint(uwf_error_create("%s is rr %u.%u, which is too old",
						       tool.program, tool.major, tool.minor),
				      INSTALL_HINT);
	*tool_out = tool;
	return NULL;
}

/** What one of rr's messages contains, what that means, and the next step. */
struct cause {
	const char *mark, *cause, *hint;
};

/** In both tables, the first match counts. */
static const struct cause machine_causes[] = {
	{"perf_event_paranoid", "rr may not use performance counters",
	 "Run 'sudo sysctl kernel.perf_event_paranoid=1'."},
	{"perf_event_open", "rr finds no usable hardware performance counters", ELSEWHERE_HINT},
	{"performance counter", "rr finds no usable hardware performance counters", ELSEWHERE_HINT},
	{"CPU type", "rr does not know this CPU", "Use a newer rr. " ELSEWHERE_HINT},
	{"microarchitecture", "rr does not know this CPU", "Use a newer rr. " ELSEWHERE_HINT},
	{"defines ticks", "the trace was recorded on a CPU whose counters count differently",
	 ELSEWHERE_HINT},
	{"CPUID", "the trace was recorded on a CPU that this one cannot stand in for",
	 ELSEWHERE_HINT},
};

static const struct cause trace_causes[] = {
	{"version", "this rr cannot read the trace",
	 "Set UNWINDFUZZ_RR to the version of rr that recorded it."},
	{"Metadata of", "a file has changed since the recording, so the replay would diverge",
	 "Restore the file or record again. 'rr pack' keeps a trace safe from such changes."},
	{"Failed to stat", "a file that the trace needs is gone",
	 "Restore the file or record again. 'rr pack' keeps a trace safe from such changes."},
	{"Assertion", "the replay diverged from the recording",
	 "See whether 'rr replay -a' fails too. If so, record again; a trace replays only with "
	 "unchanged files and working performance counters."},
};

/** rr's own words, on one line: from the assertion or the fatal message on, else the last line. */
static char *quote(const char *output)
{
	const char *start = strstr(output, "-> Assertion");
	if (!start)
		start = strstr(output, "[FATAL");
	if (start && *start == '[' && strstr(start, "] "))
		start = strstr(start, "] ") + 2;
	for (const char *line = output; !start; line = strchr(line, '\n') + 1)
		if (!strchr(line, '\n') || !strchr(line, '\n')[1])
			start = line;
	start += strspn(start, " \n->");
	size_t length = strcspn(start, "\n");
	return uwf_alloc_format("%.*s", length < QUOTE_MAX_LENGTH ? (int)length : QUOTE_MAX_LENGTH,
				start);
}

static const char *messages_of(struct uwf_child *rr)
{
	char *output = uwf_bytes_text(&rr->output);
	// What follows these is a dump, in which any word may occur.
	const char *const dumps[] = {"Tail of trace dump", "=== Start rr backtrace"};
	for (size_t i = 0; i < UWF_COUNT(dumps); i++)
		if (strstr(output, dumps[i]))
			*strstr(output, dumps[i]) = '\0';
	return output;
}

static const struct cause *find_cause(const struct cause *causes, size_t count, const char *output)
{
	return UWF_FIND(item, causes, count, strstr(output, item->mark));
}

bool uwf_rr_tool_blames_machine(struct uwf_child *rr)
{
	// rr may warn about the CPU and go on. An assertion after that is still a divergence.
	const char *output = messages_of(rr);
	return !rr->pid && !strstr(output, "Assertion") &&
	       find_cause(machine_causes, UWF_COUNT(machine_causes), output);
}

struct uwf_error *uwf_rr_tool_explain(struct uwf_child *rr)
{
	const char *output = messages_of(rr);
	UWF_AUTO(uwf_freep) char *said = quote(output);
	const struct cause *found = find_cause(machine_causes, UWF_COUNT(machine_causes), output);
	if (!found)
		found = find_cause(trace_causes, UWF_COUNT(trace_causes), output);
	if (found)
		return uwf_error_hint(uwf_error_create("%s (rr said: %s)", found->cause, said),
				      "%s", found->hint);
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(rr->status);
	return uwf_error_hint(
		uwf_error_create("rr %s (it said: %s)", end, *said ? said : "nothing"),
		"Run 'rr replay -a' on the trace to see all that rr has to say.");
}

static struct uwf_error *record_and_replay(const struct uwf_rr_tool *tool, const char *trace)
{
	UWF_AUTO(uwf_child_deinit) struct uwf_child child = UWF_CHILD_INIT;
	UWF_TRY(run(&child,
		    (const char *[]){tool->program, "record", "-n", "-o", trace, "true", NULL}));
	if (!child.status)
		UWF_TRY(run(&child, (const char *[]){tool->program, "replay", "-a", trace, NULL}));
	return child.status ? uwf_rr_tool_explain(&child) : NULL;
}

struct uwf_error *uwf_rr_tool_try(const struct uwf_rr_tool *tool)
{
	UWF_AUTO(uwf_freep) char *folder = NULL;
	UWF_TRY(uwf_scratch_folder_create(&folder));
	UWF_FORMAT(trace, "%s/trace", folder);
	struct uwf_error *err = record_and_replay(tool, trace);
	uwf_scratch_folder_remove(folder);
	return err;
}
