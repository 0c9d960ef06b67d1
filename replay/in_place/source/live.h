/** Copies of a live program, each made as a signal reached its handler. */
#pragma once

#include "base/observer.h"
#include "process/launch.h"
#include "process/ptrace/sandbox.h"
#include "replay/in_place/source/selection.h"

/** Takes @kase and @sandbox. That is a fork, or where no fork is safe, can only be read. */
typedef struct uwf_error *uwf_live_taker(void *context, struct uwf_case *kase,
					 struct uwf_sandbox *sandbox);

/** Traces the program for the window of @source, lets it go, and then calls @take for each. */
UWF_CHECKED struct uwf_error *uwf_live_source_collect(const struct uwf_signal_selection *source,
						      const struct uwf_observer *observer,
						      uwf_live_taker *take, void *context,
						      struct uwf_program_end *end_out);
