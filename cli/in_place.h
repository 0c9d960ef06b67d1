/** What `fuzz --rr` and `fuzz --live` do before and after the campaign. */
#pragma once

#include "cli/verb.h"
#include "fuzz/campaign.h"
#include "replay/in_place/stage.h"

struct uwf_in_place_options {
	bool live;
	uint64_t pid, signals, max;
};

/** Rows for a struct of options that has those as its member `in_place`. */
// clang-format off
#define UWF_IN_PLACE_OPTIONS(type) \
	{"live", 0, UWF_OPTION_FLAG, offsetof(type, in_place.live), NULL, \
	 "fuzz the signal handlers of a running program, in forks of it", 0}, \
	{"pid", 'p', UWF_OPTION_COUNT, offsetof(type, in_place.pid), "PID", \
	 "with --live: attach to this process", INT32_MAX}, \
	{"signal", 0, UWF_OPTION_SIGNALS, offsetof(type, in_place.signals), "NAME,...", \
	 "in place: only these (default: all but the fatal ones)", 0}, \
	{"max", 0, UWF_OPTION_COUNT, offsetof(type, in_place.max), "N", \
	 "in place: take N signals (default 16 live; of a trace, all that fit)", 1 << 20}
// clang-format on

/** Whether the command line has any of these options, or --rr. */
bool uwf_in_place_is_asked(const struct uwf_in_place_options *options,
			   const struct uwf_target_options *target);

/** `{0}` is a campaign that is not in place. */
struct uwf_in_place {
	struct uwf_stage *stage;
	struct uwf_record_end end;
};

/** Waits for a program that was started here to end, as `record` does. */
void uwf_in_place_deinit(struct uwf_in_place *in_place);

/** Collects @bases, and points @campaign, which is otherwise filled in, at their handlers. */
UWF_CHECKED struct uwf_error *uwf_in_place_begin(struct uwf_in_place *in_place,
						 const struct uwf_cli *cli,
						 const struct uwf_in_place_options *options,
						 struct uwf_campaign_options *campaign,
						 struct uwf_bases *bases);

/** Takes the campaign's result, and returns what went wrong first. */
UWF_CHECKED struct uwf_error *uwf_in_place_end(struct uwf_in_place *in_place,
					       struct uwf_error *err);

/** `replay --gdb` for a case that is run in place. */
UWF_CHECKED struct uwf_error *uwf_in_place_debug(const struct uwf_target_spec *spec,
						 const struct uwf_case *kase);
