/** A target that is a program: it is started for each case, and reads the trace as a file. */
#pragma once

#include "replay/input_kind.h"
#include "replay/protocol.h"

/** Checks @command, which is split as a shell would, and describes it in @control. */
struct uwf_target uwf_program_load(const char *command, struct uwf_control *control);
