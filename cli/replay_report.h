/** Prints what one or more targets made of a case. */
#pragma once

#include "cli/frames_json.h"
#include "replay/runner.h"

enum { UWF_REPLAY_TARGETS_MAX = 8 };

struct uwf_replayed {
	const struct uwf_case *kase;
	size_t count;
	const struct uwf_target_info *targets[UWF_REPLAY_TARGETS_MAX];
	const struct uwf_result *results[UWF_REPLAY_TARGETS_MAX];
	/** Each may be NULL: the case's file, and why a failure does not count. */
	const char *path, *known_reasons[UWF_REPLAY_TARGETS_MAX];
};

/** Whether two targets that ran to their end gave different frames. */
bool uwf_replayed_disagree(const struct uwf_replayed *replayed);

/** Warns where a saved finding was made with another build, or does not fail that way now. */
void uwf_replayed_compare_with_finding(const struct uwf_replayed *replayed);

void uwf_replayed_print(const struct uwf_replayed *replayed);

/** What one line of JSON leaves for the next. `{0}` is a new one. */
struct uwf_replay_printer {
	struct uwf_frames_memo *frames;
	json_t *members;
	char *members_text;
	struct uwf_bytes line;
};

void uwf_replay_printer_deinit(struct uwf_replay_printer *printer);
void uwf_replayed_print_json(const struct uwf_replayed *replayed,
			     struct uwf_replay_printer *printer);
