#include "fuzz/harness/referee.h"

#include "fuzz/harness/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SPARE_FD = 64 };

static struct uwf_board *board_of(struct uwf_control *control)
{
	return (struct uwf_board *)(void *)control->area;
}

__attribute__((noreturn)) static void serve(const struct uwf_kit *kit, int socket_fd,
					    struct uwf_watchdog watchdog, struct uwf_ruling *ruling)
{
	struct uwf_control *control = watchdog.control;
	struct uwf_board *board = board_of(control);
	for (;;) {
		struct uwf_message message;
		if (poll(&(struct pollfd){socket_fd, POLLIN, 0}, 1, UWF_WATCHDOG_TICK_MS) <= 0) {
			// A target that cannot be interrupted is left to libFuzzer's own -timeout.
			uwf_watchdog_check(&watchdog);
			continue;
		}
		if (recv(socket_fd, &message, sizeof(message), 0) != sizeof(message))
			_exit(0);
		if (message.type == UWF_MESSAGE_FAILED)
			uwf_harness_fail("cannot use %s: %.*s", kit->settings.target_name,
					 (int)sizeof(control->text), control->text);
		if (message.type != UWF_MESSAGE_CANDIDATE)
			continue;
		uwf_trial_judge(kit, board->input, board->input_size, ruling);
		message.type = UWF_MESSAGE_CONTINUE;
		send(socket_fd, &message, sizeof(message), MSG_NOSIGNAL);
	}
}

static void place_descriptors(int *fds, int count)
{
	// Moving them all out of the way first keeps one from overwriting another.
	for (int i = 0; i < count; i++) {
		int moved = fcntl(fds[i], F_DUPFD_CLOEXEC, SPARE_FD);
		close(fds[i]);
		fds[i] = moved;
	}
	for (int i = 0; i < count; i++) {
		if (dup3(fds[i], UWF_FD_MESSAGES + i, O_CLOEXEC) < 0)
			uwf_harness_fail("cannot arrange descriptors: %s", strerror(errno));
		close(fds[i]);
	}
}

struct uwf_referee uwf_referee_start(const struct uwf_kit *kit)
{
	int control_fd, ends[2];
	struct uwf_watchdog watchdog = {.pid = getpid(),
					.control = uwf_kit_create_control(kit, &control_fd)};
	struct uwf_ruling *ruling = mmap(NULL, sizeof(*ruling), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = -1;
	if (ruling != MAP_FAILED &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		pid = fork();
	if (pid < 0)
		uwf_harness_fail("cannot start a process: %s", strerror(errno));
	close(ends[pid ? 0 : 1]);
	if (!pid) {
		// These ask libFuzzer to wind up, which may need one more answer.
		signal(SIGINT, SIG_IGN);
		signal(SIGTERM, SIG_IGN);
		serve(kit, ends[0], watchdog, ruling);
	}
	int fds[] = {ends[1], uwf_kit_open(kit, UWF_KIT_MODULES), uwf_kit_open(kit, UWF_KIT_DECK),
		     control_fd};
	place_descriptors(fds, UWF_COUNT(fds));
	return (struct uwf_referee){board_of(watchdog.control), ruling};
}
