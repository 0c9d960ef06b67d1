/** Prints what one or more targets made of a case. */
#pragma once

#include "replay/queue.h"
#include "report/describe/frames_json.h"

/** Warns where a saved finding was made with another build, or has another result now. */
void uwf_replayed_compare_with_finding(const struct uwf_replayed *replayed);

/** @known_reasons has, for each target, why its failure does not count, or NULL. */
void uwf_replayed_print(const struct uwf_replayed *replayed, const char *const *known_reasons);

/** What one line of JSON leaves for the next. `{0}` is a new one. */
struct uwf_replay_printer {
	struct uwf_frames_memo *frames;
	json_t *members;
	char *members_text;
	struct uwf_bytes line;
};

void uwf_replay_printer_deinit(struct uwf_replay_printer *printer);
void uwf_replayed_print_json(const struct uwf_replayed *replayed, const char *const *known_reasons,
			     struct uwf_replay_printer *printer);
