/** Finds the entries of a recorded module's `.eh_frame` that describe a pc. */
#pragma once

#include "core/cfi/cursor.h"

/** That of an entry under 4 GiB. */
enum { UWF_ENTRY_LENGTH_SIZE = 4 };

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
	int64_t data_alignment;
	uint8_t pointer_encoding;
	/** The function is a sigreturn trampoline, so its caller's pc is no return address. */
	bool is_signal_frame;
	/** The header of `.eh_frame_hdr` and the function's row in it. Empty without a header. */
	struct uwf_fields index;
};

/**
 * Returns false if no FDE covers @pc, or if the tables are malformed or were not kept. It reads
 * only what an unwinder would, and notes a missing byte as the gap of @snapshot. It allocates
 * nothing.
 */
bool uwf_cfi_find(const struct uwf_snapshot *snapshot, uint64_t pc, struct uwf_cfi *cfi);
