/** The bundled targets, and what a -t argument names. */
#pragma once

#include "core/arch.h"
#include "core/error.h"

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

/** The target that is a case's own handler: see replay/in_place/stage.h. */
#define UWF_IN_PLACE_TARGET "in-place"

struct uwf_in_place_spec {
	/** The stage of a campaign. Without one, a runner makes its own. */
	struct uwf_stage *stage;
	const struct uwf_observer *observer;
	/** Where the rr trace is, whatever a case says. May be NULL. */
	const char *trace_path;
	bool runs_recorded_code;
};

/** A target, and the limits that it runs under. */
struct uwf_target_spec {
	/** A bundled target's name, a plug-in's path, or PATH:SYMBOL. */
	const char *name;
	uint64_t timeout_ms, memory_limit_size, stack_budget_size;
	/** enum uwf_stack_choice */
	uint8_t stack_choice;
	/** The user's own build of the library under test. May be NULL. */
	const char *library;
	/** Functions that are never `unsafe`, with commas between them. May be NULL. */
	const char *allowed_calls;
	struct uwf_in_place_spec in_place;
	/** Whether what loads it has any sanitizer's runtime linked in, as a harness does. */
	bool has_runtime;
	/** Which build of a bundled native target to run. NULL is the host's. */
	const struct uwf_arch *arch;
};

#define UWF_DEFAULT_TIMEOUT_MS 1000
#define UWF_DEFAULT_STACK_BUDGET_SIZE (UINT64_C(64) << 10)
#define UWF_DEFAULT_MEMORY_LIMIT_SIZE (UINT64_C(512) << 20)

struct uwf_target_spec uwf_target_spec_default(const char *name);

/** NULL if @name is not that of a bundled target. */
const struct uwf_bundled_target *uwf_bundled_target_find(const char *name);

/** One of the files that are installed beside this program. The caller frees the path. */
UWF_CHECKED struct uwf_error *uwf_installed_locate(const char *file, char **path_out);
