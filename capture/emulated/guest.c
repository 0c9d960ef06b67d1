#include "capture/emulated/guest.h"

#include "capture/emulated/report.h"
#include "process/emulator.h"
#include "process/program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void add_setting(struct uwf_strings *command, char *setting)
{
	uwf_strings_add_copy(command, "-E");
	uwf_strings_add(command, setting);
}

static struct uwf_error *listen_for_agent(struct uwf_guest *guest, struct uwf_strings *command)
{
	// Given no name, the kernel picks an abstract one that is free.
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = sizeof(address);
	int fd = guest->listener_fd =
		socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) != 0 ||
	    listen(fd, SOMAXCONN) != 0 || getsockname(fd, (struct sockaddr *)&address, &size) != 0)
		return uwf_error_from_errno("cannot make a socket for the emulated program");
	add_setting(command, uwf_alloc_format(UWF_AGENT_SOCKET "=%s", address.sun_path + 1));
	return NULL;
}

/** qemu and the loader would each split the agent's real path at a comma or a space. */
static struct uwf_error *add_agent(struct uwf_guest *guest, struct uwf_strings *command)
{
	UWF_AUTO(uwf_freep) char *path = NULL;
	UWF_TRY(uwf_program_locate_helper(guest->arch, "agent.so", &path));
	guest->agent_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (guest->agent_fd < 0)
		return uwf_error_from_errno("cannot open %s", path);
	add_setting(command,
		    uwf_alloc_format("LD_PRELOAD=/proc/%d/fd/%d", getpid(), guest->agent_fd));
	return NULL;
}

static struct uwf_error *add_program(struct uwf_guest *guest, const char *path, char *const *argv,
				     struct uwf_strings *command)
{
	uwf_strings_add_copy(command, "-0");
	uwf_strings_add_copy(command, argv[0]);
	uwf_strings_add_copy(command, "--");
	char *first = NULL;
	if (guest->is_static) {
		UWF_TRY(uwf_program_locate_helper(guest->arch, "launcher", &first));
		setenv(UWF_AGENT_PROGRAM, path, true);
	}
	uwf_strings_add(command, first ? first : uwf_alloc_string(path));
	while (*++argv)
		uwf_strings_add_copy(command, *argv);
	uwf_strings_add(command, NULL);
	return NULL;
}

struct uwf_error *uwf_guest_init(struct uwf_guest *guest, const struct uwf_record_options *options)
{
	*guest = (struct uwf_guest){.listener_fd = -1, .agent_fd = -1};
	UWF_AUTO(uwf_freep) char *found = uwf_program_find(options->argv[0]);
	UWF_AUTO(uwf_freep) char *path = found ? realpath(found, NULL) : NULL;
	guest->arch = path ? uwf_program_arch(path) : NULL;
	if (!guest->arch)
		return uwf_error_from_errno("cannot run %s", options->argv[0]);
	guest->is_static = !uwf_program_has_loader(path);
	UWF_AUTO(uwf_emulator_deinit) struct uwf_emulator emulator;
	struct uwf_strings *command = &emulator.command;
	UWF_TRY(uwf_emulator_init(&emulator, guest->arch, true));
	UWF_TRY(add_agent(guest, command));
	UWF_TRY(uwf_emulator_check_loader(&emulator));
	UWF_TRY(listen_for_agent(guest, command));
	add_setting(command, uwf_alloc_format(UWF_AGENT_HZ "=%u", options->hz));
	UWF_TRY(add_program(guest, path, options->argv, command));
	struct uwf_error *err = uwf_launch(
		&(struct uwf_launch){.argv = (const char *const *)command->items}, &guest->pid);
	unsetenv(UWF_AGENT_PROGRAM);
	return err;
}

void uwf_guest_deinit(struct uwf_guest *guest)
{
	uwf_fd_close(&guest->listener_fd);
	uwf_fd_close(&guest->agent_fd);
}
