/** Copies of a live program, each forked as a signal reached its handler. */
#pragma once

#include "replay/in_place/puppet.h"
#include "replay/in_place/stage.h"

/** Takes @kase and @puppet. */
typedef struct uwf_error *uwf_live_taker(void *context, struct uwf_case *kase,
					 struct uwf_puppet *puppet);

/** Traces the program until it has its copies, lets it go, and then calls @take for each. */
UWF_CHECKED struct uwf_error *uwf_live_source_collect(const struct uwf_stage_source *source,
						      const struct uwf_observer *observer,
						      uwf_live_taker *take, void *context,
						      struct uwf_record_end *end_out);
