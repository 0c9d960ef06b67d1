/**
 * A bounded cursor over untrusted bytes. A read past the end yields zero and sets `failed`, which
 * stays set, so a parser reads a run of fields and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct uwf_reader {
	const uint8_t *data;
	size_t size;
	bool failed;
};

static inline struct uwf_reader uwf_reader_over(const void *data, size_t size)
{
	return (struct uwf_reader){.data = data, .size = size};
}

/** Consumes @size bytes. Returns NULL if there are fewer. */
const uint8_t *uwf_reader_take(struct uwf_reader *reader, uint64_t size);

/** Consumes @size bytes and returns a cursor over them, which has failed if there are fewer. */
struct uwf_reader uwf_reader_split(struct uwf_reader *reader, uint64_t size);

/** A cursor over @size bytes at @off. Leaves @reader as it is. */
struct uwf_reader uwf_reader_slice(struct uwf_reader reader, uint64_t off, uint64_t size);

/** Fills @buf, with zeros on failure. */
void uwf_reader_copy(struct uwf_reader *reader, void *buf, size_t size);

uint8_t uwf_reader_u8(struct uwf_reader *reader);
uint16_t uwf_reader_u16(struct uwf_reader *reader);
uint32_t uwf_reader_u32(struct uwf_reader *reader);
uint64_t uwf_reader_u64(struct uwf_reader *reader);

/** The little-endian number of @size bytes at @off, or 0 if that is out of range. */
uint64_t uwf_reader_peek(struct uwf_reader reader, uint64_t off, size_t size);

/** A 32-bit count of items that take at least @item_size bytes each. Fails if they cannot fit. */
size_t uwf_reader_count(struct uwf_reader *reader, size_t item_size);

/** What uwf_bytes_put_string() wrote. The caller frees it. Empty on failure, never NULL. */
char *uwf_reader_string(struct uwf_reader *reader);

/** The remaining bytes as a string, which the caller frees. */
char *uwf_reader_text(struct uwf_reader reader);
