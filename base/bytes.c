#include "base/bytes.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>

void uwf_bytes_deinit(struct uwf_bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct uwf_bytes){0};
}

uint8_t *uwf_bytes_extend(struct uwf_bytes *bytes, size_t size)
{
	// One byte more than asked for always leaves room for a terminator.
	if (size >= bytes->capacity - bytes->size) {
		size_t needed = bytes->size + size + 1;
		bytes->capacity = needed > 2 * bytes->capacity ? needed : 2 * bytes->capacity;
		bytes->data = uwf_alloc_resize(bytes->data, bytes->capacity, 1);
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void uwf_bytes_put(struct uwf_bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(uwf_bytes_extend(bytes, size), data, size);
}

void uwf_bytes_put_u8(struct uwf_bytes *bytes, uint8_t value)
{
	*uwf_bytes_extend(bytes, 1) = value;
}

void uwf_bytes_put_u32(struct uwf_bytes *bytes, uint32_t value)
{
	uwf_le_store(uwf_bytes_extend(bytes, 4), value, 4);
}

void uwf_bytes_put_u64(struct uwf_bytes *bytes, uint64_t value)
{
	uwf_le_store(uwf_bytes_extend(bytes, 8), value, 8);
}

void uwf_bytes_put_string(struct uwf_bytes *bytes, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	uwf_bytes_put_u32(bytes, (uint32_t)length);
	uwf_bytes_put(bytes, text, length);
}

void uwf_bytes_vprintf(struct uwf_bytes *bytes, const char *format, va_list args)
{
	va_list again;
	va_copy(again, args);
	int length = vsnprintf(NULL, 0, format, args);
	size_t size = length < 0 ? 0 : (size_t)length;
	vsnprintf((char *)uwf_bytes_extend(bytes, size), size + 1, format, again);
	va_end(again);
}

void uwf_bytes_printf(struct uwf_bytes *bytes, const char *format, ...)
{
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(bytes, format, args));
}

char *uwf_bytes_text(struct uwf_bytes *bytes)
{
	*uwf_bytes_extend(bytes, 0) = '\0';
	return (char *)bytes->data;
}
