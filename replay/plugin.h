/** The shared object that a -t argument stands for, and what it takes to load it. */
#pragma once

#include "core/file.h"
#include "replay/protocol.h"
#include "replay/targets.h"

struct uwf_plugin {
	char *path;
	/** For PATH:SYMBOL, the handler and its ELF address. Otherwise NULL. */
	char *symbol;
	uint64_t symbol_offset;
	/** The user's build of the library under test, or NULL. */
	char *library_path;
	/** What goes before the worker's own command line, to give it a sanitizer's runtime. */
	struct uwf_strings launcher;
};

/** Needs uwf_plugin_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_plugin_init(struct uwf_plugin *plugin,
					      const struct uwf_target_spec *spec);
void uwf_plugin_deinit(struct uwf_plugin *plugin);

/** Tells a worker that is about to start what to load. */
void uwf_plugin_describe(const struct uwf_plugin *plugin, const struct uwf_target_spec *spec,
			 struct uwf_control *control);
