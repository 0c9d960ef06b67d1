#include "fuzz/harness/runtime/monitor.h"

#include "base/text.h"
#include "fuzz/harness/runtime/rerun.h"
#include "process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static void confirm(const struct uwf_harness_files *files, const struct uwf_shared_state *shared,
		    struct uwf_control *confirmed)
{
	UWF_AUTO(uwf_result_deinit)
	struct uwf_result result = uwf_rerun_confirm(files, shared->input, shared->input_size);
	if (!uwf_verdict_is_failure(result.verdict))
		return;
	fprintf(stderr, "\nunwindfuzz: %s in %s: %s\n", uwf_verdict_name(result.verdict),
		files->settings.target_name,
		result.fault.signal ? uwf_signal_format(result.fault.signal).text
		: result.detail	    ? result.detail
				    : "");
	fprintf(stderr,
		"  To make a case of it: unwindfuzz import ARTIFACT -c %s/" UWF_HARNESS_CORPUS "\n",
		files->folder);
	uwf_control_put_result(confirmed, &result);
}

__attribute__((noreturn)) static void serve(const struct uwf_harness_files *files, pid_t harness,
					    int socket_fd, struct uwf_control *control,
					    struct uwf_control *confirmed)
{
	// These ask libFuzzer to wind up, which may need one more answer.
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	for (struct uwf_watchdog watchdog = {0};;) {
		struct uwf_message message;
		if (poll(&(struct pollfd){socket_fd, POLLIN, 0}, 1, UWF_WATCHDOG_TICK_MS) <= 0) {
			// A target that cannot be interrupted is left to libFuzzer's own -timeout.
			uwf_harness_watch(control, &watchdog, harness);
			continue;
		}
		if (recv(socket_fd, &message, sizeof(message), 0) != sizeof(message))
			_exit(0);
		if (message.type == UWF_MESSAGE_FAILED)
			uwf_harness_fail("cannot use %s: %.*s", files->settings.target_name,
					 (int)sizeof(control->text), control->text);
		if (message.type != UWF_MESSAGE_CANDIDATE)
			continue;
		confirm(files, uwf_shared_state_of(control), confirmed);
		message.type = UWF_MESSAGE_CONTINUE;
		send(socket_fd, &message, sizeof(message), MSG_NOSIGNAL);
	}
}

struct uwf_control *uwf_monitor_start(const struct uwf_harness_files *files,
				      struct uwf_shared_state **shared_out)
{
	int fds[UWF_WORKER_FD_COUNT], socket_fd, confirmed_fd;
	struct uwf_control *control = uwf_harness_files_connect(files, fds, &socket_fd);
	struct uwf_control *confirmed = uwf_control_create(&confirmed_fd);
	pid_t harness = getpid(), pid = confirmed ? uwf_launch_fork(0) : -1;
	if (pid < 0)
		uwf_harness_fail("cannot start a process: %s", strerror(errno));
	close(confirmed_fd);
	close(pid ? socket_fd : fds[0]);
	if (!pid)
		serve(files, harness, socket_fd, control, confirmed);
	if (!uwf_fds_place(fds, UWF_COUNT(fds), UWF_FD_MESSAGES))
		uwf_harness_fail("cannot arrange descriptors: %s", strerror(errno));
	for (int fd = UWF_FD_MESSAGES; fd <= UWF_FD_CONTROL; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	*shared_out = uwf_shared_state_of(control);
	return confirmed;
}
