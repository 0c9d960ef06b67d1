/* The decoder that `init` writes, with the bug that $PLANTED names. */
#include "unwindfuzz.h"

#include <stdlib.h>
#include <string.h>

static void report(int32_t pid, int32_t tid, uint64_t ns, enum uwf_span_edge edge, const char *name,
		   size_t size);
static void decode(const char *text, size_t size);

#define uwf_span_report report
#define decode(text, size) decode_soundly(text, size)
#include "../../examples/decoder_target.c" // NOLINT(bugprone-suspicious-include)
#undef uwf_span_report
#undef decode

static const char *bug;
static volatile char past_end;
static void *volatile kept;

static bool is_planted(const char *name)
{
	return bug && strcmp(bug, name) == 0;
}

static void report(int32_t pid, int32_t tid, uint64_t ns, enum uwf_span_edge edge, const char *name,
		   size_t size)
{
	bool is_leaf = size == 4 && memcmp(name, "leaf", 4) == 0, ends = edge == UWF_SPAN_END;
	if (is_leaf && (is_planted("skips") || (is_planted("unended") && ends)))
		return;
	if (is_leaf && ends && is_planted("early"))
		ns = 0;
	if (is_leaf && ends && is_planted("late"))
		ns += 1000;
	if (is_leaf && is_planted("misnames"))
		name = "loaf";
	do
		uwf_span_report(pid, tid, ns, edge, name, size);
	while (is_planted("babbles"));
}

/** Whether an overflow comes right after a call of its own time. */
static bool overflows_at_call(const char *text)
{
	char call_time[32] = "", time[32], line[256];
	for (size_t size; *text; text += size + (text[size] != '\0')) {
		size = strcspn(text, "\n");
		snprintf(line, sizeof(line), "%.*s", (int)size, text);
		if (sscanf(line, " instruction trace error type 1 time %31s", time) == 1 &&
		    strstr(line, "Overflow") && strcmp(time, call_time) == 0)
			return true;
		if (!strstr(line, ":   call ") || sscanf(line, "%*s %31[^:]", call_time) != 1)
			*call_time = '\0';
	}
	return false;
}

__attribute__((noinline)) static void flush_batch(void)
{
	*(volatile char *)kept = 0;
}

static void decode(const char *text, size_t size)
{
	bug = getenv("PLANTED");
	if (is_planted("overflow") && overflows_at_call(text))
		flush_batch();
	if (is_planted("overreads"))
		past_end = ((const volatile char *)text)[size + 1];
	while (is_planted("hangs") && strstr(text, "Lost trace data"))
		kept = NULL;
	while (is_planted("hoards") && strstr(text, "Lost trace data"))
		kept = malloc(1 << 20);
	decode_soundly(text, size);
}
