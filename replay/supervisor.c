#include "replay/supervisor.h"

#include "core/file.h"
#include "core/observer.h"
#include "core/text.h"
#include "corpus/capture/process.h"
#include "replay/diet.h"
#include "replay/in_place/stage.h"
#include "replay/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICK_MS = 10, EXIT_PATIENCE_MS = 1000, QUOTE_MAX_SIZE = 600 };

// How long a worker may ignore UWF_HANG_SIGNAL, and how long it may be silent between runs.
#define GRACE_SECONDS 0.5
#define IDLE_MAX_SECONDS 60.0
// What a worker may use for itself, on top of the target's limit.
#define OWN_MEMORY_SIZE (UINT64_C(256) << 20)

struct uwf_error *uwf_supervisor_init(struct uwf_supervisor *supervisor, const char *program,
				      const struct uwf_target_spec *spec)
{
	*supervisor = (struct uwf_supervisor){
		.spec = *spec,
		.program = program,
		.control_fd = memfd_create("uwf-control", MFD_CLOEXEC),
		.worker = UWF_CHILD_INIT,
		.socket_fd = -1,
	};
	UWF_TRY(uwf_deck_init(&supervisor->deck));
	UWF_TRY(uwf_plugin_init(&supervisor->plugin, spec));
	void *control = MAP_FAILED;
	if (ftruncate(supervisor->control_fd, sizeof(struct uwf_control)) == 0)
		control = mmap(NULL, sizeof(struct uwf_control), PROT_READ | PROT_WRITE, MAP_SHARED,
			       supervisor->control_fd, 0);
	if (control == MAP_FAILED)
		return uwf_deck_sharing_error();
	supervisor->control = control;
	supervisor->control->seal = UWF_CONTROL_SEAL;
	return NULL;
}

void uwf_supervisor_deinit(struct uwf_supervisor *supervisor)
{
	uwf_supervisor_stop(supervisor);
	uwf_child_deinit(&supervisor->worker);
	if (supervisor->control)
		munmap(supervisor->control, sizeof(struct uwf_control));
	uwf_fd_close(&supervisor->control_fd);
	uwf_deck_deinit(&supervisor->deck);
	uwf_plugin_deinit(&supervisor->plugin);
}

void uwf_supervisor_stop(struct uwf_supervisor *supervisor)
{
	uwf_child_stop(&supervisor->worker);
	uwf_fd_close(&supervisor->socket_fd);
}

static void publish_settings(struct uwf_supervisor *supervisor)
{
	struct uwf_control *control = supervisor->control;
	control->seal = UWF_CONTROL_SEAL;
	control->deck_version = supervisor->deck.version;
	control->deck_size = supervisor->deck.size;
	control->timeout_ms = supervisor->spec.timeout_ms;
	control->memory_limit_size = supervisor->spec.memory_limit_size;
	control->stack_budget_size = supervisor->spec.stack_budget_size;
	control->stack_choice = supervisor->spec.stack_choice;
	control->copy_pid = 0;
	control->hung_beat = control->has_entered = control->limit_ms = control->results_size = 0;
	supervisor->stalled_seconds = 0;
	supervisor->checked_at = uwf_clock_seconds();
}

static struct uwf_error *spawn(struct uwf_supervisor *supervisor, const struct uwf_strings *command,
			       char *const *arguments, size_t argument_count)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return uwf_error_from_errno("cannot make a socket for a worker");
	supervisor->socket_fd = ends[0];
	UWF_AUTO(uwf_fd_close) int worker_end = ends[1];
	UWF_AUTO(uwf_freep)
	const char **argv = uwf_alloc(command->count + argument_count + 1, sizeof(*argv));
	for (size_t i = 0; i < command->count + argument_count; i++)
		argv[i] = i < command->count ? command->items[i] : arguments[i - command->count];
	uwf_plugin_describe(&supervisor->plugin, &supervisor->spec, supervisor->control);
	const int fds[] = {worker_end, supervisor->deck.modules_fd, supervisor->deck.cases_fd,
			   supervisor->control_fd};
	return uwf_child_start(&supervisor->worker, argv, fds, UWF_COUNT(fds));
}

struct uwf_error *uwf_supervisor_start(struct uwf_supervisor *supervisor, char *const *arguments,
				       size_t argument_count)
{
	uwf_supervisor_stop(supervisor);
	uwf_child_deinit(&supervisor->worker);
	publish_settings(supervisor);
	supervisor->cpu_seconds = 0;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings command = {0};
	UWF_TRY(uwf_launch_plan(supervisor, &command));
	UWF_TRY(spawn(supervisor, &command, arguments, argument_count));
	struct uwf_event event;
	do
		event = uwf_supervisor_wait(supervisor);
	while (event.kind == UWF_EVENT_NONE);
	if (event.kind == UWF_EVENT_MESSAGE && event.message.type == UWF_MESSAGE_READY)
		return NULL;
	struct uwf_error *err = uwf_error_wrap(uwf_supervisor_failure(supervisor, &event),
					       "loading the target %s", supervisor->spec.name);
	if (uwf_text_starts(supervisor->spec.name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(err, UWF_PROGRAM_HINT);
	const struct uwf_bundled_target *bundled = uwf_bundled_target_find(supervisor->spec.name);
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

static double cpu_seconds(pid_t pid)
{
	clockid_t clock;
	struct timespec used = {0};
	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static bool is_asleep(pid_t pid)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *stat = uwf_proc_read(pid, "stat", &text);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	return name_end && strncmp(name_end, ") R", 3) != 0 && strncmp(name_end, ") D", 3) != 0;
}

static bool is_bloated(const struct uwf_supervisor *supervisor, pid_t pid)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *statm = uwf_proc_read(pid, "statm", &text);
	uint64_t resident, shared;
	return statm && sscanf(statm, "%*u %" SCNu64 " %" SCNu64, &resident, &shared) == 2 &&
	       (resident - shared) * (uint64_t)getpagesize() >
		       supervisor->spec.memory_limit_size + OWN_MEMORY_SIZE;
}

/** Time spent waiting for a busy machine's CPU or disk does not count, so load makes no hangs. */
static enum uwf_event_kind check(struct uwf_supervisor *supervisor, double elapsed_seconds)
{
	struct uwf_control *control = supervisor->control;
	// The target can write any number here, so it counts only within the worker's process
	// group.
	pid_t pid = control->copy_pid;
	if (pid <= 0 || getpgid(pid) != supervisor->worker.pid)
		pid = supervisor->worker.pid;
	double used = cpu_seconds(pid), used_before = supervisor->cpu_seconds;
	uint64_t beat = control->beat, limit_ms = control->limit_ms;
	supervisor->cpu_seconds = used;
	if (beat != supervisor->beat || pid != supervisor->watched_pid)
		supervisor->stalled_seconds = 0;
	else
		supervisor->stalled_seconds +=
			is_asleep(pid) ? elapsed_seconds : used - used_before;
	supervisor->beat = beat;
	supervisor->watched_pid = pid;

	double limit = limit_ms ? (double)uwf_min(limit_ms, supervisor->spec.timeout_ms) / 1000
				: IDLE_MAX_SECONDS;
	if (limit_ms && supervisor->stalled_seconds >= limit) {
		control->hung_beat = beat;
		kill(pid, UWF_HANG_SIGNAL);
	}
	if (supervisor->stalled_seconds >= limit + GRACE_SECONDS)
		return UWF_EVENT_STALLED;
	return is_bloated(supervisor, pid) ? UWF_EVENT_BLOATED : UWF_EVENT_NONE;
}

static struct uwf_event on_message(struct uwf_supervisor *supervisor, struct uwf_message message)
{
	if (message.type != UWF_MESSAGE_ERRAND || !supervisor->spec.in_place.stage)
		return (struct uwf_event){.kind = UWF_EVENT_MESSAGE, .message = message};
	uwf_stage_serve(supervisor->spec.in_place.stage, supervisor->control);
	uwf_supervisor_send(supervisor, (struct uwf_message){.type = UWF_MESSAGE_CONTINUE});
	return (struct uwf_event){.kind = UWF_EVENT_NONE};
}

static enum uwf_event_kind watch(struct uwf_supervisor *supervisor)
{
	double elapsed = uwf_clock_seconds() - supervisor->checked_at;
	if (elapsed < TICK_MS / 2000.0)
		return UWF_EVENT_NONE;
	supervisor->checked_at += elapsed;
	// A longer pause is this process's own, as after Ctrl-Z.
	elapsed = elapsed < TICK_MS / 500.0 ? elapsed : TICK_MS / 500.0;
	return uwf_child_wait(&supervisor->worker, 0) ? UWF_EVENT_DIED : check(supervisor, elapsed);
}

/** What a target writes to a descriptor that is not its own is no message. */
static enum uwf_event_kind receive(struct uwf_supervisor *supervisor, struct uwf_message *message)
{
	ssize_t size =
		recv(supervisor->socket_fd, message, sizeof(*message), MSG_DONTWAIT | MSG_TRUNC);
	if (size <= 0) {
		uwf_child_wait(&supervisor->worker, EXIT_PATIENCE_MS);
		return UWF_EVENT_DIED;
	}
	return size == sizeof(*message) && message->type >= UWF_MESSAGE_READY &&
			       message->type <= UWF_MESSAGE_RELAY
		       ? UWF_EVENT_MESSAGE
		       : watch(supervisor);
}

struct uwf_event uwf_supervisor_wait(struct uwf_supervisor *supervisor)
{
	const struct uwf_control *control = supervisor->control;
	struct uwf_event event = {0};
	// A fuzzer starts at once, so the seal may be broken before its first message is read.
	bool was_sealed = control->seal == UWF_CONTROL_SEAL;
	event.kind = uwf_child_poll(&supervisor->worker, supervisor->socket_fd, TICK_MS)
			     ? receive(supervisor, &event.message)
			     : watch(supervisor);
	if (event.kind == UWF_EVENT_NONE && was_sealed)
		return event;
	if (event.kind == UWF_EVENT_MESSAGE &&
	    (control->seal == UWF_CONTROL_SEAL || event.message.type == UWF_MESSAGE_READY))
		return on_message(supervisor, event.message);
	uwf_supervisor_stop(supervisor);
	if (control->seal != UWF_CONTROL_SEAL)
		event.kind = UWF_EVENT_SCRIBBLED;
	event.in_target = control->limit_ms || event.kind == UWF_EVENT_SCRIBBLED;
	event.after_target = event.in_target || control->has_entered;
	return event;
}

struct uwf_result uwf_supervisor_verdict(const struct uwf_supervisor *supervisor,
					 const struct uwf_event *event)
{
	if (event->kind == UWF_EVENT_STALLED)
		return (struct uwf_result){
			.verdict = UWF_VERDICT_HANG,
			.detail = uwf_alloc_string(
				"it did not return, and could not be interrupted")};
	if (event->kind == UWF_EVENT_BLOATED)
		return (struct uwf_result){
			.verdict = UWF_VERDICT_OOM,
			.detail = uwf_alloc_format("its memory grew past the limit of %" PRIu64
						   " MiB",
						   supervisor->spec.memory_limit_size >> 20)};
	if (event->kind == UWF_EVENT_SCRIBBLED)
		return (struct uwf_result){
			.verdict = UWF_VERDICT_CRASH,
			.detail = uwf_alloc_string("it wrote over the worker's own memory")};
	int status = supervisor->worker.status;
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	return (struct uwf_result){
		.verdict = UWF_VERDICT_CRASH,
		.fault.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0,
		.detail = uwf_alloc_format("the process %s", end),
	};
}

struct uwf_error *uwf_supervisor_failure(struct uwf_supervisor *supervisor,
					 const struct uwf_event *event)
{
	uwf_supervisor_stop(supervisor);
	if (event->kind == UWF_EVENT_MESSAGE) {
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
