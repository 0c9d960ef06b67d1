/** The address space of each process in a profile, as its events so far have left it. */
#pragma once

#include "capture/finder.h"
#include "capture/perf/event.h"
#include "capture/placer.h"

struct uwf_perf_space {
	/** The process's id, in the first bytes. */
	struct uwf_id key;
	/** An entry's inode is 0, or one more than the index of its file. */
	struct uwf_maps maps;
	/** Of `maps`, or NULL until a sample needs it. */
	struct uwf_layout *layout;
	/** 0 until a sample shows it. */
	uint64_t initial_sp;
};

/** Set `header`, the finder and the placer, and leave the rest zero. */
struct uwf_perf_spaces {
	const struct uwf_perf_header *header;
	struct uwf_finder finder;
	struct uwf_placer placer;
	struct uwf_id_set by_pid, files_by_key;
	struct uwf_perf_file **files;
	size_t file_count;
};

void uwf_perf_spaces_deinit(struct uwf_perf_spaces *spaces);

/** Takes in a mapping, an exec or a fork. */
void uwf_perf_spaces_apply(struct uwf_perf_spaces *spaces, const struct uwf_perf_event *event);

/** Gives the space of @pid with its layout built. Its mappings are empty if none were recorded. */
UWF_CHECKED struct uwf_error *uwf_perf_spaces_get(struct uwf_perf_spaces *spaces, uint32_t pid,
						  struct uwf_perf_space **space_out);
