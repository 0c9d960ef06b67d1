/** Finds the exact builds of the files that a core or a profile names. */
#pragma once

#include "capture/capture.h"

#include <time.h>

/** What the source tells of a file. The strongest evidence that is there decides. */
struct uwf_wanted_file {
	/** As /proc/PID/maps would give it. */
	const char *path;
	/** In hex. Empty if unknown. */
	const char *build_id;
	/** The file's first bytes. May be empty. */
	struct uwf_reader head;
	/** 0 if unknown. */
	uint64_t inode, generation;
};

/** Set the first three, and leave the rest zero. */
struct uwf_finder {
	const struct uwf_capture *capture;
	/** When the source was last written. A newer file must match by more than its name. */
	time_t source_time;
	/** The source comes from a kernel of this machine's release, and so had the same vdso. */
	bool same_kernel;
	struct uwf_id_set searches;
};

void uwf_finder_deinit(struct uwf_finder *finder);

/**
 * Looks under the sysroot, at the path, in perf's build-id cache, and on the servers in
 * $DEBUGINFOD_URLS. Returns a descriptor, or -1 after telling the user why, once for each file.
 */
int uwf_finder_open(struct uwf_finder *finder, const struct uwf_wanted_file *wanted);

/** Whether @name is that of memory which the kernel lists as a file, though there never was one. */
bool uwf_finder_is_fileless(const char *name);
