#include "capture/rr/stream.h"

#include "base/file.h"
#include "base/range.h"

#include <brotli/decode.h>
#include <fcntl.h>
#include <sys/stat.h>

// rr's blocks hold 1 MiB or less.
enum { BLOCK_HEADER_SIZE = 8, BLOCK_MAX_SIZE = 64 << 20 };

static const char oversized[] = "damaged: a block is over the limit of 64 MiB";

#define REMEDY "Copy the trace again from where it was recorded, or record it again."

struct uwf_error *uwf_rr_stream_open(struct uwf_rr_stream *stream, const char *trace_path,
				     const char *name)
{
	UWF_FORMAT(path, "%s/%s", trace_path, name);
	*stream = (struct uwf_rr_stream){.name = name,
					 .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
	struct stat status;
	if (stream->fd < 0 || fstat(stream->fd, &status) != 0)
		return uwf_error_hint(
			uwf_error_from_errno("cannot open the trace's '%s' file", name),
			"Check that the whole trace folder is there, and readable.");
	stream->file_size = (uint64_t)status.st_size;
	return NULL;
}

void uwf_rr_stream_close(struct uwf_rr_stream *stream)
{
	uwf_fd_close(&stream->fd);
	uwf_bytes_deinit(&stream->compressed);
	uwf_bytes_deinit(&stream->block);
}

static bool fail(struct uwf_rr_stream *stream, const char *damage)
{
	if (!stream->damage)
		stream->damage = damage;
	return false;
}

/** Moves to the next block, and decompresses it only if it reaches past @wanted_off. */
static bool next_block(struct uwf_rr_stream *stream, uint64_t wanted_off)
{
	uint8_t header[BLOCK_HEADER_SIZE];
	if (stream->damage || !uwf_fd_read_at(stream->fd, header, sizeof(header), stream->file_off))
		return fail(stream, "cut off");
	size_t compressed_size = uwf_le_load(header, 4), size = uwf_le_load(header + 4, 4);
	if (compressed_size > BLOCK_MAX_SIZE || size > BLOCK_MAX_SIZE)
		return fail(stream, oversized);
	uint64_t data_off = stream->file_off + sizeof(header);
	stream->file_off = data_off + compressed_size;
	stream->loaded_size += size;
	stream->rest = (struct uwf_reader){0};
	if (stream->loaded_size <= wanted_off)
		return true;

	stream->compressed.size = stream->block.size = 0;
	uint8_t *compressed = uwf_bytes_extend(&stream->compressed, compressed_size);
	uint8_t *block = uwf_bytes_extend(&stream->block, size);
	if (!uwf_fd_read_at(stream->fd, compressed, compressed_size, data_off))
		return fail(stream, "cut off");
	if (BrotliDecoderDecompress(compressed_size, compressed, &size, block) !=
		    BROTLI_DECODER_RESULT_SUCCESS ||
	    size != stream->block.size)
		return fail(stream, "damaged");
	stream->rest = uwf_reader_over(block, size);
	return true;
}

bool uwf_rr_stream_at_end(struct uwf_rr_stream *stream)
{
	while (!stream->rest.size && !stream->damage && stream->file_off < stream->file_size)
		next_block(stream, 0);
	return !stream->rest.size || stream->damage;
}

bool uwf_rr_stream_read(struct uwf_rr_stream *stream, void *buf, size_t size)
{
	for (size_t done = 0; done < size;) {
		if (uwf_rr_stream_at_end(stream))
			return fail(stream, "cut off");
		size_t part = uwf_min(size - done, stream->rest.size);
		uwf_reader_copy(&stream->rest, (uint8_t *)buf + done, part);
		done += part;
	}
	return true;
}

bool uwf_rr_stream_seek(struct uwf_rr_stream *stream, uint64_t off)
{
	if (off < uwf_rr_stream_offset(stream))
		return fail(stream, "damaged");
	while (stream->loaded_size <= off)
		if (!next_block(stream, off))
			return false;
	uwf_reader_take(&stream->rest, stream->rest.size - (stream->loaded_size - off));
	return !stream->damage;
}

struct uwf_error *uwf_rr_stream_check_sizes(const char *trace_path)
{
	static const char *const names[] = {"events", "data", "mmaps", "tasks"};
	for (size_t i = 0; i < UWF_COUNT(names); i++) {
		UWF_AUTO(uwf_rr_stream_close) struct uwf_rr_stream stream = UWF_RR_STREAM_INIT;
		UWF_TRY(uwf_rr_stream_open(&stream, trace_path, names[i]));
		uwf_rr_stream_seek(&stream, UINT64_MAX);
		if (stream.damage == oversized)
			return uwf_rr_stream_error(&stream);
	}
	return NULL;
}

struct uwf_error *uwf_rr_stream_error(const struct uwf_rr_stream *stream)
{
	if (!stream->damage)
		return NULL;
	return uwf_error_hint(
		uwf_error_create("the trace's '%s' file is %s", stream->name, stream->damage),
		REMEDY);
}
