/** The bundled targets, and what a -t argument names. */
#pragma once

#include "base/error.h"
#include "base/observer.h"
#include "core/arch/arch.h"
#include "core/case.h"

#include <stdbool.h>
#include <stdint.h>

struct uwf_bundled_target {
	const char *name;
	bool native;
	const char *description;
	/** The Debian package of the library under test. */
	const char *package;
};

/** NULL past the last one. */
const struct uwf_bundled_target *uwf_bundled_target_at(size_t index);
const struct uwf_bundled_target *uwf_bundled_target_find(const char *name);

/** The target that is a case's own handler: see replay/in_place/backend.h. */
#define UWF_IN_PLACE_TARGET "in-place"

/** The target that follows a program's unwind tables to the letter: see replay/tables/. */
#define UWF_TABLES_TARGET "tables"

struct uwf_breakpoints;

/** A target, and the limits that it runs under. */
struct uwf_target_spec {
	/** A bundled target's name, a plug-in's path, or PATH:SYMBOL. */
	const char *name;
	uint64_t timeout_ms, memory_limit_size, stack_budget_size;
	/** enum uwf_stack_choice */
	uint8_t stack_choice;
	/**
	 * Failures will be confirmed later. Until then, a case that does not fail with one filler
	 * is not run with the other, a target with state need not get a process for each run, and
	 * an experiment that has shown a habit of the target is not repeated.
	 */
	bool takes_shortcuts;
	/** The user's own build of the library under test. May be NULL. */
	const char *library;
	/** Functions that are never `unsafe`, with commas between them. May be NULL. */
	const char *allowed_calls;
	/** In place: where the handler's frames can be read, as --frames says it. May be NULL. */
	const char *frames;
	/** In place: where the rr trace is, whatever a case says. May be NULL. */
	const char *trace_path;
	/** In place: the user has agreed to run the code that a case holds. */
	bool runs_recorded_code;
	/** Needed in place, and for a debugger. */
	const struct uwf_observer *observer;
	/** Whether what loads it has any sanitizer's runtime linked in, as a harness does. */
	bool has_runtime;
	/** Which build of a bundled native target to run. NULL is the host's. */
	const struct uwf_arch *arch;
	/** In place: what a fuzzer's runs get. May be NULL. */
	struct uwf_breakpoints *breakpoints;
};

#define UWF_DEFAULT_TIMEOUT_MS 1000
#define UWF_DEFAULT_STACK_BUDGET_SIZE (UINT64_C(64) << 10)
#define UWF_DEFAULT_MEMORY_LIMIT_SIZE (UINT64_C(512) << 20)

struct uwf_target_spec uwf_target_spec_default(const char *name);

/** The same under the limits of @finding, which may be NULL. */
struct uwf_target_spec uwf_target_spec_for(const char *name, const struct uwf_finding *finding);
/** The target that @kase was found with, if its name alone is enough to run it. */
UWF_CHECKED struct uwf_error *uwf_target_remembered(const struct uwf_case *kase,
						    const char **name_out);

/** What a target says of itself once it is loaded. */
struct uwf_target_info {
	char *name;
	bool bundled, native;
	/** enum uwf_target_flags */
	uint32_t flags;
	/** The file of the library under test, and its build-id in hex, or else "sha256:HASH". */
	char *library_path, *build_id;
};

void uwf_target_info_deinit(struct uwf_target_info *target);

enum uwf_rigor {
	/** In a process that is reused, with short limits. A failure is only a candidate. */
	UWF_RIGOR_UNCONFIRMED,
	/** The same, and then each failure again in fresh processes, with the full limits. */
	UWF_RIGOR_CONFIRMED,
};
