/** Captured bytes of a process: sorted regions that do not overlap. `{0}` is empty. */
#pragma once

#include "base/range.h"
#include "core/record.h"

struct uwf_region {
	struct uwf_range range;
	const uint8_t *bytes;
};

struct uwf_memory {
	struct uwf_region *regions;
	size_t count;
	/** The bytes belong to the buffer that they were decoded from, and cannot be changed. */
	bool borrowed;
};

void uwf_memory_deinit(struct uwf_memory *memory);

/** Copies @bytes in, where nothing is captured yet. Ignores a range that is not valid. */
void uwf_memory_add(struct uwf_memory *memory, struct uwf_range range, const uint8_t *bytes);

/** Adds all of @from that lies outside @hole, which may be empty. */
void uwf_memory_add_except(struct uwf_memory *memory, const struct uwf_memory *from,
			   struct uwf_range hole);

const struct uwf_region *uwf_memory_find(const struct uwf_memory *memory, uint64_t addr);

/** Whether any byte of @range is captured. */
bool uwf_memory_touches(const struct uwf_memory *memory, struct uwf_range range);

/** Copies the captured parts of @range to their places in @buf, and leaves the rest of it. */
void uwf_memory_overlay(const struct uwf_memory *memory, struct uwf_range range, uint8_t *buf);

uint64_t uwf_memory_size(const struct uwf_memory *memory);

void uwf_memory_encode(const struct uwf_memory *memory, struct uwf_bytes *out);
void uwf_memory_decode_region(struct uwf_memory *memory, struct uwf_reader *body);
