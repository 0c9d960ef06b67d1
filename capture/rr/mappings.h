/** The history of the mappings in an rr trace, from which those of any event can be worked out. */
#pragma once

#include "capture/rr/calls.h"
#include "process/maps.h"

/** When and where a change happened. */
struct uwf_rr_moment {
	uint64_t event;
	/** Numbers the address space. SIZE_MAX before the first exec, where nothing is noted. */
	size_t space;
};

struct uwf_rr_change {
	struct uwf_rr_moment moment;
	enum {
		UWF_RR_MAP,
		UWF_RR_UNMAP,
		UWF_RR_PROTECT,
		UWF_RR_MOVE,
		UWF_RR_DETACH,
		UWF_RR_FORK
	} kind;
	/** Whole for UWF_RR_MAP. Other kinds use the range, and UWF_RR_PROTECT the flags. */
	struct uwf_maps_entry entry;
	union {
		struct uwf_range moved_from;
		size_t parent_space;
	};
};

/** In the order of the recording. `{0}` is empty. */
struct uwf_rr_changes {
	struct uwf_rr_change *items;
	size_t count;
};

void uwf_rr_changes_deinit(struct uwf_rr_changes *changes);

/** A record of the 'mmaps' file, which was written during a call of @kind. */
void uwf_rr_changes_note_mapping(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
				 const struct uwf_maps_entry *entry, enum uwf_rr_call_kind kind);

/** A call that has returned. */
void uwf_rr_changes_note_call(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			      const struct uwf_rr_call *call);

/** The mprotect() calls that went through the syscall buffer, and so are no events. */
void uwf_rr_changes_note_flush(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			       struct uwf_reader mprotects);

void uwf_rr_changes_note_fork(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			      size_t parent_space);

/** @spaces has the mappings of every address space, as the earlier changes left them. */
void uwf_rr_change_apply(const struct uwf_rr_change *change, struct uwf_maps *spaces);
