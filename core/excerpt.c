#include "core/excerpt.h"

#include <stdlib.h>

void uwf_excerpt_encode(const struct uwf_excerpt *excerpt, struct uwf_bytes *out)
{
	if (!excerpt)
		return;
	size_t body_off = uwf_record_begin(out, UWF_TAG_EXCERPT);
	uwf_bytes_put_u32(out, excerpt->machine);
	uwf_bytes_put_u8(out, excerpt->aligned);
	uwf_bytes_put_u8(out, excerpt->lead_size);
	uwf_bytes_put_u8(out, excerpt->size);
	uwf_bytes_put(out, excerpt->bytes, excerpt->size);
	uwf_record_end(out, body_off);
}

void uwf_excerpt_decode(struct uwf_reader *body, struct uwf_excerpt **excerpt)
{
	struct uwf_excerpt read = {.machine = (uint16_t)uwf_reader_u32(body)};
	read.aligned = uwf_reader_u8(body);
	read.lead_size = uwf_reader_u8(body);
	read.size = uwf_reader_u8(body);
	if (read.size > UWF_EXCERPT_MAX_SIZE || read.lead_size > read.size) {
		body->failed = true;
		return;
	}
	uwf_reader_copy(body, read.bytes, read.size);
	free(*excerpt);
	*excerpt = uwf_alloc_copy(&read, sizeof(read));
}
