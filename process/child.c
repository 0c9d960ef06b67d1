#include "process/child.h"

#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { OUTPUT_KEPT_SIZE = 32 << 10, DRAIN_MAX_READS = 16 };

struct uwf_error *uwf_child_start(struct uwf_child *child, const char *const *argv, const int *fds,
				  size_t fd_count)
{
	int output[2];
	if (pipe2(output, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe for %s", argv[0]);
	UWF_AUTO(uwf_fd_close) int input_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	UWF_AUTO(uwf_fd_close) int output_fd = output[1];
	int all[UWF_LAUNCH_MAX_FDS] = {input_fd, output_fd, output_fd};
	for (size_t i = 0; i < fd_count; i++)
		all[UWF_CHILD_FIRST_FD + i] = fds[i];
	fcntl(output[0], F_SETFL, O_NONBLOCK);
	*child = (struct uwf_child){.output_fd = output[0]};
	struct uwf_launch launch = {.argv = argv,
				    .role = UWF_LAUNCH_HELPER,
				    .fds = all,
				    .fd_count = UWF_CHILD_FIRST_FD + fd_count};
	return uwf_launch(&launch, &child->pid);
}

void uwf_child_deinit(struct uwf_child *child)
{
	uwf_child_stop(child);
	uwf_fd_close(&child->output_fd);
	uwf_bytes_deinit(&child->output);
}

static void drop_middle(struct uwf_bytes *output)
{
	if (output->size <= 3 * (size_t)OUTPUT_KEPT_SIZE)
		return;
	memmove(output->data + OUTPUT_KEPT_SIZE, output->data + output->size - OUTPUT_KEPT_SIZE,
		OUTPUT_KEPT_SIZE);
	output->size = 2 * (size_t)OUTPUT_KEPT_SIZE;
}

void uwf_child_drain(struct uwf_child *child)
{
	uint8_t chunk[16 << 10];
	for (int i = 0; i < DRAIN_MAX_READS && child->output_fd >= 0; i++) {
		ssize_t got = read(child->output_fd, chunk, sizeof(chunk));
		if (got == 0)
			uwf_fd_close(&child->output_fd);
		if (got <= 0)
			return;
		uwf_bytes_put(&child->output, chunk, (size_t)got);
		drop_middle(&child->output);
	}
}

bool uwf_child_poll(struct uwf_child *child, int fd, int timeout_ms)
{
	struct pollfd watched[] = {{fd, POLLIN, 0}, {child->output_fd, POLLIN, 0}};
	if (poll(watched, 2, timeout_ms) <= 0)
		return false;
	if (watched[1].revents)
		uwf_child_drain(child);
	return watched[0].revents;
}

bool uwf_child_wait(struct uwf_child *child, int timeout_ms)
{
	for (int waited_ms = 0; child->pid && !uwf_pid_has_ended(child->pid); waited_ms++) {
		if (waited_ms >= timeout_ms)
			return false;
		uwf_child_drain(child);
		usleep(1000);
	}
	uwf_child_stop(child);
	return true;
}

void uwf_child_stop(struct uwf_child *child)
{
	if (!child->pid)
		return;
	child->status = uwf_pid_kill(child->pid);
	child->pid = 0;
	uwf_child_drain(child);
}
