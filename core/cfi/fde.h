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
	uint8_t pointer_encoding, lsda_encoding;
	/** The FDE's augmentation data, which starts with the address of its exception table. */
	struct uwf_range augmentation;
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

/** Calls @visit for each FDE of @placement that an unwinder can find, in no fixed order. */
void uwf_cfi_each(const struct uwf_snapshot *snapshot, const struct uwf_placement *placement,
		  void (*visit)(void *context, const struct uwf_cfi *cfi), void *context);

/** For a @pc that no FDE covers: all of its mapping between the FDEs before and after it. */
struct uwf_range uwf_cfi_find_uncovered(const struct uwf_snapshot *snapshot, uint64_t pc);
