/** Finds a live process's JIT code by its name. */
#pragma once

#include "capture/jit/jit.h"
#include "process/maps.h"

/** Whether it is executable memory that holds no file and is not the kernel's. */
bool uwf_jit_mapping_is_code(const struct uwf_maps_entry *entry);

/**
 * Whether a runtime's @name for some code stands for @function. That may be all of it, or leave out
 * the types, the source file, and any part up to a dot, a colon or a mark of the tier. So `fib`
 * stands for "int app.Main.fib(int)" and for "JS:*fib /app.js:1:13".
 */
bool uwf_jit_name_matches(const char *name, const char *function);

/**
 * Calls @visit with each piece of code that @function stands for, the latest first, and leaves out
 * those that other code has replaced. @maps are those of process @pid.
 */
void uwf_jit_lookup(struct uwf_jit *jit, pid_t pid, const struct uwf_maps *maps,
		    const char *function,
		    void (*visit)(void *context, const struct uwf_jit_function *found),
		    void *context);
