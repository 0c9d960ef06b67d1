/** Tagged records, of which all stored structures are made: see docs/reference/formats.md. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/reader.h"

/** An odd tag is required: a reader that does not know it must refuse. An even one is skippable. */
enum uwf_tag {
	// In a file or a block.
	UWF_TAG_MODULE = 0x01,
	UWF_TAG_LAYOUT = 0x03,
	UWF_TAG_SNAPSHOT = 0x05,
	UWF_TAG_EDITS = 0x07,
	UWF_TAG_ORIGIN = 0x08,
	UWF_TAG_FINDING = 0x0a,
	UWF_TAG_SIGHTING = 0x0c,

	// In a module.
	UWF_TAG_MODULE_SIZE = 0x101,
	UWF_TAG_MODULE_EXTENT = 0x103,
	UWF_TAG_MODULE_SYMBOL = 0x104,

	// In a layout.
	UWF_TAG_SPACE = 0x201,
	UWF_TAG_PLACEMENT = 0x203,
	UWF_TAG_MAPPING = 0x205,

	// In a layout or a snapshot.
	UWF_TAG_REGION = 0x207,

	// In a snapshot.
	UWF_TAG_THREAD = 0x301,
	UWF_TAG_DELIVERED_REGS = 0x303,
	UWF_TAG_SIGINFO = 0x305,
	UWF_TAG_SIGNAL_STACK = 0x307,
	UWF_TAG_XSTATE = 0x309,
	UWF_TAG_TRUE_STACK = 0x30a,
	UWF_TAG_CODE_NAME = 0x320,

	// In a finding or a worker's result.
	UWF_TAG_TARGET = 0x401,
	UWF_TAG_OUTCOME = 0x403,
	UWF_TAG_FRAMES = 0x405,
	UWF_TAG_SITE = 0x407,
	UWF_TAG_EVIDENCE = 0x408,
	UWF_TAG_CONDITIONS = 0x40a,
	UWF_TAG_CAUSE = 0x410,
	UWF_TAG_EXCERPT = 0x900,

	// In a snapshot that is a branch trace.
	UWF_TAG_TRACE = 0x701,
	UWF_TAG_PACKETS = 0x703,

	// Only between a supervisor and its worker.
	UWF_TAG_SHARED_MODULE = 0x7f01,
	UWF_TAG_SHARED_LAYOUT = 0x7f03,
	UWF_TAG_SHARED_CASE = 0x7f05,
	UWF_TAG_RESULT = 0x7f07,
};

/** Side by side, in a file or in another record. */
enum { UWF_RECORDS_MAX = 1 << 21 };

struct uwf_record {
	uint32_t tag;
	struct uwf_reader body;
};

/** Starts a record. Append its body, then pass the returned offset to uwf_record_end(). */
size_t uwf_record_begin(struct uwf_bytes *out, uint32_t tag);
void uwf_record_end(struct uwf_bytes *out, size_t body_off);

void uwf_record_put(struct uwf_bytes *out, uint32_t tag, const void *body, size_t size);

/**
 * One member of a struct, in a table that gives a record's fields in order and ends with `{0}`.
 * Anything but a string is stored as its bytes, so the member's type is part of the file format.
 */
struct uwf_member {
	enum { UWF_MEMBER_BYTES = 1, UWF_MEMBER_FLAG, UWF_MEMBER_STRING } kind;
	size_t off, size;
};
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

#define UWF_MEMBER_KIND(value) \
	_Generic(value, char * : UWF_MEMBER_STRING, bool : UWF_MEMBER_FLAG, default : UWF_MEMBER_BYTES)
#define UWF_MEMBER(type, name)                                                          \
	{                                                                               \
		UWF_MEMBER_KIND(((struct type *)0)->name), offsetof(struct type, name), \
			sizeof(((struct type *)0)->name)                                \
	}

void uwf_members_put(struct uwf_bytes *out, const struct uwf_member *members, const void *object);
void uwf_record_put_members(struct uwf_bytes *out, uint32_t tag, const struct uwf_member *members,
			    const void *object);

/** Replaces the members of @object. Its strings must be NULL or on the heap, and are freed. */
void uwf_members_read(struct uwf_reader *body, const struct uwf_member *members, void *object);

/** Returns false at the end, and on a cut record, which also sets `reader->failed`. */
bool uwf_record_next(struct uwf_reader *reader, struct uwf_record *record_out);

/** For a tag that the caller does not know: an error if it is required. */
UWF_CHECKED struct uwf_error *uwf_record_skip(const struct uwf_record *record);

/**
 * Calls @visit for each record. A visitor reports a malformed body by leaving its `failed` set.
 * Bytes that it leaves unread are ignored, so a record can grow at its end.
 */
UWF_CHECKED struct uwf_error *uwf_record_each(struct uwf_reader reader,
					      struct uwf_error *(*visit)(void *context,
									 struct uwf_record *record),
					      void *context);
