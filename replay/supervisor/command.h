/** Builds the command line of a worker or a fuzzer for a plug-in, and starts it. */
#pragma once

#include "replay/supervisor/plugin.h"
#include "replay/supervisor/supervisor.h"

/** Appends a worker's command line to @command, and tells the control block what it is to load. */
UWF_CHECKED struct uwf_error *uwf_command_plan_worker(const struct uwf_plugin *plugin,
						      struct uwf_supervisor *supervisor,
						      struct uwf_strings *command);

UWF_CHECKED struct uwf_error *uwf_command_start_worker(const struct uwf_plugin *plugin,
						       struct uwf_supervisor *supervisor);
UWF_CHECKED struct uwf_error *uwf_command_start_fuzzer(const struct uwf_plugin *plugin,
						       struct uwf_supervisor *supervisor,
						       const struct uwf_strings *flags);
