#include "base/reader.h"

#include "base/alloc.h"
#include "base/bytes.h"

#include <string.h>

const uint8_t *uwf_reader_take(struct uwf_reader *reader, uint64_t size)
{
	if (reader->failed || size > reader->size) {
		reader->failed = true;
		reader->size = 0;
		return NULL;
	}
	const uint8_t *taken = reader->data;
	if (size) {
		reader->data += size;
		reader->size -= size;
	}
	return taken;
}

struct uwf_reader uwf_reader_split(struct uwf_reader *reader, uint64_t size)
{
	const uint8_t *data = uwf_reader_take(reader, size);
	return reader->failed ? (struct uwf_reader){.failed = true} : uwf_reader_over(data, size);
}

struct uwf_reader uwf_reader_slice(struct uwf_reader reader, uint64_t off, uint64_t size)
{
	uwf_reader_take(&reader, off);
	return uwf_reader_split(&reader, size);
}

void uwf_reader_copy(struct uwf_reader *reader, void *buf, size_t size)
{
	const uint8_t *data = uwf_reader_take(reader, size);
	if (data)
		memcpy(buf, data, size);
	else
		memset(buf, 0, size);
}

static uint64_t number(struct uwf_reader *reader, size_t size)
{
	const uint8_t *data = uwf_reader_take(reader, size);
	return data ? uwf_le_load(data, size) : 0;
}

uint8_t uwf_reader_u8(struct uwf_reader *reader)
{
	return (uint8_t)number(reader, 1);
}

uint16_t uwf_reader_u16(struct uwf_reader *reader)
{
	return (uint16_t)number(reader, 2);
}

uint32_t uwf_reader_u32(struct uwf_reader *reader)
{
	return (uint32_t)number(reader, 4);
}

uint64_t uwf_reader_u64(struct uwf_reader *reader)
{
	return number(reader, 8);
}

uint64_t uwf_reader_peek(struct uwf_reader reader, uint64_t off, size_t size)
{
	uwf_reader_take(&reader, off);
	return number(&reader, size);
}

size_t uwf_reader_count(struct uwf_reader *reader, size_t item_size)
{
	size_t count = uwf_reader_u32(reader);
	if (count <= reader->size / item_size)
		return count;
	reader->failed = true;
	return 0;
}

char *uwf_reader_string(struct uwf_reader *reader)
{
	uint32_t length = uwf_reader_u32(reader);
	return uwf_reader_text(uwf_reader_split(reader, length));
}

char *uwf_reader_text(struct uwf_reader reader)
{
	char *text = uwf_alloc(reader.size + 1, 1);
	uwf_reader_copy(&reader, text, reader.size);
	return text;
}
