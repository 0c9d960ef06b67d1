/** Reads the numbers and pointers of unwind tables from a snapshot's unedited memory. */
#pragma once

#include "core/snapshot.h"

enum uwf_field_kind {
	/** A little-endian length, offset, count or pointer. */
	UWF_FIELD_FIXED,
	UWF_FIELD_LEB,
	/** A DW_EH_PE_* byte. */
	UWF_FIELD_ENCODING,
	/** One character of an augmentation string, or its terminator. */
	UWF_FIELD_LETTER,
};

struct uwf_field {
	struct uwf_range range;
	enum uwf_field_kind kind;
	uint64_t value;
};

enum { UWF_FIELDS_MAX = 24 };

struct uwf_fields {
	struct uwf_field items[UWF_FIELDS_MAX];
	size_t count;
};

/**
 * A read fails at `end_addr`, and at a byte that was not captured, which it notes as the snapshot's
 * gap. It then gives 0 and sets `failed`, which stays set.
 */
struct uwf_cfi_cursor {
	const struct uwf_snapshot *snapshot;
	uint64_t addr, end_addr;
	/** If set, each field that is read is appended to it. */
	struct uwf_fields *fields;
	/** What DW_EH_PE_datarel and DW_EH_PE_funcrel count from. */
	uint64_t data_addr, function_addr;
	bool failed;
	/** The captured bytes around the last read. */
	struct uwf_region window;
};

uint64_t uwf_cfi_read_fixed(struct uwf_cfi_cursor *cursor, size_t size, enum uwf_field_kind kind);
uint64_t uwf_cfi_read_leb(struct uwf_cfi_cursor *cursor, bool is_signed);
/** @encoding is any DW_EH_PE_* value but DW_EH_PE_omit. */
uint64_t uwf_cfi_read_pointer(struct uwf_cfi_cursor *cursor, uint8_t encoding);
/** Passes @size bytes without reading them, and returns where they are. */
struct uwf_range uwf_cfi_skip(struct uwf_cfi_cursor *cursor, uint64_t size);

/** The size of every pointer with @encoding, or 0 if it varies. */
size_t uwf_cfi_pointer_size(uint8_t encoding);
