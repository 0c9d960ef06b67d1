#include "replay/worker/load.h"

#include "base/text.h"
#include "replay/worker/channel.h"
#include "replay/worker/decoder/decoding.h"
#include "replay/worker/decoder/program.h"
#include "replay/worker/hooks/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static const char *library_path(const struct uwf_control *control, const struct uwf_target *target,
				const char *plugin_path)
{
	if (*control->own_library_path) {
		if (!uwf_imports_use(plugin_path, control->own_library_path))
			uwf_channel_fail("it calls no function of %s", control->own_library_path);
		return control->own_library_path;
	}
	if (!target->library)
		return plugin_path;
	void *library = dlopen(target->library, RTLD_NOW | RTLD_NOLOAD);
	struct link_map *map;
	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
		uwf_channel_fail("it names the library %s, but is not linked against it",
				 target->library);
	return map->l_name;
}

static struct uwf_target defined_target(void *plugin)
{
	const struct uwf_target *defined = dlsym(plugin, "uwf_target");
	if (!defined)
		uwf_channel_fail(
			"it does not define 'uwf_target', and no :SYMBOL names a handler in it");
	struct uwf_target target = {0};
	memcpy(&target, defined, uwf_min(defined->size, sizeof(target)));
	if (!uwf_decoding_adapt(&target) || !target.handler == !target.unwind)
		uwf_channel_fail(
			"its 'uwf_target' must set 'size', and one of 'handler' and 'unwind', "
			"or one of 'decode' and 'decode_packets'");
	return target;
}

static struct uwf_target plain_target(const struct uwf_control *control, void *plugin)
{
	struct link_map *map = NULL;
	dlinfo(plugin, RTLD_DI_LINKMAP, &map);
	return (struct uwf_target){.name = control->symbol,
				   .handler = (void *)(map->l_addr + control->symbol_offset)};
}

struct uwf_target uwf_target_load(struct uwf_control *control, const char *path)
{
	if (uwf_text_starts(path, UWF_PROGRAM_PREFIX))
		return uwf_program_load(path + strlen(UWF_PROGRAM_PREFIX), control);
	// Loaded first, the user's build of a library comes before the system's.
	if (*control->own_library_path &&
	    !dlopen(control->own_library_path, RTLD_NOW | RTLD_GLOBAL))
		uwf_channel_fail("%s", dlerror());
	void *plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		uwf_channel_fail("%s", dlerror());
	struct uwf_target target =
		*control->symbol ? plain_target(control, plugin) : defined_target(plugin);
	control->native = target.handler != NULL;
	control->flags = (uint32_t)target.flags;
	snprintf(control->name, sizeof(control->name), "%.*s", (int)sizeof(control->name) - 1,
		 target.name ? target.name : uwf_path_name(path));
	snprintf(control->library_path, sizeof(control->library_path), "%s",
		 library_path(control, &target, path));
	return target;
}
