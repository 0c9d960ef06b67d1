/** The shared object that a -t argument stands for, and what it takes to load it. */
#pragma once

#include "process/emulator.h"
#include "replay/protocol.h"
#include "replay/targets.h"

struct uwf_plugin {
	char *path;
	/** For PATH:SYMBOL, the handler and its ELF address. Otherwise NULL. */
	char *symbol;
	uint64_t symbol_offset;
	/** The user's build of the library under test, or NULL. */
	char *library_path;
	/** It is a bundled target, on the system's library. */
	bool is_stock;
	/** What it is built for, and so which worker loads it. */
	const struct uwf_arch *arch;
	/** Where that worker finds its libraries, if it is emulated. May be NULL. */
	char *prefix;
	/** What precedes the worker's command line: a sanitizer's runtime, or an emulator. */
	struct uwf_strings launcher;
};

/** Needs uwf_plugin_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_plugin_init(struct uwf_plugin *plugin,
					      const struct uwf_target_spec *spec);
void uwf_plugin_deinit(struct uwf_plugin *plugin);

/** The architecture whose build of the target must run @arch's cases, if not @plugin's. Or NULL. */
const struct uwf_arch *uwf_plugin_other_build(const struct uwf_plugin *plugin,
					      const struct uwf_target_spec *spec,
					      const struct uwf_arch *arch);

/** Tells a worker that is about to start what to load. */
void uwf_plugin_describe(const struct uwf_plugin *plugin, const struct uwf_target_spec *spec,
			 struct uwf_control *control);
