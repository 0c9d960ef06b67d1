/**
 * Redirects the calls that the target's libraries make to libc, by rewriting their global offset
 * tables. Unlike defining the same symbols, this leaves libc's calls to itself and a sanitizer's
 * own stand-ins alone, and can watch functions that no one has listed.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Lists of these end with one that has no name. */
struct uwf_hook {
	const char *name;
	void *replacement;
};

/**
 * For a function that looks at its return address, as dlsym() does. A call goes to `replacement`
 * only if `applies` says so of its first two arguments, and otherwise straight to the original.
 */
struct uwf_partial_hook {
	const char *name;
	void *replacement;
	bool (*applies)(uint64_t first, uint64_t second);
};

/** A function that is called through uwf_imports_note(). */
struct uwf_import {
	const char *name;
	void *function;
	/** May be NULL. */
	const struct uwf_partial_hook *partial;
	/** If set, it is told of each call before that is made. @caller_sp is the target's. */
	void (*watch)(const struct uwf_import *import, uint64_t caller_pc, uint64_t caller_sp);
	/** The watcher's own. */
	uint32_t traits;
};

/** Call it before the target is loaded. Of two hooks with one name, the first counts. */
void uwf_imports_add_hooks(const struct uwf_hook *list);
/** Sets the one list of these, likewise. */
void uwf_imports_set_partial_hooks(const struct uwf_partial_hook *list, size_t count);

/** Sets the watcher of @import if it should have one, and says whether it did. */
typedef bool uwf_import_chooser(struct uwf_import *import);
/** Redirects the libraries that have been loaded since the last call. */
void uwf_imports_redirect(uwf_import_chooser *choose);

/** Whether one of them was built with -fsanitize=fuzzer-no-link. */
bool uwf_imports_have_coverage(void);

/** Whether some import of the shared object at @path is bound to the one at @library_path. */
bool uwf_imports_use(const char *path, const char *library_path);

/** Called by thunk number @index, with two of the arguments. Returns where the call goes on to. */
void *uwf_imports_note(uint32_t index, uint64_t caller_pc, uint64_t caller_sp, uint64_t first,
		       uint64_t second);
