/** Chooses the program that a supervisor starts, and how it is run. */
#pragma once

#include "replay/supervisor.h"

/**
 * Appends the worker's command line, up to and including its target, to @command. Tells the control
 * block what is emulated.
 */
UWF_CHECKED struct uwf_error *uwf_launch_plan(struct uwf_supervisor *supervisor,
					      struct uwf_strings *command);
