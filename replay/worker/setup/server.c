#include "replay/worker/setup/server.h"

#include "base/file.h"
#include "process/launch.h"
#include "replay/worker/channel.h"
#include "replay/worker/setup/resources.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Each holds all the memory that its `setup` has filled.
enum { SERVERS_MAX = 16 };

struct job {
	uint32_t case_index, filler_index;
};

/** A server's first message. */
struct greeting {
	uint32_t inputs, is_ready;
};

struct server {
	/** 0 if the cases with this key need a call of `setup` each. */
	pid_t pid;
	int fd;
	/** As for uwf_run_setup_key(). */
	unsigned inputs;
	uint64_t key;
};

/** The one that was used last comes first. */
static struct server servers[SERVERS_MAX];
static size_t server_count;

/** In a server: its end of the socket, and the signals that `setup` left blocked. */
static int own_fd = -1;
static sigset_t own_mask;

static bool put(int fd, const void *message, size_t size)
{
	return TEMP_FAILURE_RETRY(send(fd, message, size, MSG_NOSIGNAL)) == (ssize_t)size;
}

static bool get(int fd, void *message, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(fd, message, size, 0)) == (ssize_t)size;
}

static void enter_copy(void)
{
	if (own_fd >= 0)
		sigprocmask(SIG_SETMASK, &own_mask, NULL);
	uwf_fd_close(&own_fd);
}

/** A timer that `setup` has started must not run the handler here, and change later results. */
static void block_signals(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &own_mask);
	pthread_atfork(NULL, NULL, enter_copy);
}

__attribute__((noreturn)) static void serve(const struct uwf_loaded_case *first,
					    unsigned filler_index, uwf_job_runner *run, bool forks)
{
	struct uwf_control *control = uwf_current.control;
	struct uwf_loaded_batch *batch = first->batch;
	struct uwf_resources resources = {0};
	control->copy_pid = getpid();
	uwf_resources_begin(&resources);
	bool is_ready =
		uwf_run_shared_setup(first, filler_index) &&
		(!forks || (!uwf_current.setup.watches_forks && uwf_resources_end(&resources)));
	if (forks && is_ready)
		block_signals();
	put(own_fd, &(struct greeting){uwf_current.setup.inputs, is_ready},
	    sizeof(struct greeting));
	for (struct job job; is_ready && get(own_fd, &job, sizeof(job));) {
		struct uwf_error *err =
			uwf_loaded_batch_update(batch, control->batch_version, control->batch_size);
		if (err || job.case_index >= batch->count)
			uwf_channel_fail("%s", err ? err->message : "a case is missing");
		uwf_resources_reset(&resources);
		uint32_t flags =
			run(&batch->cases[job.case_index], UWF_MODE_EXACT, job.filler_index);
		put(own_fd, &flags, sizeof(flags));
	}
	_exit(0);
}

static void stop(struct server *server)
{
	if (server->pid)
		uwf_pid_kill(server->pid);
	server->pid = 0;
	uwf_fd_close(&server->fd);
}

/** A child of the target may hold the socket open, so the server's end is looked for too. */
static void await_answer(const struct server *server, void *answer, size_t size)
{
	ssize_t got;
	do
		got = recv(server->fd, answer, size, 0);
	while (got < 0 && (errno == EINTR || errno == EAGAIN) && !uwf_pid_has_ended(server->pid));
	// One that has refused ends as soon as it has said so.
	if (got != (ssize_t)size && recv(server->fd, answer, size, MSG_DONTWAIT) != (ssize_t)size)
		uwf_status_exit(uwf_pid_reap(server->pid));
	uwf_current.control->copy_pid = 0;
}

static struct server start(const struct uwf_loaded_case *loaded, unsigned filler_index,
			   uwf_job_runner *run, bool forks)
{
	const struct timeval patience = {.tv_usec = UWF_WATCHDOG_TICK_MS * 1000L};
	int ends[2];
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0
			    ? uwf_launch_fork(SIGKILL)
			    : -1;
	if (pid < 0)
		uwf_channel_fail("cannot fork: %s", strerror(errno));
	close(ends[!!pid]);
	if (!pid) {
		UWF_EACH(other, servers, server_count)
			uwf_fd_close(&other->fd);
		own_fd = ends[1];
		serve(loaded, filler_index, run, forks);
	}
	struct server server = {.pid = pid, .fd = ends[0]};
	setsockopt(server.fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	struct greeting greeting;
	await_answer(&server, &greeting, sizeof(greeting));
	server.inputs = greeting.inputs;
	server.key = uwf_run_setup_key(loaded, filler_index, server.inputs);
	if (!greeting.is_ready)
		stop(&server);
	return server;
}

/** Returns `server_count` if there is none. */
static size_t find(const struct uwf_loaded_case *loaded, unsigned filler_index)
{
	uint64_t key = 0;
	size_t index = 0;
	for (; index < server_count; index++) {
		if (!index || servers[index].inputs != servers[index - 1].inputs)
			key = uwf_run_setup_key(loaded, filler_index, servers[index].inputs);
		if (servers[index].key == key)
			break;
	}
	return index;
}

bool uwf_server_run(const struct uwf_loaded_case *loaded, unsigned filler_index,
		    uwf_job_runner *run, bool forks, uint32_t *flags_out)
{
	size_t index = find(loaded, filler_index);
	if (index == SERVERS_MAX)
		stop(&servers[index = --server_count]);
	struct server server =
		index < server_count ? servers[index] : start(loaded, filler_index, run, forks);
	server_count += index == server_count;
	memmove(servers + 1, servers, index * sizeof(*servers));
	servers[0] = server;
	if (!server.pid)
		return false;
	uwf_current.control->copy_pid = server.pid;
	put(server.fd, &(struct job){loaded->index, filler_index}, sizeof(struct job));
	await_answer(&server, flags_out, sizeof(*flags_out));
	return true;
}
