/** The bundled targets, and what a -t argument names. */
#pragma once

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

/** A target, and the limits that it runs under. */
struct uwf_target_spec {
	/** A bundled target's name, or a plug-in's path. */
	const char *name;
	uint64_t timeout_ms, memory_limit_size;
};

#define UWF_DEFAULT_TIMEOUT_MS 1000
#define UWF_DEFAULT_MEMORY_LIMIT_SIZE (UINT64_C(512) << 20)

/** NULL if @name is not that of a bundled target. */
const struct uwf_bundled_target *uwf_bundled_target_find(const char *name);

/** The shared object to load for @name. The caller frees it. */
UWF_CHECKED struct uwf_error *uwf_target_locate(const char *name, char **path_out);

/** One of the files that are installed beside this program. The caller frees the path. */
UWF_CHECKED struct uwf_error *uwf_installed_locate(const char *file, char **path_out);
