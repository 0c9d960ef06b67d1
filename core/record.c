#include "core/record.h"

size_t uwf_record_begin(struct uwf_bytes *out, uint32_t tag)
{
	uwf_bytes_put_u32(out, tag);
	uwf_bytes_put_u32(out, 0);
	return out->size;
}

void uwf_record_end(struct uwf_bytes *out, size_t body_off)
{
	uwf_le_store(out->data + body_off - 4, out->size - body_off, 4);
}

void uwf_record_put(struct uwf_bytes *out, uint32_t tag, const void *body, size_t size)
{
	size_t body_off = uwf_record_begin(out, tag);
	uwf_bytes_put(out, body, size);
	uwf_record_end(out, body_off);
}

void uwf_members_put(struct uwf_bytes *out, const struct uwf_member *members, const void *object)
{
	for (; members->kind; members++) {
		const void *value = (const char *)object + members->off;
		if (members->kind == UWF_MEMBER_STRING)
			uwf_bytes_put_string(out, *(char *const *)value);
		else
			uwf_bytes_put(out, value, members->size);
	}
}

void uwf_record_put_members(struct uwf_bytes *out, uint32_t tag, const struct uwf_member *members,
			    const void *object)
{
	size_t body_off = uwf_record_begin(out, tag);
	uwf_members_put(out, members, object);
	uwf_record_end(out, body_off);
}

void uwf_members_read(struct uwf_reader *body, const struct uwf_member *members, void *object)
{
	for (; members->kind; members++) {
		void *value = (char *)object + members->off;
		if (members->kind == UWF_MEMBER_STRING) {
			uwf_freep(value);
			*(char **)value = uwf_reader_string(body);
		} else if (members->kind == UWF_MEMBER_FLAG) {
			*(bool *)value = uwf_reader_u8(body);
		} else {
			uwf_reader_copy(body, value, members->size);
		}
	}
}

bool uwf_record_next(struct uwf_reader *reader, struct uwf_record *record_out)
{
	if (!reader->size)
		return false;
	uint32_t tag = uwf_reader_u32(reader);
	uint32_t size = uwf_reader_u32(reader);
	struct uwf_reader body = uwf_reader_split(reader, size);
	if (reader->failed)
		return false;
	*record_out = (struct uwf_record){tag, body};
	return true;
}

struct uwf_error *uwf_record_skip(const struct uwf_record *record)
{
	if (!(record->tag & 1))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("it needs record type 0x%x, which this version does not know",
				 record->tag),
		"Open it with a newer unwindfuzz.");
}

struct uwf_error *
uwf_record_each(struct uwf_reader reader,
		struct uwf_error *(*visit)(void *context, struct uwf_record *record), void *context)
{
	struct uwf_record record;
	for (size_t count = 0; uwf_record_next(&reader, &record); count++) {
		if (count == UWF_RECORDS_MAX)
			return uwf_error_create("a part of it is over the limit of %d records",
						UWF_RECORDS_MAX);
		UWF_TRY(visit(context, &record));
		if (record.body.failed)
			return uwf_error_create("a record of type 0x%x is malformed", record.tag);
	}
	return reader.failed ? uwf_error_create("a record is cut off") : NULL;
}
