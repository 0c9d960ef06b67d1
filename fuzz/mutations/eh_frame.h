/** Finds a pc's entries in a recorded module's `.eh_frame`, and says where their fields are. */
#pragma once

#include "core/layout.h"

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

enum { UWF_FIELDS_MAX = 24, UWF_ENTRY_LENGTH_SIZE = 4 };

struct uwf_fields {
	struct uwf_field items[UWF_FIELDS_MAX];
	size_t count;
};

/** A CIE or an FDE. All addresses are the recorded process's. */
struct uwf_cfi_entry {
	/** From its length field to the end of its instructions. */
	struct uwf_range range;
	struct uwf_fields fields;
	struct uwf_range instructions;
};

/** What an unwinder reads to step out of one function. */
struct uwf_cfi {
	uint64_t pc;
	struct uwf_range function;
	struct uwf_cfi_entry cie, fde;
	uint64_t code_alignment, return_column;
	uint8_t pointer_encoding;
	/** The header of `.eh_frame_hdr` and the function's row in it. Empty without a table. */
	struct uwf_fields index;
};

/** A module's unedited bytes from @addr on, as far as they were kept. Empty if there are none. */
struct uwf_reader uwf_module_bytes_at(const struct uwf_layout *layout, uint64_t addr);

uint64_t uwf_leb_read(struct uwf_reader *reader, bool is_signed);

/** Returns false if no FDE covers @pc, or if the tables are malformed or were not kept. */
bool uwf_cfi_find(const struct uwf_layout *layout, uint64_t pc, struct uwf_cfi *cfi);
