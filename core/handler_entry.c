#include "core/handler_entry.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct uwf_member members[] = {UWF_MEMBER(uwf_handler_entry, run),
					    UWF_MEMBER(uwf_handler_entry, event),
					    UWF_MEMBER(uwf_handler_entry, pid),
					    UWF_MEMBER(uwf_handler_entry, tid),
					    UWF_MEMBER(uwf_handler_entry, thread_count),
					    UWF_MEMBER(uwf_handler_entry, switches_stack),
					    UWF_MEMBER(uwf_handler_entry, handler_addr),
					    UWF_MEMBER(uwf_handler_entry, restorer_addr),
					    UWF_MEMBER(uwf_handler_entry, errno_addr),
					    UWF_MEMBER(uwf_handler_entry, interrupted_mask),
					    UWF_MEMBER(uwf_handler_entry, mask),
					    UWF_MEMBER(uwf_handler_entry, fault_actions),
					    {0}};

const int uwf_fault_signals[UWF_FAULT_SIGNAL_COUNT] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};

size_t uwf_fault_signal_index(uint64_t signal)
{
	size_t index = 0;
	while (index < UWF_FAULT_SIGNAL_COUNT && (uint64_t)uwf_fault_signals[index] != signal)
		index++;
	return index;
}

void uwf_handler_entry_put(const struct uwf_handler_entry *entry, struct uwf_snapshot *snapshot)
{
	struct uwf_bytes *out = &snapshot->unknown_records;
	size_t body_off = uwf_record_begin(out, UWF_TAG_HANDLER_ENTRY);
	uwf_members_put(out, members, entry);
	uwf_bytes_put_string(out, entry->name);
	uwf_bytes_put_string(out, entry->trace_path);
	uwf_bytes_put_u8(out, entry->stays_installed);
	uwf_bytes_put(out, &entry->walkers, sizeof(entry->walkers));
	uwf_record_end(out, body_off);
}

static void read_text(struct uwf_reader *body, char *text, size_t size)
{
	UWF_AUTO(uwf_freep) char *whole = uwf_reader_string(body);
	body->failed |= strlen(whole) >= size;
	snprintf(text, size, "%s", whole);
}

static bool is_valid(const struct uwf_walker *walker)
{
	return walker->kind < UWF_WALKER_KIND_COUNT && walker->array_reg < UWF_REG_MAX &&
	       walker->count_reg < UWF_REG_MAX && walker->stride_size <= UWF_STRIDE_MAX_SIZE &&
	       walker->value_off + UWF_WORD_SIZE <= walker->stride_size;
}

static bool decode(struct uwf_reader *body, struct uwf_handler_entry *entry)
{
	uwf_members_read(body, members, entry);
	read_text(body, entry->name, sizeof(entry->name));
	read_text(body, entry->trace_path, sizeof(entry->trace_path));
	bool has_more = body->size;
	entry->stays_installed = has_more && uwf_reader_u8(body);
	entry->walkers = (struct uwf_walkers){0};
	if (has_more)
		uwf_reader_copy(body, &entry->walkers, sizeof(entry->walkers));
	UWF_EACH(walker, entry->walkers.items, UWF_WALKERS_MAX)
		body->failed |= walker->kind && !is_valid(walker);
	return !body->failed;
}

bool uwf_handler_entry_find(const struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry)
{
	struct uwf_reader body;
	return uwf_snapshot_find_record(snapshot, UWF_TAG_HANDLER_ENTRY, &body) &&
	       decode(&body, entry);
}

bool uwf_edit_works_in_place(const struct uwf_edit *edit)
{
	switch (edit->kind) {
	case UWF_EDIT_REG:
	case UWF_EDIT_MEM:
	case UWF_EDIT_ARGUMENT:
	case UWF_EDIT_VECTOR:
	case UWF_EDIT_CPU:
	case UWF_EDIT_ROOM:
	case UWF_EDIT_LOCK:
	case UWF_EDIT_UNMAP:
	case UWF_EDIT_UNLOAD:
	case UWF_EDIT_REENTER:
	case UWF_EDIT_INVERT:
		return true;
	default:
		return false;
	}
}
