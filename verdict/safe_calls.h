/** Which functions of libc a signal handler may call. */
#pragma once

#include "core/edit.h"

/**
 * Whether @list, which has commas between its names and may be NULL, has @name. A prefix of __ and
 * a suffix of _chk or 64 are ignored.
 */
bool uwf_call_is_listed(const char *list, const char *name);

/** The same for the value of --allow, in which "all" stands for any name. */
bool uwf_call_is_allowed(const char *allowed_calls, const char *name);
bool uwf_call_is_safe(const char *name);

bool uwf_call_takes_lock(const char *name, enum uwf_lock lock);
/** Whether a target's @habits, as in unwindfuzz.h, cover the function @name. */
bool uwf_call_is_habit(const char *habits, const char *name);
