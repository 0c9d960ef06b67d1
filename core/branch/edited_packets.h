/** A trace's Intel PT packets as a decoder gets them, and what it must make of them. */
#pragma once

#include "core/branch/packets.h"
#include "core/edit.h"
#include "core/memory.h"

/** `{0}` is an empty one, and it can be used again. */
struct uwf_edited_packets {
	struct uwf_bytes stream;
	/**
	 * Runs of the recorded branches that a decoder must give unbroken, and in this order. There
	 * are none after damage that the stream does not announce.
	 */
	UWF_VECTOR(struct uwf_range) runs;
	/** Whether nothing may come before the first run, and after the last. */
	bool starts_whole, ends_whole;
};

void uwf_edited_packets_deinit(struct uwf_edited_packets *edited);

/** Any edit is harmless: one that is out of range, or not of packets, changes nothing. */
void uwf_edited_packets_make(struct uwf_edited_packets *edited, const struct uwf_packets *packets,
			     const struct uwf_edits *edits);

enum { UWF_STRAY_PACKET_COUNT = 14 };

/** Of the packet that a UWF_EDIT_PT_STRAY or UWF_EDIT_PT_TIMING inserts. */
const char *uwf_inserted_packet_name(const struct uwf_edit *edit);
uint64_t uwf_inserted_packet_payload(const struct uwf_edit *edit);

/** Appends an x86-64 ELF file with a segment for each region of @code, as `ptxed --elf` reads. */
void uwf_code_write_elf(const struct uwf_memory *code, struct uwf_bytes *out);
