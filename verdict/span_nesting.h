/**
 * Judges a decoder's span events as a trace viewer reads them: each thread's events are sorted by
 * time, and ties stay in the order given. Every END must then close the innermost open span, by
 * name, and none may stay open. It keeps all events, so its memory grows with the trace.
 */
#pragma once

#include "core/branch/spans/span.h"
#include "core/branch/vector.h"

enum uwf_span_fault {
	UWF_SPAN_SOUND,
	/** An END whose span begins later, or never. */
	UWF_SPAN_NOT_BEGUN,
	/** An END of a span in which another is still open. */
	UWF_SPAN_CROSSED,
	/** A BEGIN that no END follows. */
	UWF_SPAN_NOT_ENDED,
};

struct uwf_span_entry {
	struct uwf_span_event event;
	size_t order;
};

/** `{0}` is an empty one. The names of its events must be from one table. */
struct uwf_span_checker {
	UWF_VECTOR(struct uwf_span_entry) entries;
};

void uwf_span_checker_deinit(struct uwf_span_checker *checker);

void uwf_span_checker_add(struct uwf_span_checker *checker, const struct uwf_span_event *event);

struct uwf_span_sink uwf_span_checker_sink(struct uwf_span_checker *checker);

/** Finds the first fault, and for one sets @culprit_out, whose name lasts as the checker does. */
enum uwf_span_fault uwf_span_checker_judge(struct uwf_span_checker *checker,
					   struct uwf_span_event *culprit_out);
