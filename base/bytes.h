/** A growing buffer, for little-endian encodings and for text. `{0}` is an empty one. */
#pragma once

#include <endian.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct uwf_bytes {
	uint8_t *data;
	size_t size, capacity;
};

void uwf_bytes_deinit(struct uwf_bytes *bytes);

/** Adds @size uninitialized bytes and returns them. Earlier pointers into the buffer are void. */
uint8_t *uwf_bytes_extend(struct uwf_bytes *bytes, size_t size);

void uwf_bytes_put(struct uwf_bytes *bytes, const void *data, size_t size);
void uwf_bytes_put_u8(struct uwf_bytes *bytes, uint8_t value);
void uwf_bytes_put_u32(struct uwf_bytes *bytes, uint32_t value);
void uwf_bytes_put_u64(struct uwf_bytes *bytes, uint64_t value);

/** A 32-bit length, then the text without its terminator. NULL is stored as empty. */
void uwf_bytes_put_string(struct uwf_bytes *bytes, const char *text);

void uwf_bytes_printf(struct uwf_bytes *bytes, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void uwf_bytes_vprintf(struct uwf_bytes *bytes, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

/** The contents with a terminator after them, valid until the next change. */
char *uwf_bytes_text(struct uwf_bytes *bytes);

/** Stores the low @size bytes of @value, at most 8, little-endian. */
static inline void uwf_le_store(uint8_t *to, uint64_t value, size_t size)
{
	value = htole64(value);
	if (size == 8)
		memcpy(to, &value, 8);
	else
		memcpy(to, &value, size);
}

static inline uint64_t uwf_le_load(const uint8_t *from, size_t size)
{
	uint64_t value = 0;
	if (size == 8)
		memcpy(&value, from, 8);
	else
		memcpy(&value, from, size);
	return le64toh(value);
}

/** Several times as fast as printf(). @width is at most 20. */
static inline void uwf_bytes_put_number(struct uwf_bytes *text, uint64_t value, unsigned base,
					size_t width, char padding)
{
	char digits[20];
	size_t count = 0;
	do
		digits[sizeof(digits) - ++count] = "0123456789abcdef"[value % base];
	while (value /= base);
	while (count < width)
		digits[sizeof(digits) - ++count] = padding;
	uwf_bytes_put(text, digits + sizeof(digits) - count, count);
}

static inline void uwf_bytes_put_text(struct uwf_bytes *bytes, const char *text)
{
	uwf_bytes_put(bytes, text, strlen(text));
}
