/** Runs a target on a corpus, and chooses few cases that make it do all that the corpus does. */
#pragma once

#include "corpus/corpus.h"
#include "replay/runner.h"

/** `{0}` is an empty one. */
struct uwf_selection {
	/** Sorted. They include the cases that could not be run. */
	struct uwf_id *kept_ids;
	size_t kept_count;
	size_t case_count, unrun_count, feature_count;
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
};

void uwf_selection_deinit(struct uwf_selection *selection);

/** Fails if it is interrupted. */
UWF_CHECKED struct uwf_error *uwf_selection_make(struct uwf_selection *selection,
						 struct uwf_corpus *corpus,
						 struct uwf_runner *runner,
						 const struct uwf_observer *observer);

bool uwf_selection_keeps(const struct uwf_selection *selection, const struct uwf_id *id);
