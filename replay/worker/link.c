#include "replay/worker/link.h"

#include "core/range.h"
#include "core/text.h"
#include "replay/worker/decoding.h"
#include "replay/worker/imports.h"
#include "replay/worker/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct uwf_control *control;

struct uwf_control *uwf_link_open(int argc)
{
	control =
		mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, UWF_FD_CONTROL, 0);
	if (argc < 2 || control == MAP_FAILED) {
		fputs("This is a part of unwindfuzz, which starts it when it is needed.\n", stderr);
		_exit(2);
	}
	control->seal = UWF_CONTROL_SEAL;
	return control;
}

void uwf_link_send(uint32_t type, uint32_t flags)
{
	struct uwf_message message = {.type = type, .flags = flags};
	if (TEMP_FAILURE_RETRY(send(UWF_FD_MESSAGES, &message, sizeof(message), MSG_NOSIGNAL)) < 0)
		_exit(2);
}

struct uwf_message uwf_link_receive(void)
{
	struct uwf_message message;
	if (TEMP_FAILURE_RETRY(recv(UWF_FD_MESSAGES, &message, sizeof(message), 0)) !=
	    sizeof(message))
		_exit(2);
	return message;
}

void uwf_link_fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(control->text, sizeof(control->text), format, args);
	va_end(args);
	uwf_link_send(UWF_MESSAGE_FAILED, 0);
	_exit(2);
}

void uwf_link_die_as(int status)
{
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WEXITSTATUS(status));
}

static const char *library_path(const struct uwf_target *target, const char *plugin_path)
{
	if (*control->own_library_path) {
		if (!uwf_imports_use(plugin_path, control->own_library_path))
			uwf_link_fail("it calls no function of %s", control->own_library_path);
		return control->own_library_path;
	}
	if (!target->library)
		return plugin_path;
	void *library = dlopen(target->library, RTLD_NOW | RTLD_NOLOAD);
	struct link_map *map;
	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
		uwf_link_fail("it names the library %s, but is not linked against it",
			      target->library);
	return map->l_name;
}

static struct uwf_target defined_target(void *plugin)
{
	const struct uwf_target *defined = dlsym(plugin, "uwf_target");
	if (!defined)
		uwf_link_fail(
			"it does not define 'uwf_target', and no :SYMBOL names a handler in it");
	struct uwf_target target = {0};
	memcpy(&target, defined, uwf_min(defined->size, sizeof(target)));
	if (!uwf_decoding_adapt(&target) || !target.handler == !target.unwind)
		uwf_link_fail(
			"its 'uwf_target' must set 'size', and one of 'handler' and 'unwind', "
			"or one of 'decode' and 'decode_packets'");
	return target;
}

static struct uwf_target plain_target(void *plugin)
{
	struct link_map *map = NULL;
	dlinfo(plugin, RTLD_DI_LINKMAP, &map);
	return (struct uwf_target){.name = control->symbol,
				   .handler = (void *)(map->l_addr + control->symbol_offset)};
}

struct uwf_target uwf_link_load_target(const char *path)
{
	if (uwf_text_starts(path, UWF_PROGRAM_PREFIX))
		return uwf_program_load(path + strlen(UWF_PROGRAM_PREFIX), control);
	// Loaded first, the user's build of a library comes before the system's.
	if (*control->own_library_path &&
	    !dlopen(control->own_library_path, RTLD_NOW | RTLD_GLOBAL))
		uwf_link_fail("%s", dlerror());
	void *plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		uwf_link_fail("%s", dlerror());
	struct uwf_target target = *control->symbol ? plain_target(plugin) : defined_target(plugin);
	control->native = target.handler != NULL;
	control->flags = (uint32_t)target.flags;
	snprintf(control->name, sizeof(control->name), "%.*s", (int)sizeof(control->name) - 1,
		 target.name ? target.name : uwf_path_name(path));
	snprintf(control->library_path, sizeof(control->library_path), "%s",
		 library_path(&target, path));
	return target;
}
