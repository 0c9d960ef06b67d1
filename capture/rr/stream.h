/** One of a trace's files: a series of brotli blocks, read as a stream of bytes. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/reader.h"

struct uwf_rr_stream {
	const char *name;
	int fd;
	uint64_t file_off, file_size;
	/** How many bytes of the stream the blocks so far hold. */
	uint64_t loaded_size;
	struct uwf_bytes compressed, block;
	/** What is left of `block`. */
	struct uwf_reader rest;
	/** Why the stream ended early. NULL at a clean end. */
	const char *damage;
};

#define UWF_RR_STREAM_INIT ((struct uwf_rr_stream){.fd = -1})

UWF_CHECKED struct uwf_error *uwf_rr_stream_open(struct uwf_rr_stream *stream,
						 const char *trace_path, const char *name);
void uwf_rr_stream_close(struct uwf_rr_stream *stream);

/** Of the next byte that will be read. */
static inline uint64_t uwf_rr_stream_offset(const struct uwf_rr_stream *stream)
{
	return stream->loaded_size - stream->rest.size;
}

bool uwf_rr_stream_at_end(struct uwf_rr_stream *stream);

/** These return false, and set `damage`, if the stream ends first. Seeking only goes forward. */
bool uwf_rr_stream_read(struct uwf_rr_stream *stream, void *buf, size_t size);
bool uwf_rr_stream_seek(struct uwf_rr_stream *stream, uint64_t off);

/** NULL unless the stream has met damage. */
UWF_CHECKED struct uwf_error *uwf_rr_stream_error(const struct uwf_rr_stream *stream);

/** Refuses a trace with a block that is over the limit. rr would allocate whatever it claims. */
UWF_CHECKED struct uwf_error *uwf_rr_stream_check_sizes(const char *trace_path);
