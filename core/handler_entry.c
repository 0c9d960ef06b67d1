#include "core/handler_entry.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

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
	uwf_bytes_put_u64(out, entry->run);
	uwf_bytes_put_u64(out, entry->event);
	uwf_bytes_put_u32(out, entry->pid);
	uwf_bytes_put_u32(out, entry->tid);
	uwf_bytes_put_u32(out, entry->thread_count);
	uwf_bytes_put_u8(out, entry->switches_stack);
	uwf_bytes_put_u64(out, entry->handler_addr);
	uwf_bytes_put_u64(out, entry->restorer_addr);
	uwf_bytes_put_u64(out, entry->errno_addr);
	uwf_bytes_put_u64(out, entry->interrupted_mask);
	uwf_bytes_put_u64(out, entry->mask);
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++) {
		uwf_bytes_put_u64(out, entry->fault_actions[i].handler_addr);
		uwf_bytes_put_u64(out, entry->fault_actions[i].flags);
		uwf_bytes_put_u64(out, entry->fault_actions[i].restorer_addr);
		uwf_bytes_put_u64(out, entry->fault_actions[i].mask);
	}
	uwf_bytes_put_string(out, entry->name);
	uwf_bytes_put_string(out, entry->trace_path);
	uwf_record_end(out, body_off);
}

static void read_text(struct uwf_reader *body, char *text, size_t size)
{
	UWF_AUTO(uwf_freep) char *whole = uwf_reader_string(body);
	body->failed |= strlen(whole) >= size;
	snprintf(text, size, "%s", whole);
}

static bool decode(struct uwf_reader *body, struct uwf_handler_entry *entry)
{
	entry->run = uwf_reader_u64(body);
	entry->event = uwf_reader_u64(body);
	entry->pid = uwf_reader_u32(body);
	entry->tid = uwf_reader_u32(body);
	entry->thread_count = uwf_reader_u32(body);
	entry->switches_stack = uwf_reader_u8(body);
	entry->handler_addr = uwf_reader_u64(body);
	entry->restorer_addr = uwf_reader_u64(body);
	entry->errno_addr = uwf_reader_u64(body);
	entry->interrupted_mask = uwf_reader_u64(body);
	entry->mask = uwf_reader_u64(body);
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++) {
		entry->fault_actions[i].handler_addr = uwf_reader_u64(body);
		entry->fault_actions[i].flags = uwf_reader_u64(body);
		entry->fault_actions[i].restorer_addr = uwf_reader_u64(body);
		entry->fault_actions[i].mask = uwf_reader_u64(body);
	}
	read_text(body, entry->name, sizeof(entry->name));
	read_text(body, entry->trace_path, sizeof(entry->trace_path));
	return !body->failed;
}

bool uwf_handler_entry_find(const struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry)
{
	struct uwf_reader records =
		uwf_reader_over(snapshot->unknown_records.data, snapshot->unknown_records.size);
	for (struct uwf_record record; uwf_record_next(&records, &record);)
		if (record.tag == UWF_TAG_HANDLER_ENTRY)
			return decode(&record.body, entry);
	return false;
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
	case UWF_EDIT_INVERT:
		return true;
	default:
		return false;
	}
}
