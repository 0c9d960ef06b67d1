/** A stream of Intel PT packets, and the branches that it stands for. `{0}` is empty. */
#pragma once

#include "base/range.h"
#include "core/branch/vector.h"
#include "core/record.h"

struct uwf_packet_branch {
	uint64_t from_addr, to_addr;
};

/** The packets from one PSB to the next, which decode without those before them. */
struct uwf_packet_segment {
	size_t first_packet, first_branch;
	/** Where its code starts, or 0 if tracing is off there. */
	uint64_t start_addr;
	/** Tracing is off at its end, so a decoder has nothing to run on into. */
	bool is_closed;
};

struct uwf_packets {
	struct uwf_bytes stream;
	/** Where each packet ends in the stream. */
	uint32_t *end_offs;
	size_t count;
	/** In order, and covering all packets. There are none if the branches are not known. */
	UWF_VECTOR(struct uwf_packet_segment) segments;
	UWF_VECTOR(struct uwf_packet_branch) branches;
};

void uwf_packets_deinit(struct uwf_packets *packets);

/** @size is from 1 to 255. */
void uwf_packets_add(struct uwf_packets *packets, const uint8_t *bytes, size_t size);

struct uwf_range uwf_packets_at(const struct uwf_packets *packets, size_t index);

/** The indexes of the packets, and of the branches, in segment @index. */
struct uwf_range uwf_packets_of_segment(const struct uwf_packets *packets, size_t index);
struct uwf_range uwf_packets_branches_of_segment(const struct uwf_packets *packets, size_t index);

/** Fills an empty @copy. It knows its branches only if @hole is whole segments at either end. */
void uwf_packets_copy_without(const struct uwf_packets *packets, struct uwf_range hole,
			      struct uwf_packets *copy);

/** Encodes a UWF_TAG_PACKETS record, and decodes its body, setting `failed` if malformed. */
void uwf_packets_encode(const struct uwf_packets *packets, struct uwf_bytes *out);
void uwf_packets_decode(struct uwf_packets *packets, struct uwf_reader *body);
