/** How the run of a target that is a program ends: a trace decoder's, or an unwinder's. */
#pragma once

#include "process/watchdog.h"
#include "verdict/observation.h"

enum { UWF_PROGRAM_OUTPUT_MAX_SIZE = 128 << 20 };

/** Sets the ending of @seen if the program has gone past a limit. */
void uwf_program_check_limits(const struct uwf_watchdog *watchdog, uint64_t output_size,
			      uint64_t memory_limit_size, uint64_t limit_ms,
			      struct uwf_observation *seen);

/** Whether @status, from waitpid(), is a failing exit that the list @allowed, or NULL, has. */
bool uwf_program_is_allowed(int status, const char *allowed);

/** Notes that the program died with @status. @messages is its standard error. */
void uwf_program_note_failure(int status, const char *messages, struct uwf_observation *seen);
