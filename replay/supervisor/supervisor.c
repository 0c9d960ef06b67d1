#include "replay/supervisor/supervisor.h"

#include "base/text.h"
#include "replay/input_kind.h"
#include "verdict/judge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_PATIENCE_MS = 1000, QUOTE_MAX_SIZE = 600 };

// How long a worker may be silent between runs.
enum { IDLE_MAX_MS = 60000 };
// What a worker may use for itself, on top of the target's limit.
#define OWN_MEMORY_SIZE (UINT64_C(256) << 20)

struct uwf_error *uwf_supervisor_init(struct uwf_supervisor *supervisor,
				      const struct uwf_target_spec *spec)
{
	*supervisor = (struct uwf_supervisor){
		.spec = *spec, .control_fd = -1, .worker = UWF_CHILD_INIT, .socket_fd = -1};
	UWF_TRY(uwf_batch_init(&supervisor->batch));
	supervisor->control = uwf_control_create(&supervisor->control_fd);
	return supervisor->control ? NULL : uwf_batch_sharing_error();
}

void uwf_supervisor_deinit(struct uwf_supervisor *supervisor)
{
	uwf_supervisor_stop(supervisor);
	uwf_child_deinit(&supervisor->worker);
	if (supervisor->control)
		munmap(supervisor->control, sizeof(struct uwf_control));
	uwf_fd_close(&supervisor->control_fd);
	uwf_batch_deinit(&supervisor->batch);
}

void uwf_supervisor_stop(struct uwf_supervisor *supervisor)
{
	uwf_child_stop(&supervisor->worker);
	uwf_fd_close(&supervisor->socket_fd);
}

static void publish_settings(struct uwf_supervisor *supervisor)
{
	struct uwf_control *control = supervisor->control;
	control->canary = UWF_CONTROL_CANARY;
	control->batch_version = supervisor->batch.version;
	control->batch_size = supervisor->batch.size;
	control->timeout_ms = supervisor->spec.timeout_ms;
	control->memory_limit_size = supervisor->spec.memory_limit_size;
	control->stack_budget_size = supervisor->spec.stack_budget_size;
	control->stack_choice = supervisor->spec.stack_choice;
	control->copy_pid = 0;
	control->hung_beat = control->has_entered = control->limit_ms = control->results_size = 0;
	supervisor->watchdog = (struct uwf_watchdog){.checked_at = uwf_clock_seconds()};
}

struct uwf_error *uwf_supervisor_connect(struct uwf_supervisor *supervisor,
					 int fds_out[UWF_WORKER_FD_COUNT])
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return uwf_error_from_errno("cannot make a socket for a worker");
	supervisor->socket_fd = ends[0];
	const int fds[] = {ends[1], supervisor->batch.modules_fd, supervisor->batch.cases_fd,
			   supervisor->control_fd};
	memcpy(fds_out, fds, sizeof(fds));
	return NULL;
}

struct uwf_error *uwf_supervisor_start(struct uwf_supervisor *supervisor,
				       const struct uwf_strings *command,
				       const struct uwf_strings *arguments)
{
	uwf_supervisor_stop(supervisor);
	uwf_child_deinit(&supervisor->worker);
	publish_settings(supervisor);
	size_t count = command->count + (arguments ? arguments->count : 0);
	UWF_AUTO(uwf_freep) const char **argv = uwf_alloc(count + 1, sizeof(*argv));
	for (size_t i = 0; i < count; i++)
		argv[i] = i < command->count ? command->items[i]
					     : arguments->items[i - command->count];
	int fds[UWF_WORKER_FD_COUNT] = {0};
	UWF_TRY(uwf_supervisor_connect(supervisor, fds));
	struct uwf_error *err = uwf_child_start(&supervisor->worker, argv, fds, UWF_COUNT(fds));
	close(fds[0]);
	UWF_TRY(err);

	struct uwf_worker_event event = uwf_supervisor_await(supervisor);
	if (event.kind == UWF_WORKER_MESSAGE && event.message.type == UWF_MESSAGE_READY)
		return NULL;
	const char *name = supervisor->spec.name;
	err = uwf_error_wrap(uwf_supervisor_failure(supervisor, &event), "loading the target %s",
			     name);
	const struct uwf_bundled_target *bundled = uwf_bundled_target_find(name);
	if (uwf_text_starts(name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(err, UWF_PROGRAM_HINT);
	if (supervisor->control->emulated_machine)
		return uwf_error_hint(
			err, "Set QEMU_LD_PREFIX to a folder that has the target's aarch64 "
			     "libraries, such as one from 'scripts/aarch64-sysroot DIR'.");
	return bundled ? uwf_error_hint(err, "Install its library: 'apt install %s'.",
					bundled->package)
		       : uwf_error_hint(
				 err, "'unwindfuzz init' writes a working plug-in to start from.");
}

void uwf_supervisor_send(struct uwf_supervisor *supervisor, struct uwf_message message)
{
	publish_settings(supervisor);
	send(supervisor->socket_fd, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static enum uwf_worker_event_kind watch(struct uwf_supervisor *supervisor)
{
	struct uwf_control *control = supervisor->control;
	if (uwf_clock_seconds() - supervisor->watchdog.checked_at < UWF_WATCHDOG_TICK_MS / 2000.0)
		return UWF_WORKER_BUSY;
	if (uwf_child_wait(&supervisor->worker, 0))
		return UWF_WORKER_DIED;
	// The target can write any number here, so it counts only inside the worker's process
	// group.
	pid_t pid = control->copy_pid;
	if (pid <= 0 || getpgid(pid) != supervisor->worker.pid)
		pid = supervisor->worker.pid;
	uint64_t limit_ms = control->limit_ms;
	limit_ms = limit_ms ? uwf_min(limit_ms, supervisor->spec.timeout_ms) : IDLE_MAX_MS;
	if (!uwf_control_watch(control, &supervisor->watchdog, pid, limit_ms))
		return UWF_WORKER_STALLED;
	uint64_t allowed_size = supervisor->spec.memory_limit_size + OWN_MEMORY_SIZE;
	return supervisor->watchdog.memory_size > allowed_size ? UWF_WORKER_OVER_MEMORY
							       : UWF_WORKER_BUSY;
}

/** What a target writes to a descriptor that is not its own is no message. */
static enum uwf_worker_event_kind receive(struct uwf_supervisor *supervisor,
					  struct uwf_message *message)
{
	ssize_t size =
		recv(supervisor->socket_fd, message, sizeof(*message), MSG_DONTWAIT | MSG_TRUNC);
	if (size <= 0) {
		uwf_child_wait(&supervisor->worker, EXIT_PATIENCE_MS);
		return UWF_WORKER_DIED;
	}
	return size == sizeof(*message) && message->type >= UWF_MESSAGE_READY &&
			       message->type <= UWF_MESSAGE_REQUEST
		       ? UWF_WORKER_MESSAGE
		       : watch(supervisor);
}

struct uwf_worker_event uwf_supervisor_wait(struct uwf_supervisor *supervisor)
{
	const struct uwf_control *control = supervisor->control;
	struct uwf_worker_event event = {0};
	// A fuzzer starts at once, so the canary may be broken before its first message is read.
	bool was_intact = control->canary == UWF_CONTROL_CANARY;
	event.kind =
		uwf_child_poll(&supervisor->worker, supervisor->socket_fd, UWF_WATCHDOG_TICK_MS)
			? receive(supervisor, &event.message)
			: watch(supervisor);
	if (event.kind == UWF_WORKER_BUSY && was_intact)
		return event;
	if (event.kind == UWF_WORKER_MESSAGE &&
	    (control->canary == UWF_CONTROL_CANARY || event.message.type == UWF_MESSAGE_READY))
		return event;
	uwf_supervisor_stop(supervisor);
	if (control->canary != UWF_CONTROL_CANARY)
		event.kind = UWF_WORKER_OVERWRITTEN;
	event.in_target = control->limit_ms || event.kind == UWF_WORKER_OVERWRITTEN;
	event.after_target = event.in_target || control->has_entered;
	return event;
}

struct uwf_worker_event uwf_supervisor_await(struct uwf_supervisor *supervisor)
{
	struct uwf_worker_event event;
	do
		event = uwf_supervisor_wait(supervisor);
	while (event.kind == UWF_WORKER_BUSY);
	return event;
}

struct uwf_result uwf_supervisor_verdict(const struct uwf_supervisor *supervisor,
					 const struct uwf_worker_event *event)
{
	if (event->kind == UWF_WORKER_STALLED)
		return uwf_judge_ending(UWF_RUN_OVER_TIME,
					"it did not return, and could not be interrupted");
	if (event->kind == UWF_WORKER_OVER_MEMORY)
		return uwf_judge_ending(UWF_RUN_OVER_MEMORY,
					"its memory grew past the limit of %" PRIu64 " MiB",
					supervisor->spec.memory_limit_size >> 20);
	if (event->kind == UWF_WORKER_OVERWRITTEN)
		return uwf_judge_ending(UWF_RUN_DIED, "it wrote over the worker's own memory");
	int status = supervisor->worker.status;
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	struct uwf_result result = uwf_judge_ending(UWF_RUN_DIED, "the process %s", end);
	result.fault.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
	return result;
}

struct uwf_error *uwf_supervisor_failure(struct uwf_supervisor *supervisor,
					 const struct uwf_worker_event *event)
{
	uwf_supervisor_stop(supervisor);
	if (event->kind == UWF_WORKER_MESSAGE) {
		UWF_AUTO(uwf_freep) char *text = UWF_CONTROL_TEXT(supervisor->control->text);
		return uwf_error_create("%s", event->message.type == UWF_MESSAGE_FAILED
						      ? text
						      : "the worker sent a message out of turn");
	}
	UWF_AUTO(uwf_result_deinit)
	struct uwf_result end = uwf_supervisor_verdict(supervisor, event);
	struct uwf_bytes *output = &supervisor->worker.output;
	while (output->size && output->data[output->size - 1] == '\n')
		output->size--;
	size_t skipped = output->size - uwf_min(output->size, QUOTE_MAX_SIZE);
	return uwf_error_hint(uwf_error_create("the worker failed outside any case: %s%s%s",
					       end.detail, output->size ? ", after saying: " : "",
					       uwf_bytes_text(output) + skipped),
			      "'unwindfuzz doctor' shows what works on this machine.");
}
