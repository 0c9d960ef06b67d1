/** Runs a worker on one case inside gdb, on this process's terminal. */
#pragma once

#include "core/case.h"
#include "corpus/export/module_files.h"
#include "replay/targets.h"

/** Where gdb stops for @result, in words. */
const char *uwf_debugger_stop_place(const struct uwf_result *result);

/** @result is what @kase gave without gdb. Returns when the user has left gdb. */
UWF_CHECKED struct uwf_error *uwf_debugger_run(const struct uwf_target_spec *spec,
					       struct uwf_case *kase,
					       const struct uwf_result *result,
					       const struct uwf_module_files *files);
