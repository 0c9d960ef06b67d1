/** Runs a worker on one case inside gdb, on this process's terminal. */
#pragma once

#include "replay/supervisor/plugin.h"

/** @result is what @kase gave without gdb. Returns when the user has left gdb. */
UWF_CHECKED struct uwf_error *uwf_debugger_run(const struct uwf_plugin *plugin,
					       const struct uwf_target_spec *spec, bool is_native,
					       struct uwf_case *kase,
					       const struct uwf_result *result);
