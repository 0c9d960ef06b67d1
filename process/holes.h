/**
 * The parts of a live process's mappings that /proc/PID/maps lists as usable, and that fault: guard
 * regions (MADV_GUARD_INSTALL, which glibc 2.42 puts between thread stacks), and pages past the end
 * of a file. Both come and go while that list stays the same.
 */
#pragma once

#include "process/maps.h"

struct uwf_hole {
	struct uwf_range range;
	/** UWF_MAP_GUARD or UWF_MAP_PAST_END */
	uint64_t kind;
};

/** `{0}` knows of no mappings. */
struct uwf_holes {
	/** As the kernel lists them. */
	struct uwf_maps maps;
	/** Sorted and disjoint. */
	struct uwf_hole *items;
	size_t count;
	/** When looking began, and the CPU time that it has taken. */
	double started, spent_seconds;
};

void uwf_holes_deinit(struct uwf_holes *holes);

/**
 * Looks again, and returns whether anything has changed. @maps_text is NULL if the list is the
 * same. A search takes longer the more memory is in use, so once searches have had their small
 * share of the time, only new mappings are searched.
 */
bool uwf_holes_update(struct uwf_holes *holes, pid_t tid, const char *maps_text);

/** Appends the mappings, with each hole as one of its own. */
void uwf_holes_split(const struct uwf_holes *holes, struct uwf_maps *maps);
