/** Owns one worker process at a time: starts it, watches its time and memory, and ends it. */
#pragma once

#include "base/file.h"
#include "process/child.h"
#include "replay/protocol.h"
#include "replay/supervisor/batch.h"
#include "replay/targets.h"

struct uwf_supervisor {
	struct uwf_target_spec spec;

	struct uwf_batch batch;
	int control_fd;
	struct uwf_control *control;

	struct uwf_child worker;
	int socket_fd;
	struct uwf_watchdog watchdog;
};

/** Needs uwf_supervisor_deinit() even on failure. */
UWF_CHECKED struct uwf_error *uwf_supervisor_init(struct uwf_supervisor *supervisor,

						  const struct uwf_target_spec *spec);
void uwf_supervisor_deinit(struct uwf_supervisor *supervisor);

/**
 * Replaces any worker with a fresh one, and waits until it has loaded the target. @arguments follow
 * @command on its command line, and may be NULL.
 */
UWF_CHECKED struct uwf_error *uwf_supervisor_start(struct uwf_supervisor *supervisor,
						   const struct uwf_strings *command,
						   const struct uwf_strings *arguments);
/** For a worker that the caller starts: gives its descriptors. Close the first. */
UWF_CHECKED struct uwf_error *uwf_supervisor_connect(struct uwf_supervisor *supervisor,
						     int fds_out[UWF_WORKER_FD_COUNT]);
void uwf_supervisor_stop(struct uwf_supervisor *supervisor);

/** A worker that has died shows in the next wait. */
void uwf_supervisor_send(struct uwf_supervisor *supervisor, struct uwf_message message);

enum uwf_worker_event_kind {
	/** Some milliseconds have passed. */
	UWF_WORKER_BUSY,
	UWF_WORKER_MESSAGE,
	/**
	 * After the rest there is no worker. It died, or was killed for its time, for its memory,
	 * or for writing over the control block, whose contents then mean nothing.
	 */
	UWF_WORKER_DIED,
	UWF_WORKER_STALLED,
	UWF_WORKER_OVER_MEMORY,
	UWF_WORKER_OVERWRITTEN,
};

struct uwf_worker_event {
	enum uwf_worker_event_kind kind;
	struct uwf_message message;
	/** Whether the target was running when the worker ended. */
	bool in_target;
	/** Whether it had run since the last message, and so may have doomed the worker. */
	bool after_target;
};

struct uwf_worker_event uwf_supervisor_wait(struct uwf_supervisor *supervisor);
/** The same, but never UWF_WORKER_BUSY. */
struct uwf_worker_event uwf_supervisor_await(struct uwf_supervisor *supervisor);

/** The verdict for a run during which the worker ended. */
struct uwf_result uwf_supervisor_verdict(const struct uwf_supervisor *supervisor,
					 const struct uwf_worker_event *event);

/** The error for an event that no case explains. */
UWF_CHECKED struct uwf_error *uwf_supervisor_failure(struct uwf_supervisor *supervisor,
						     const struct uwf_worker_event *event);
