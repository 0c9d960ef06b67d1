#include "replay/in_place/gdb/session.h"

#include "process/launch.h"
#include "replay/gdb_command.h"
#include "replay/in_place/gdb/run.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { POLL_MS = 50 };

/** @folder is private, so no other user can connect. */
static struct uwf_error *listen_in(const char *folder, struct sockaddr_un *address, int *fd)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	int length = snprintf(address->sun_path, sizeof(address->sun_path), "%s/gdb", folder);
	if ((size_t)length >= sizeof(address->sun_path))
		return uwf_error_hint(
			uwf_error_create("%s is too long a path for a socket", folder),
			"Set TMPDIR to a shorter one.");
	*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (bind(*fd, (struct sockaddr *)address, sizeof(*address)) != 0 || listen(*fd, 1) != 0)
		return uwf_error_from_errno("cannot listen for gdb in %s", folder);
	return NULL;
}

static struct uwf_error *start_gdb(const struct uwf_layout *layout,
				   const struct uwf_module_files *files, const char *socket_path,
				   pid_t *pid_out)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings argv = {0};
	uwf_gdb_command_begin(&argv);
	uwf_gdb_command_add(&argv, "set confirm off");
	uwf_gdb_command_add(&argv, "set pagination off");
	uwf_gdb_command_add(&argv, "set architecture i386:x86-64");
	uwf_gdb_command_add(&argv, "set osabi GNU/Linux");
	uwf_gdb_command_add(&argv, "set can-use-hw-watchpoints 0");
	uwf_gdb_command_add_symbols(&argv, layout, files);
	uwf_gdb_command_add(&argv, "target remote %s", socket_path);
	uwf_strings_add(&argv, NULL);
	struct uwf_error *err = uwf_launch(
		&(struct uwf_launch){(const char *const *)argv.items, .role = UWF_LAUNCH_COMPANION},
		pid_out);
	return err ? uwf_error_hint(err, "Install it: 'apt install gdb'.") : NULL;
}

/** -1 if gdb ends first. */
static int await_gdb(int listening_fd, pid_t pid)
{
	while (poll(&(struct pollfd){listening_fd, POLLIN, 0}, 1, POLL_MS) <= 0)
		if (uwf_pid_has_ended(pid))
			return -1;
	return accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC);
}

static struct uwf_error *hold_in(const char *folder, struct uwf_copy *copy,
				 const struct uwf_case *kase, const struct uwf_target_spec *spec)
{
	UWF_AUTO(uwf_module_files_deinit) struct uwf_module_files files = {0};
	UWF_AUTO(uwf_fd_close) int listening_fd = -1;
	struct sockaddr_un address;
	pid_t pid = 0;
	UWF_TRY(uwf_module_files_init(&files, kase, folder, spec->observer));
	UWF_TRY(listen_in(folder, &address, &listening_fd));
	UWF_TRY(start_gdb(kase->snapshot->layout, &files, address.sun_path, &pid));
	// Ctrl-C is for gdb, which passes it on.
	struct sigaction old;
	sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &old);
	int fd = await_gdb(listening_fd, pid);
	uwf_fd_close(&listening_fd);
	struct uwf_error *err =
		fd >= 0 ? uwf_gdb_run(copy, &kase->edits, spec, fd)
			: uwf_error_hint(uwf_error_create("gdb ended without connecting"),
					 "It takes gdb 8.3 or later.");
	uwf_pid_reap(pid);
	sigaction(SIGINT, &old, NULL);
	return err;
}

struct uwf_error *uwf_gdb_session_hold(struct uwf_copy *copy, const struct uwf_case *kase,
				       const struct uwf_target_spec *spec)
{
	UWF_AUTO(uwf_freep) char *folder = NULL;
	UWF_TRY(uwf_scratch_folder_create(&folder));
	struct uwf_error *err = hold_in(folder, copy, kase, spec);
	uwf_scratch_folder_remove(folder);
	return err;
}
