#include "replay/worker/channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static struct uwf_control *control;

struct uwf_control *uwf_channel_open(int argc)
{
	control = uwf_control_map(UWF_FD_CONTROL);
	if (argc < 2 || !control) {
		fputs("This is a part of unwindfuzz, which starts it when it is needed.\n", stderr);
		_exit(2);
	}

	return control;
}

void uwf_channel_send(uint32_t type, uint32_t flags)
{
	struct uwf_message message = {.type = type, .flags = flags};
	if (TEMP_FAILURE_RETRY(send(UWF_FD_MESSAGES, &message, sizeof(message), MSG_NOSIGNAL)) < 0)
		_exit(2);
}

struct uwf_message uwf_channel_receive(void)
{
	struct uwf_message message;
	if (TEMP_FAILURE_RETRY(recv(UWF_FD_MESSAGES, &message, sizeof(message), 0)) !=
	    sizeof(message))
		_exit(2);
	return message;
}

void uwf_channel_fail(const char *format, ...)
{
	UWF_WITH_ARGS(format, vsnprintf(control->text, sizeof(control->text), format, args));
	uwf_channel_send(UWF_MESSAGE_FAILED, 0);
	_exit(2);
}

void *uwf_libc_symbol(const char *name)
{
	static void *libc;
	if (!libc)
		libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
	return dlsym(libc, name);
}
