/**
 * Tells when a mapped file has new bytes. A process's list of mappings does not: a library that is
 * replaced often gets the old one's name, inode number and address.
 */
#pragma once

#include "capture/process.h"

/** Whether @entry maps the same file as @code, and still holds that file's bytes. */
bool uwf_maps_is_unwritten_part(const struct uwf_maps_entry *entry,
				const struct uwf_maps_entry *code);
bool uwf_maps_is_same_file(const struct uwf_maps_entry *left, const struct uwf_maps_entry *right);

/**
 * Appends what tells the file that @code maps from others, and from its own past. @fd is that file,
 * or -1. Returns false if it was written so lately that the next write might leave the same stamp.
 */
bool uwf_stamp_file(const struct uwf_process *process, const struct uwf_maps *maps,
		    const struct uwf_maps_entry *code, int fd, struct uwf_bytes *stamp);

/** The files whose code a live process had mapped at one time. `{0}` has none. */
struct uwf_stamps {
	struct uwf_maps maps;
	struct uwf_bytes bytes;
	bool are_settled;
};

void uwf_stamps_deinit(struct uwf_stamps *stamps);
void uwf_stamps_take(struct uwf_stamps *stamps, const struct uwf_process *process,
		     const struct uwf_maps *maps);
/** For a process that still lists the same mappings: whether its files are the same too. */
bool uwf_stamps_hold(const struct uwf_stamps *stamps, const struct uwf_process *process);
