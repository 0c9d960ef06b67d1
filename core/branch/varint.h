/** Unsigned LEB128 numbers. */
#pragma once

#include "base/bytes.h"
#include "base/reader.h"

static inline void uwf_varint_put(struct uwf_bytes *out, uint64_t value)
{
	for (; value >> 7; value >>= 7)
		uwf_bytes_put_u8(out, (uint8_t)(value | 0x80));
	uwf_bytes_put_u8(out, (uint8_t)value);
}

static inline uint64_t uwf_varint_take(struct uwf_reader *reader)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = uwf_reader_u8(reader);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

/** One that is not below @limit fails, and yields 0. */
static inline uint64_t uwf_varint_take_below(struct uwf_reader *reader, uint64_t limit)
{
	uint64_t value = uwf_varint_take(reader);
	reader->failed |= value >= limit;
	return reader->failed ? 0 : value;
}
