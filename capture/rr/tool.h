/** The rr program: which one to run, and what its failures mean. */
#pragma once

#include "process/child.h"

struct uwf_rr_tool {
	/** $UNWINDFUZZ_RR, or "rr". */
	const char *program;
	unsigned major, minor;
};

/** Fails unless the program runs and is an rr that can be driven. */
UWF_CHECKED struct uwf_error *uwf_rr_tool_find(struct uwf_rr_tool *tool_out);

/** Says why an rr that has ended did so, from its output, and what to do about it. */
UWF_CHECKED struct uwf_error *uwf_rr_tool_explain(struct uwf_child *rr);

/** Whether rr has ended because of this machine's counters or CPU, and not because of the trace. */
bool uwf_rr_tool_blames_machine(struct uwf_child *rr);

/** Records and replays a trivial program, to see whether rr works on this machine. */
UWF_CHECKED struct uwf_error *uwf_rr_tool_try(const struct uwf_rr_tool *tool);
