/**
 * As much of Cap'n Proto's packed encoding (https://capnproto.org/encoding.html) as rr's traces
 * need, since Debian has no binding for C. As in the format, a missing field reads as zero or
 * empty, and so does one whose pointer is out of bounds.
 */
#pragma once

#include "capture/rr/stream.h"

enum { UWF_CAPNP_MAX_SEGMENTS = 512 };

/** `{0}` is ready to be read into. */
struct uwf_capnp_message {
	struct uwf_bytes words;
	struct uwf_reader segments[UWF_CAPNP_MAX_SEGMENTS];
	size_t segment_count;
};

void uwf_capnp_message_deinit(struct uwf_capnp_message *message);

/** A struct, or a list of them. Valid until its message is read into again. */
struct uwf_capnp_struct {
	const struct uwf_capnp_message *message;
	size_t segment;
	/** Where the first one starts in the segment, and the sizes of each, all in words. */
	uint64_t start, data_count, pointer_count;
	uint64_t count;
};

/** Reads the next message and gives its root. Returns false at the stream's end, or at damage. */
bool uwf_capnp_read(struct uwf_rr_stream *stream, struct uwf_capnp_message *message,
		    struct uwf_capnp_struct *root_out);

/** The number of @size bytes at byte @off of the data section. */
uint64_t uwf_capnp_number(struct uwf_capnp_struct parent, uint64_t off, size_t size);

/** What pointer number @index leads to. */
struct uwf_capnp_struct uwf_capnp_child(struct uwf_capnp_struct parent, uint64_t index);
struct uwf_reader uwf_capnp_bytes(struct uwf_capnp_struct parent, uint64_t index);

struct uwf_capnp_struct uwf_capnp_item(struct uwf_capnp_struct list, uint64_t index);
