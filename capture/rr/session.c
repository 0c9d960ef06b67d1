#include "capture/rr/session.h"

#include "base/file.h"
#include "base/text.h"
#include "process/proc.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	POLL_MS = 100,
	CLOSE_POLL_MS = 1,
	EXIT_PATIENCE_MS = 2000,
	CHUNK_SIZE = 64 << 10,
	REPLY_MAX_SIZE = 64 << 20,
	ANSWER_SIZE = 64,
	// So many requests fit in one TCP segment on loopback, and so arrive together.
	STEPS_MAX = 1024,
	NEAR_EVENTS_MAX = 64,
};

#define LOOPBACK "127.0.0.1"

static struct uwf_error *check_interrupt(const struct uwf_rr_session *session)
{
	return session->observer->interrupted() ? uwf_error_create("interrupted") : NULL;
}

static struct uwf_error *explain_end(struct uwf_rr_session *session)
{
	if (!uwf_child_wait(&session->rr, EXIT_PATIENCE_MS))
		uwf_child_stop(&session->rr);
	return uwf_rr_tool_explain(&session->rr);
}

static struct uwf_error *await_port(struct uwf_rr_session *session, uint16_t *port_out)
{
	for (;;) {
		// rr prints the gdb command that would connect to it.
		const char *address = strstr(uwf_bytes_text(&session->rr.output), LOOPBACK ":");
		if (address && strchr(address, '\n')) {
			*port_out = (uint16_t)strtoul(address + strlen(LOOPBACK ":"), NULL, 10);
			return NULL;
		}
		UWF_TRY(check_interrupt(session));
		if (uwf_child_wait(&session->rr, 0))
			return explain_end(session);
		uwf_child_poll(&session->rr, -1, POLL_MS);
	}
}

static struct uwf_error *connect_to(struct uwf_rr_session *session, uint16_t port)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_port = htons(port),
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	session->socket_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connect(session->socket_fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return uwf_error_hint(uwf_error_from_errno("cannot connect to rr on port %u", port),
				      "Check that the loopback interface is up.");
	setsockopt(session->socket_fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	UWF_TRY(uwf_rr_session_request(session, "qSupported:multiprocess+"));
	return uwf_rr_session_request(session, "QStartNoAckMode");
}

struct uwf_error *uwf_rr_session_start(struct uwf_rr_session *session,
				       const struct uwf_rr_tool *tool,
				       const struct uwf_rr_trace *trace,
				       const struct uwf_rr_image *image,
				       const struct uwf_observer *observer)
{
	*session = UWF_RR_SESSION_INIT;
	session->tool = tool;
	session->observer = observer;
	session->pid = image->pid;
	UWF_FORMAT(pid, "%" PRIu32, image->pid);
	UWF_FORMAT(event, "%" PRIu64, uwf_max(image->start_event, 1));
	// Whoever connects can run code as this user, so rr listens on loopback, and only once.
	const char *argv[] = {tool->program, "replay", "-q", "-h",  LOOPBACK,	 "-s", "0",
			      "-f",	     pid,      "-g", event, trace->path, NULL};
	UWF_TRY(uwf_child_start(&session->rr, argv, NULL, 0));
	uint16_t port = 0;
	UWF_TRY(await_port(session, &port));
	return connect_to(session, port);
}

void uwf_rr_session_stop(struct uwf_rr_session *session)
{
	// Once its debugger has gone, rr kills and reaps what it was replaying, and exits.
	if (session->socket_fd >= 0 && !session->observer->interrupted()) {
		uwf_fd_close(&session->socket_fd);
		uwf_child_wait(&session->rr, EXIT_PATIENCE_MS);
	}
	uwf_fd_close(&session->socket_fd);
	uwf_child_deinit(&session->rr);
	uwf_bytes_deinit(&session->received);
	uwf_bytes_deinit(&session->reply);
}

static struct uwf_error *await_reply(struct uwf_rr_session *session)
{
	struct uwf_bytes *received = &session->received;
	while (!uwf_remote_unframe(received, &session->reply)) {
		UWF_TRY(check_interrupt(session));
		if (!uwf_child_poll(&session->rr, session->socket_fd,
				    session->on_wait ? CLOSE_POLL_MS : POLL_MS)) {
			if (uwf_child_wait(&session->rr, 0))
				return explain_end(session);
			if (session->on_wait)
				session->on_wait(session->wait_context);
			continue;
		}
		ssize_t got = read(session->socket_fd, uwf_bytes_extend(received, CHUNK_SIZE),
				   CHUNK_SIZE);
		received->size -= CHUNK_SIZE - (got > 0 ? (size_t)got : 0);
		if (got <= 0 || received->size > REPLY_MAX_SIZE)
			return explain_end(session);
	}
	return NULL;
}

static struct uwf_error *send_framed(struct uwf_rr_session *session,
				     const struct uwf_bytes *packets)
{
	ssize_t size = send(session->socket_fd, packets->data, packets->size, MSG_NOSIGNAL);
	return size == (ssize_t)packets->size ? NULL : explain_end(session);
}

static struct uwf_error *send_packet(struct uwf_rr_session *session, const char *payload)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes packet = {0};
	uwf_remote_frame(payload, &packet);
	return send_framed(session, &packet);
}

struct uwf_error *uwf_rr_session_request(struct uwf_rr_session *session, const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes payload = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&payload, format, args));
	UWF_TRY(send_packet(session, uwf_bytes_text(&payload)));
	return await_reply(session);
}

struct uwf_error *uwf_rr_session_resume(struct uwf_rr_session *session)
{
	return send_packet(session, "vCont;c");
}

struct uwf_error *uwf_rr_session_step(struct uwf_rr_session *session)
{
	return send_packet(session, "vCont;s");
}

struct uwf_error *uwf_rr_session_await_stop(struct uwf_rr_session *session,
					    struct uwf_remote_stop *stop_out)
{
	UWF_TRY(await_reply(session));
	*stop_out = uwf_remote_parse_stop(uwf_bytes_text(&session->reply));
	if (session->tid != stop_out->tid)
		session->live_tid = -1;
	session->tid = stop_out->tid;
	return NULL;
}

struct uwf_error *uwf_rr_session_continue(struct uwf_rr_session *session,
					  struct uwf_remote_stop *stop_out)
{
	session->live_tid = -1;
	UWF_TRY(uwf_rr_session_resume(session));
	return uwf_rr_session_await_stop(session, stop_out);
}

struct uwf_error *uwf_rr_session_seek(struct uwf_rr_session *session, uint64_t event)
{
	// This is gdb's `run EVENT`, which stops when that event is over.
	char number[24], hex[2 * sizeof(number)];
	snprintf(number, sizeof(number), "%" PRIu64, uwf_max(event, 2) - 1);
	uwf_hex_encode(number, strlen(number), hex);
	session->live_tid = -1;
	// A bare `run` goes to a checkpoint of the last place, and spares a replay from the start.
	UWF_TRY(event == session->sought_event ? uwf_rr_session_request(session, "vRun;")
					       : uwf_rr_session_request(session, "vRun;;%s", hex));
	session->sought_event = event;
	session->tid = uwf_remote_parse_thread(uwf_bytes_text(&session->reply));
	return NULL;
}

bool uwf_rr_session_owns(const struct uwf_rr_session *session, pid_t tid)
{
	return uwf_proc_descends_from((pid_t)uwf_proc_status_number(tid, "TracerPid", 10),
				      session->rr.pid);
}

/**
 * An older rr takes the name and arguments of one of its own commands in hex, and aborts on other
 * text. A newer one takes a plain name, and aborts without a thread. Both survive a hex name with
 * the thread after it, and the newer one then quotes that name as unknown.
 */
static void frame_command(const struct uwf_rr_session *session, const char *name, uint32_t tid,
			  struct uwf_bytes *packets)
{
	char hex_name[ANSWER_SIZE];
	uwf_hex_encode(name, strlen(name), hex_name);
	UWF_FORMAT(payload, "qRRCmd:%s:%010" PRIu32, session->takes_plain_names ? name : hex_name,
		   tid);
	uwf_remote_frame(payload, packets);
}

static void decode_answer(struct uwf_rr_session *session, char answer[ANSWER_SIZE])
{
	size_t length = uwf_min(session->reply.size / 2, ANSWER_SIZE - 1);
	answer[uwf_hex_decode(uwf_bytes_text(&session->reply), length, answer) ? length : 0] = '\0';
}

static struct uwf_error *run_command(struct uwf_rr_session *session, const char *name,
				     char answer[ANSWER_SIZE])
{
	char hex_name[ANSWER_SIZE];
	uwf_hex_encode(name, strlen(name), hex_name);
	for (;;) {
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes packet = {0};
		frame_command(session, name, session->tid, &packet);
		UWF_TRY(send_framed(session, &packet));
		UWF_TRY(await_reply(session));
		decode_answer(session, answer);
		if (session->takes_plain_names || !strstr(answer, hex_name))
			return NULL;
		session->takes_plain_names = true;
	}
}

static pid_t ask_live_tid(struct uwf_rr_session *session)
{
	char answer[ANSWER_SIZE];
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = run_command(session, "when-tid", answer);
	pid_t tid = 0;
	if (err || sscanf(answer, "Current tid: %d", &tid) != 1 ||
	    (tid != session->checked_tid && !uwf_rr_session_owns(session, tid)))
		return 0;
	return session->checked_tid = tid;
}

static struct uwf_error *select_thread(struct uwf_rr_session *session, uint32_t tid)
{
	if (session->tid == tid)
		return NULL;
	UWF_TRY(uwf_rr_session_request(session, "Hg%" PRIx32, tid));
	if (strcmp(uwf_bytes_text(&session->reply), "OK") != 0)
		return uwf_error_create("rr has no thread %" PRIu32, tid);
	session->tid = tid;
	session->live_tid = -1;
	return NULL;
}

/** An older rr answers `when` with the event that is under way, and a newer with the one before. */
static struct uwf_error *note_event(struct uwf_rr_session *session, const char *answer)
{
	uint64_t event;
	if (sscanf(answer, "Current event: %" SCNu64, &event) == 1 && event)
		session->done_event = event - 1;
	else if (sscanf(answer, "Completed event: %" SCNu64, &session->done_event) != 1)
		return uwf_error_create("rr does not tell which event it has reached");
	return NULL;
}

/**
 * rr looks for a request after each step of its replay, and a step ends one event at most. So each
 * request to continue that has another right behind it takes one step, and the question at the end
 * leaves rr waiting. The selected thread must outlive these steps.
 */
static struct uwf_error *take_steps(struct uwf_rr_session *session, uint64_t count)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes packets = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes step = {0};
	uwf_remote_frame("vCont;c", &step);
	while (count--)
		uwf_bytes_put(&packets, step.data, step.size);
	frame_command(session, "when", session->tid, &packets);
	UWF_TRY(send_framed(session, &packets));
	// A signal to the followed process is still reported, and selects its thread.
	for (;;) {
		UWF_TRY(await_reply(session));
		uint32_t tid = uwf_remote_parse_thread(uwf_bytes_text(&session->reply));
		if (!tid)
			break;
		// rr holds its next reply back until this one is acknowledged, which may take 40
		// ms.
		setsockopt(session->socket_fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
		session->live_tid = tid == session->tid ? session->live_tid : -1;
		session->tid = tid;
	}
	char answer[ANSWER_SIZE];
	decode_answer(session, answer);
	return note_event(session, answer);
}

struct uwf_error *uwf_rr_session_ask_event(struct uwf_rr_session *session)
{
	char answer[ANSWER_SIZE];
	UWF_TRY(run_command(session, "when", answer));
	return note_event(session, answer);
}

struct uwf_error *uwf_rr_session_run_to(struct uwf_rr_session *session, struct uwf_rr_goal goal,
					bool *is_reached_out)
{
	if (!session->done_event) {
		UWF_TRY(select_thread(session, session->pid));
		UWF_TRY(uwf_rr_session_ask_event(session));
	}
	bool is_reached = false;
	for (bool is_first = true; session->done_event < goal.event; is_first = false) {
		// Nearly every event takes two steps or more, so a near goal is approached at once.
		uint64_t left = goal.event - session->done_event;
		bool is_guess =
			is_first && left > 1 && left <= NEAR_EVENTS_MAX && !session->has_overshot;
		UWF_TRY(select_thread(session, goal.is_running ? goal.tid : session->pid));
		UWF_TRY(take_steps(session, is_guess ? 2 * left - 1 : uwf_min(left, STEPS_MAX)));
		// After a guess, some of those steps may have gone into the next event.
		is_reached = !is_guess && session->done_event == goal.event;
		session->has_overshot |= is_guess && session->done_event >= goal.event;
	}
	if (is_reached)
		UWF_TRY(select_thread(session, goal.tid));
	*is_reached_out = is_reached;
	return NULL;
}

size_t uwf_rr_session_read(struct uwf_rr_session *session, uint64_t addr, uint8_t *buf, size_t size)
{
	// Reading the replayed process directly avoids rr's hex encoding, which is slow.
	if (session->live_tid < 0)
		session->live_tid = ask_live_tid(session);
	size_t done = session->live_tid ? uwf_thread_read(session->live_tid, addr, buf, size) : 0;
	while (done < size) {
		size_t part = uwf_min(size - done, CHUNK_SIZE);
		UWF_AUTO(uwf_error_destroyp)
		struct uwf_error *err =
			uwf_rr_session_request(session, "m%" PRIx64 ",%zx", addr + done, part);
		size_t got =
			err || session->reply.size % 2 ? 0 : uwf_min(session->reply.size / 2, part);
		if (!got || !uwf_hex_decode(uwf_bytes_text(&session->reply), got, buf + done))
			break;
		done += got;
	}
	return done;
}

/** The number in a reply to a file request, or -1. */
static int64_t file_result(struct uwf_rr_session *session)
{
	const char *reply = uwf_bytes_text(&session->reply);
	return reply[0] == 'F' ? strtoll(reply + 1, NULL, 16) : -1;
}

struct uwf_error *uwf_rr_session_maps(struct uwf_rr_session *session, uint32_t pid,
				      struct uwf_bytes *text)
{
	char path[64], hex_path[2 * sizeof(path)];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task/%" PRIu32 "/maps", pid, session->tid);
	uwf_hex_encode(path, strlen(path), hex_path);
	UWF_TRY(uwf_rr_session_request(session, "vFile:setfs:0"));
	UWF_TRY(uwf_rr_session_request(session, "vFile:open:%s,0,0", hex_path));
	int64_t fd = file_result(session), got = fd < 0 ? -1 : CHUNK_SIZE;
	for (text->size = 0; got == CHUNK_SIZE && text->size < REPLY_MAX_SIZE;) {
		UWF_TRY(uwf_rr_session_request(session, "vFile:pread:%" PRIx64 ",%x,%zx",
					       (uint64_t)fd, (unsigned)CHUNK_SIZE, text->size));
		got = file_result(session);
		if (got > 0 && (uint64_t)got < session->reply.size)
			uwf_bytes_put(text, session->reply.data + session->reply.size - got,
				      (size_t)got);
		else if (got)
			got = -1;
	}
	if (got < 0 || !text->size)
		return uwf_error_hint(
			uwf_error_create("rr does not give the mappings of process %" PRIu32, pid),
			"Use rr 5.6 or later.");
	return uwf_rr_session_request(session, "vFile:close:%" PRIx64, (uint64_t)fd);
}
