#include "capture/rr/mappings.h"

#include "capture/maps_edit.h"

#include <stdlib.h>

// rr's `struct mprotect_record`; MREMAP_DONTUNMAP; the kernel's MAX_ERRNO.
enum { MPROTECT_RECORD_SIZE = 24, REMAP_KEEPS_SOURCE = 4, ERRNO_MAX = 4095 };

void uwf_rr_changes_deinit(struct uwf_rr_changes *changes)
{
	UWF_EACH(change, changes->items, changes->count)
		free(change->entry.mapping.name);
	free(changes->items);
}

/** @change's name is borrowed. */
static void add(struct uwf_rr_changes *changes, struct uwf_rr_change change)
{
	if (change.moment.space == SIZE_MAX)
		return;
	if (change.entry.mapping.name)
		change.entry.mapping.name = uwf_alloc_string(change.entry.mapping.name);
	*UWF_APPEND(changes->items, changes->count) = change;
}

void uwf_rr_changes_note_mapping(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
				 const struct uwf_maps_entry *entry, enum uwf_rr_call_kind kind)
{
	struct uwf_rr_change change = {.moment = moment, .kind = UWF_RR_MAP, .entry = *entry};
	if (kind == UWF_RR_CALL_BRK) {
		// rr writes what the heap has shrunk by as a mapping with no access.
		change.kind = entry->mapping.flags ? UWF_RR_MAP : UWF_RR_UNMAP;
		change.entry.mapping.name = "[heap]";
	}
	// What rr writes for mremap() differs between its versions, and the arguments tell it all.
	if (kind != UWF_RR_CALL_MREMAP)
		add(changes, change);
}

void uwf_rr_changes_note_call(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			      const struct uwf_rr_call *call)
{
	if (call->result >= -(uint64_t)ERRNO_MAX)
		return;
	const uint64_t *arguments = call->arguments;
	struct uwf_range range = {arguments[0], arguments[1]};
	struct uwf_rr_change change = {.moment = moment, .entry.mapping.range = range};
	switch (call->kind) {
	case UWF_RR_CALL_MPROTECT:
	case UWF_RR_CALL_PKEY_MPROTECT:
		change.kind = UWF_RR_PROTECT;
		change.entry.mapping.flags = uwf_maps_flags(arguments[2], 0);
		break;
	case UWF_RR_CALL_MUNMAP:
		change.kind = UWF_RR_UNMAP;
		break;
	case UWF_RR_CALL_SHMDT:
		change.kind = UWF_RR_DETACH;
		break;
	case UWF_RR_CALL_MREMAP:
		change.kind = UWF_RR_MOVE;
		change.moved_from = (struct uwf_range){
			range.start, arguments[3] & REMAP_KEEPS_SOURCE ? 0 : range.size};
		change.entry.mapping.range = (struct uwf_range){call->result, arguments[2]};
		break;
	default:
		return;
	}
	add(changes, change);
}

void uwf_rr_changes_note_flush(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			       struct uwf_reader mprotects)
{
	while (mprotects.size >= MPROTECT_RECORD_SIZE) {
		struct uwf_reader record = uwf_reader_split(&mprotects, MPROTECT_RECORD_SIZE);
		struct uwf_rr_call call = {.kind = UWF_RR_CALL_MPROTECT};
		call.arguments[0] = uwf_reader_u64(&record);
		call.arguments[1] = uwf_reader_u64(&record);
		call.arguments[2] = uwf_reader_u32(&record);
		uwf_rr_changes_note_call(changes, moment, &call);
	}
}

void uwf_rr_changes_note_fork(struct uwf_rr_changes *changes, struct uwf_rr_moment moment,
			      size_t parent_space)
{
	add(changes, (struct uwf_rr_change){
			     .moment = moment, .kind = UWF_RR_FORK, .parent_space = parent_space});
}

void uwf_rr_change_apply(const struct uwf_rr_change *change, struct uwf_maps *spaces)
{
	struct uwf_maps *maps = &spaces[change->moment.space];
	struct uwf_range range = change->entry.mapping.range;
	const struct uwf_maps_entry *attached;
	switch (change->kind) {
	case UWF_RR_MAP:
		uwf_maps_map(maps, &change->entry);
		break;
	case UWF_RR_UNMAP:
		uwf_maps_unmap(maps, range);
		break;
	case UWF_RR_PROTECT:
		uwf_maps_protect(maps, range, change->entry.mapping.flags);
		break;
	case UWF_RR_MOVE:
		uwf_maps_move(maps, change->moved_from, range);
		break;
	case UWF_RR_DETACH:
		attached = uwf_maps_find(maps, range.start);
		if (attached)
			uwf_maps_unmap(maps, attached->mapping.range);
		break;
	case UWF_RR_FORK:
		uwf_maps_copy(maps, &spaces[change->parent_space]);
		break;
	}
}
