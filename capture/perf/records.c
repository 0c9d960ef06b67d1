#include "capture/perf/records.h"

#include "base/file.h"

#include <string.h>

enum { HEADER_SIZE = 8, CHUNK_SIZE = 256 << 10 };
enum {
	TRACING_DATA = 66,
	AUXTRACE = 71,
	COMPRESSED = 81,
	COMPRESSED_PADDED = 83,
	TYPE_LIMIT = 256
};

void uwf_perf_records_deinit(struct uwf_perf_records *records)
{
	uwf_bytes_deinit(&records->stored.bytes);
	uwf_bytes_deinit(&records->unpacked.bytes);
	ZSTD_freeDCtx(records->zstd);
}

static size_t unused_size(const struct uwf_perf_buffer *buffer)
{
	return buffer->bytes.size - buffer->used_size;
}

static uint8_t *make_room(struct uwf_perf_buffer *buffer, size_t size)
{
	if (buffer->used_size)
		memmove(buffer->bytes.data, buffer->bytes.data + buffer->used_size,
			unused_size(buffer));
	buffer->bytes.size -= buffer->used_size;
	buffer->used_size = 0;
	return uwf_bytes_extend(&buffer->bytes, size);
}

/** Returns false unless a whole record is there. */
static bool cut_record(struct uwf_perf_records *records, struct uwf_perf_buffer *buffer,
		       struct uwf_perf_record *record)
{
	if (unused_size(buffer) < HEADER_SIZE || records->damage)
		return false;
	struct uwf_reader rest =
		uwf_reader_over(buffer->bytes.data + buffer->used_size, unused_size(buffer));
	record->type = uwf_reader_u32(&rest);
	record->misc = uwf_reader_u16(&rest);
	size_t size = uwf_reader_u16(&rest);
	if (size < HEADER_SIZE || !record->type || record->type >= TYPE_LIMIT)
		records->damage = "damaged";
	if (records->damage || size > unused_size(buffer))
		return false;
	record->body = uwf_reader_split(&rest, size - HEADER_SIZE);
	buffer->used_size += size;
	return true;
}

static bool read_more(struct uwf_perf_records *records)
{
	size_t size = uwf_min(records->left.size, CHUNK_SIZE);
	if (!size) {
		if (unused_size(&records->stored) || unused_size(&records->unpacked))
			records->damage = "cut off";
		return false;
	}
	if (!uwf_fd_read_at(records->fd, make_room(&records->stored, size), size,
			    records->left.start))
		records->damage = "unreadable";
	records->left = uwf_range_between(records->left.start + size, uwf_range_end(records->left));
	return true;
}

static void unpack_more(struct uwf_perf_records *records)
{
	if (!records->zstd)
		records->zstd = ZSTD_createDCtx();
	ZSTD_outBuffer out = {make_room(&records->unpacked, CHUNK_SIZE), CHUNK_SIZE, 0};
	if (ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->packed)))
		records->damage = "damaged in its compressed data";
	records->unpacked.bytes.size -= CHUNK_SIZE - out.pos;
	records->zstd_has_more =
		out.pos == CHUNK_SIZE || records->packed.pos < records->packed.size;
}

/** Some records are followed by a payload that their size does not count. */
static void skip_payload(struct uwf_perf_records *records, uint64_t size)
{
	size_t buffered_size = uwf_min(size, unused_size(&records->stored));
	records->stored.used_size += buffered_size;
	size -= buffered_size;
	if (size > records->left.size)
		records->damage = "cut off";
	else
		records->left =
			uwf_range_between(records->left.start + size, uwf_range_end(records->left));
}

/** Returns false if the record is for the caller. */
static bool consume(struct uwf_perf_records *records, struct uwf_perf_record *record)
{
	struct uwf_reader body = record->body;
	switch (record->type) {
	case TRACING_DATA:
		skip_payload(records, uwf_reader_u32(&body));
		return true;
	case AUXTRACE:
		skip_payload(records, uwf_reader_u64(&body));
		return true;
	case COMPRESSED_PADDED:
		body = uwf_reader_slice(body, sizeof(uint64_t),
					uwf_reader_peek(body, 0, sizeof(uint64_t)));
		break;
	case COMPRESSED:
		break;
	default:
		return false;
	}
	records->packed = (ZSTD_inBuffer){body.data, body.size, 0};
	records->zstd_has_more = body.size;
	return true;
}

bool uwf_perf_records_next(struct uwf_perf_records *records, struct uwf_perf_record *record_out)
{
	while (!records->damage) {
		if (cut_record(records, &records->unpacked, record_out))
			return true;
		if (records->zstd_has_more)
			unpack_more(records);
		else if (cut_record(records, &records->stored, record_out)) {
			if (!consume(records, record_out))
				return true;
		} else if (records->damage || !read_more(records))
			break;
	}
	return false;
}
