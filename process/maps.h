/** A process's mappings, as /proc/PID/maps lists them. */
#pragma once

#include "core/layout.h"

#include <sys/stat.h>
#include <sys/types.h>

struct uwf_maps_entry {
	/** Its `placement` is UWF_NO_PLACEMENT. */
	struct uwf_mapping mapping;
	/** As makedev() gives it. */
	uint64_t device, inode;
};

struct uwf_maps {
	struct uwf_maps_entry *entries;
	size_t count;
	/** The source does not list every mapping. */
	bool partial;
};

void uwf_maps_deinit(struct uwf_maps *maps);

void uwf_maps_add_text(struct uwf_maps *maps, const char *text);

/** Appends those of a running thread. Returns false if there are none, since it is gone. */
bool uwf_maps_add_thread(struct uwf_maps *maps, pid_t tid);
void uwf_maps_remove(struct uwf_maps *maps, size_t index);

/** A path to the very file that @entry of a running thread maps, or NULL. The caller frees it. */
char *uwf_maps_find_file(pid_t tid, const struct uwf_maps_entry *entry, struct stat *status_out);
