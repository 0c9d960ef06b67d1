/** The handled signals of an rr trace, and a replay that can be taken to any of them. */
#pragma once

#include "capture/rr/session.h"
#include "core/handler_entry.h"
#include "process/pin.h"
#include "process/ptrace/sandbox.h"
#include "replay/in_place/source/selection.h"

struct uwf_rr_source {
	const struct uwf_observer *observer;
	struct uwf_rr_tool tool;
	struct uwf_rr_trace trace;
	struct uwf_rr_session session;
	/** The one that the session follows, or NULL. */
	const struct uwf_rr_image *image;
	/** Whether diversions run on the CPU that this process is pinned to, and where rr was. */
	bool follows_caller;
	struct uwf_pin pin;
};

UWF_CHECKED struct uwf_error *uwf_rr_source_create(const char *path,
						   const struct uwf_observer *observer,
						   struct uwf_rr_source **source_out);
void uwf_rr_source_destroy(struct uwf_rr_source *source);
UWF_DEFINE_AUTO(struct uwf_rr_source, uwf_rr_source_destroy)

/** Offers a case for each signal that @wanted selects, or for so many spread evenly over them. */
UWF_CHECKED struct uwf_error *uwf_rr_source_collect(struct uwf_rr_source *source,
						    const struct uwf_signal_selection *wanted);

/** The signal of @entry. NULL if this is not its trace, for which the second gives the error. */
const struct uwf_rr_signal *uwf_rr_source_find(const struct uwf_rr_source *source,
					       const struct uwf_handler_entry *entry);
UWF_CHECKED struct uwf_error *uwf_rr_source_mismatch(const struct uwf_rr_source *source);

/** A diversion at that handler's first instruction. Any earlier one must have been destroyed. */
UWF_CHECKED struct uwf_error *uwf_rr_source_divert(struct uwf_rr_source *source,
						   const struct uwf_handler_entry *entry,
						   uint64_t stubs_addr,
						   struct uwf_sandbox **sandbox_out);
