/** Owns one worker process at a time: starts it, watches its time and memory, and ends it. */
#pragma once

#include "core/child.h"
#include "core/result.h"
#include "replay/deck.h"
#include "replay/plugin.h"
#include "replay/protocol.h"
#include "replay/targets.h"

struct uwf_supervisor {
	struct uwf_target_spec spec;
	/** Which of the installed programs it runs. Borrowed. */
	const char *program;
	struct uwf_plugin plugin;
	struct uwf_deck deck;
	int control_fd;
	struct uwf_control *control;

	struct uwf_child worker;
	int socket_fd;
	/** The watchdog's state: the last beat seen, and what the worker has done since. */
	uint64_t beat;
	pid_t watched_pid;
	double checked_at, cpu_seconds, stalled_seconds;
};

/** @program is the name of an installed worker. Needs uwf_supervisor_deinit() even on failure. */
UWF_CHECKED struct uwf_error *uwf_supervisor_init(struct uwf_supervisor *supervisor,
						  const char *program,
						  const struct uwf_target_spec *spec);
void uwf_supervisor_deinit(struct uwf_supervisor *supervisor);

/** Replaces any worker with a fresh one, and waits until it has loaded the target. */
UWF_CHECKED struct uwf_error *uwf_supervisor_start(struct uwf_supervisor *supervisor,
						   char *const *arguments, size_t argument_count);
void uwf_supervisor_stop(struct uwf_supervisor *supervisor);

/** A worker that has died shows in the next wait. */
void uwf_supervisor_send(struct uwf_supervisor *supervisor, struct uwf_message message);

enum uwf_event_kind {
	/** Some milliseconds have passed. */
	UWF_EVENT_NONE,
	UWF_EVENT_MESSAGE,
	/**
	 * After the rest there is no worker. It died, or was killed for its time, for its memory,
	 * or for writing over the control block, whose contents then mean nothing.
	 */
	UWF_EVENT_DIED,
	UWF_EVENT_STALLED,
	UWF_EVENT_BLOATED,
	UWF_EVENT_SCRIBBLED,
};

struct uwf_event {
	enum uwf_event_kind kind;
	struct uwf_message message;
	/** Whether the target was running when the worker ended. */
	bool in_target;
	/** Whether it had run since the last message, and so may have doomed the worker. */
	bool after_target;
};

struct uwf_event uwf_supervisor_wait(struct uwf_supervisor *supervisor);

/** The verdict for a run during which the worker ended. */
struct uwf_result uwf_supervisor_verdict(const struct uwf_supervisor *supervisor,
					 const struct uwf_event *event);

/** The error for an event that no case explains. */
UWF_CHECKED struct uwf_error *uwf_supervisor_failure(struct uwf_supervisor *supervisor,
						     const struct uwf_event *event);

/** Copies a text field of the control block, which may lack its terminator. The caller frees it. */
#define UWF_CONTROL_TEXT(field) uwf_reader_text(uwf_reader_over(field, sizeof(field)))
