/** What a decoder of branch traces gives: the beginnings and ends of spans. */
#pragma once

#include "core/branch/names.h"
#include "unwindfuzz.h"

struct uwf_span_event {
	/** Since the trace's first record. */
	uint64_t ns;
	struct uwf_name *name;
	int32_t pid, tid;
	enum uwf_span_edge edge;
	/** A BEGIN whose call is not in the trace. */
	bool inferred;
};

struct uwf_span_sink {
	/** To keep the event after this returns, copy it and hold its name. */
	void (*event)(void *context, const struct uwf_span_event *event);
	void *context;
};

/** Equal for one thread, and only then. A known tid is enough, since perf may leave out the pid. */
static inline uint64_t uwf_span_thread_key(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)(tid > 0 ? 0 : pid) << 32 | (uint32_t)tid;
}
