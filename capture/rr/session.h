/** A running `rr replay`, driven through gdb's remote protocol. It follows one image. */
#pragma once

#include "base/observer.h"
#include "capture/rr/remote.h"
#include "capture/rr/tool.h"
#include "capture/rr/trace.h"

struct uwf_rr_session {
	const struct uwf_rr_tool *tool;
	const struct uwf_observer *observer;
	struct uwf_child rr;
	int socket_fd;
	struct uwf_bytes received;
	struct uwf_bytes reply;
	/** The process that it follows, as it was recorded. */
	uint32_t pid;
	/** The thread that has stopped, as it was recorded. */
	uint32_t tid;
	/** The real thread that replays it. -1 until looked up, and 0 if it cannot be read. */
	pid_t live_tid;
	/** The last such thread that was confirmed to be traced by rr. */
	pid_t checked_tid;
	/** This rr has shown that it wants the names of its own commands as text, not in hex. */
	bool takes_plain_names;
	/** The last event that was over when rr was last asked, or 0. */
	uint64_t done_event;
	/** uwf_rr_session_run_to() has once guessed too many steps. */
	bool has_overshot;
	/** Of the last uwf_rr_session_seek(), or 0. */
	uint64_t sought_event;
	/** If set, it is called every few milliseconds for as long as a reply is awaited. */
	void (*on_wait)(void *context);
	void *wait_context;
};

#define UWF_RR_SESSION_INIT ((struct uwf_rr_session){.rr = UWF_CHILD_INIT, .socket_fd = -1})

/** Replays up to the start of @image, and connects. Needs uwf_rr_session_stop() even on failure. */
UWF_CHECKED struct uwf_error *uwf_rr_session_start(struct uwf_rr_session *session,
						   const struct uwf_rr_tool *tool,
						   const struct uwf_rr_trace *trace,
						   const struct uwf_rr_image *image,
						   const struct uwf_observer *observer);
void uwf_rr_session_stop(struct uwf_rr_session *session);

/** Sends a packet and waits for `reply`. Fails when rr ends, or the user interrupts. */
UWF_CHECKED struct uwf_error *uwf_rr_session_request(struct uwf_rr_session *session,
						     const char *format, ...)
	__attribute__((format(printf, 2, 3)));

UWF_CHECKED struct uwf_error *uwf_rr_session_continue(struct uwf_rr_session *session,
						      struct uwf_remote_stop *stop_out);

/**
 * The same in two steps, with no request in between. They cache `live_tid`, so do not use them with
 * diversions.
 */
UWF_CHECKED struct uwf_error *uwf_rr_session_resume(struct uwf_rr_session *session);
/** In place of that: for one instruction of the thread that has stopped. */
UWF_CHECKED struct uwf_error *uwf_rr_session_step(struct uwf_rr_session *session);
UWF_CHECKED struct uwf_error *uwf_rr_session_await_stop(struct uwf_rr_session *session,
							struct uwf_remote_stop *stop_out);

/** Sets `done_event`. */
UWF_CHECKED struct uwf_error *uwf_rr_session_ask_event(struct uwf_rr_session *session);

/** A moment at which rr would not stop by itself, since it may be in any process. */
struct uwf_rr_goal {
	/** It lies within the life of the image that the session follows. */
	uint64_t event;
	uint32_t tid;
	/** That thread exists already. */
	bool is_running;
};

/**
 * Replays until the goal's event is over, and makes its thread the one that has stopped.
 * @is_reached_out is false if the replay has gone past that moment. Fails if the followed image has
 * lost its first thread, or this rr cannot be driven so.
 */
UWF_CHECKED struct uwf_error *uwf_rr_session_run_to(struct uwf_rr_session *session,
						    struct uwf_rr_goal goal, bool *is_reached_out);

/** Moves, either way, to just before @event, which is one of this image's. Ends any diversion. */
UWF_CHECKED struct uwf_error *uwf_rr_session_seek(struct uwf_rr_session *session, uint64_t event);

/** Whether this rr traces the thread @tid. One in a container has ids that mean nothing here. */
bool uwf_rr_session_owns(const struct uwf_rr_session *session, pid_t tid);

/** Returns how many bytes of the stopped thread's memory it could read. */
size_t uwf_rr_session_read(struct uwf_rr_session *session, uint64_t addr, uint8_t *buf,
			   size_t size);

/** The mappings as they were recorded, rr's own among them, in the text of /proc/PID/maps. */
UWF_CHECKED struct uwf_error *uwf_rr_session_maps(struct uwf_rr_session *session, uint32_t pid,
						  struct uwf_bytes *text);
