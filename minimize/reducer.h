/** Holds the smallest case so far that has the wanted signature, and tries smaller ones. */
#pragma once

#include "replay/runner.h"

struct uwf_reducer {
	struct uwf_runner *runner;
	const struct uwf_observer *observer;
	enum uwf_rigor rigor;
	/** Keep the whole result, whatever its verdict, and spare no attempt. */
	bool exact;
	struct uwf_case *best;
	/** What `best` gave. Its signature, its signal and its cause are the ones to keep. */
	struct uwf_result result;
	uint64_t count;
	/** Unless it is 0, no bisection makes more attempts. */
	size_t cuts_max;
	/** The first error. Once it is set, or the user interrupts, every attempt fails at once. */
	struct uwf_error *err;
};

void uwf_reducer_deinit(struct uwf_reducer *reducer);

/** Runs *@kase, and finds the cause of a failure that has the wanted signature or is the first. */
UWF_CHECKED struct uwf_error *uwf_reducer_judge(struct uwf_reducer *reducer, struct uwf_case **kase,
						enum uwf_rigor rigor,
						struct uwf_result *result_out);

/** Whether @result is as good as that of `best`. */
bool uwf_reducer_accept(const struct uwf_reducer *reducer, const struct uwf_result *result);

/** Takes @candidate, whose snapshot is sealed. It becomes the best if it fails in the same way. */
bool uwf_reducer_try(struct uwf_reducer *reducer, struct uwf_case *candidate);

/** The same, and on a miss gives the gap that made the run incomplete, if one did. */
bool uwf_reducer_try_noting_gap(struct uwf_reducer *reducer, struct uwf_case *candidate,
				struct uwf_gap *gap_out);

/** Seals @snapshot and makes a candidate of it, with the best case's edits. Takes the reference. */
struct uwf_case *uwf_reducer_with_snapshot(const struct uwf_reducer *reducer,
					   struct uwf_snapshot *snapshot);

/** Tries to do without @part of something, and says whether nothing of it is left. */
typedef bool uwf_reducer_cutter(struct uwf_reducer *reducer, struct uwf_range part);

/** Calls @cut on @count ranges, then on the halves of those that must stay, down to words. */
void uwf_reducer_bisect(struct uwf_reducer *reducer, const struct uwf_range *ranges, size_t count,
			uwf_reducer_cutter *cut);

/** The same for the regions of @memory, which @cut may release. */
void uwf_reducer_bisect_memory(struct uwf_reducer *reducer, const struct uwf_memory *memory,
			       uwf_reducer_cutter *cut);

/** Whether each attempt takes so long that only coarse steps are worth it. */
bool uwf_reducer_are_slow(const struct uwf_reducer *reducer);
