/* Linux describes the formats in tools/perf/Documentation: jit-interface.txt and
 * jitdump-specification.txt. */
#include "capture/jit/listing.h"

#include "base/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	FUNCTIONS_MAX = 1 << 20,
	CHUNK_SIZE = 1 << 20,
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_PREFIX_SIZE = 16,
	DUMP_CODE_LOAD = 0,
	DUMP_CODE_MOVE = 1,
};

void uwf_jit_listing_deinit(struct uwf_jit_listing *listing)
{
	UWF_EACH(function, listing->functions, listing->count)
		free(function->name);
	free(listing->functions);
	enum uwf_jit_format format = listing->format;
	memset(listing, 0, sizeof(*listing));
	listing->format = format;
}

static void add(struct uwf_jit_listing *listing, struct uwf_range range, struct uwf_reader name,
		struct uwf_reader code)
{
	if (!range.size || !name.size)
		return;
	if (!uwf_range_is_valid(range) || listing->count == FUNCTIONS_MAX) {
		listing->is_damaged = true;
		return;
	}
	name.size = uwf_min(name.size, UWF_JIT_NAME_MAX_SIZE);
	struct uwf_jit_function function = {
		.range = range,
		.name = uwf_reader_text(name),
		.head_size = (uint8_t)uwf_min(uwf_min(code.size, range.size), UWF_JIT_HEAD_SIZE)};
	uwf_reader_copy(&code, function.head, function.head_size);
	*UWF_APPEND(listing->functions, listing->count) = function;
}

/** Takes a number, with or without `0x`, and the spaces after it. */
static bool take_hex(const char **text, uint64_t *value_out)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*value_out = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text != end;
}

/** Returns the size of the line at the start of @bytes, or 0 if it is not whole. */
static uint64_t parse_line(struct uwf_jit_listing *listing, struct uwf_reader bytes)
{
	const uint8_t *end = memchr(bytes.data, '\n', bytes.size);
	if (!end)
		return 0;
	size_t size = (size_t)(end - bytes.data);
	UWF_AUTO(uwf_freep) char *line = uwf_reader_text(uwf_reader_over(bytes.data, size));
	const char *rest = line;
	struct uwf_range range;
	if (take_hex(&rest, &range.start) && take_hex(&rest, &range.size))
		add(listing, range, uwf_reader_over(rest, strcspn(rest, "\r")),
		    (struct uwf_reader){0});
	else if (size)
		listing->is_damaged = true;
	return size + 1;
}

static void parse_load(struct uwf_jit_listing *listing, struct uwf_reader body)
{
	enum { ADDR_OFF = 16, SIZE_OFF = 24, NAME_OFF = 40 };
	struct uwf_range range = {uwf_reader_peek(body, ADDR_OFF, 8),
				  uwf_reader_peek(body, SIZE_OFF, 8)};
	if (!uwf_reader_take(&body, NAME_OFF)) {
		listing->is_damaged = true;
		return;
	}
	struct uwf_reader name =
		uwf_reader_split(&body, strnlen((const char *)body.data, body.size));
	uwf_reader_u8(&body);
	add(listing, range, name, body);
}

static void parse_move(struct uwf_jit_listing *listing, struct uwf_reader body)
{
	// Limit the search, or a file of move records would take quadratic time.
	enum { OLD_ADDR_OFF = 16, NEW_ADDR_OFF = 24, LOOK_BACK_MAX = 1 << 14 };
	uint64_t old_addr = uwf_reader_peek(body, OLD_ADDR_OFF, 8);
	for (size_t back = 1; back <= uwf_min(listing->count, LOOK_BACK_MAX); back++) {
		struct uwf_jit_function old = listing->functions[listing->count - back];
		if (old.range.start != old_addr)
			continue;
		add(listing,
		    (struct uwf_range){uwf_reader_peek(body, NEW_ADDR_OFF, 8), old.range.size},
		    uwf_reader_over(old.name, strlen(old.name)),
		    uwf_reader_over(old.head, old.head_size));
		return;
	}
}

/** Returns the size of the record at the start of @bytes, or 0 if it has to wait. */
static uint64_t parse_record(struct uwf_jit_listing *listing, struct uwf_reader bytes,
			     uint64_t size_left)
{
	enum { HEADER_SIZE_OFF = 8, HEADER_PID_OFF = 20 };
	bool is_header = !listing->read_size;
	uint64_t least_size = is_header ? DUMP_HEADER_SIZE : DUMP_PREFIX_SIZE;
	uint64_t kind = uwf_reader_peek(bytes, 0, 4);
	uint64_t size = uwf_reader_peek(bytes, is_header ? HEADER_SIZE_OFF : 4, 4);
	if (bytes.size < least_size)
		return 0;
	if (size < least_size || (is_header && kind != DUMP_MAGIC)) {
		listing->is_damaged = true;
		return 0;
	}
	// Of a record that is larger than a chunk, the start is enough.
	if (size > size_left || bytes.size < uwf_min(size, CHUNK_SIZE))
		return 0;
	struct uwf_reader body =
		uwf_reader_slice(bytes, least_size, uwf_min(size, bytes.size) - least_size);
	if (is_header)
		listing->pid = (uint32_t)uwf_reader_peek(bytes, HEADER_PID_OFF, 4);
	else if (kind == DUMP_CODE_LOAD)
		parse_load(listing, body);
	else if (kind == DUMP_CODE_MOVE)
		parse_move(listing, body);
	return size;
}

/** Returns whether it got any further. */
static bool read_chunk(struct uwf_jit_listing *listing, int fd, uint64_t file_size)
{
	uint64_t start = listing->read_size;
	size_t size = uwf_min(file_size - start, CHUNK_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *chunk = uwf_alloc_resize(NULL, size, 1);
	if (!uwf_fd_read_at(fd, chunk, size, start))
		return false;
	for (uint64_t off = 0, taken = 1; taken && off < size; off += taken) {
		struct uwf_reader rest = uwf_reader_over(chunk + off, size - off);
		taken = listing->format == UWF_JIT_DUMP
				? parse_record(listing, rest, file_size - listing->read_size)
				: parse_line(listing, rest);
		listing->read_size += taken;
	}
	listing->is_damaged |= listing->read_size == start && size == CHUNK_SIZE &&
			       listing->format == UWF_JIT_PERF_MAP;
	return listing->read_size > start;
}

static bool read_last_bytes(const struct uwf_jit_listing *listing, int fd, uint8_t *bytes)
{
	size_t size = uwf_min(listing->read_size, sizeof(listing->last_bytes));
	return uwf_fd_read_at(fd, bytes, size, listing->read_size - size);
}

void uwf_jit_listing_update(struct uwf_jit_listing *listing, int fd, uint64_t file_size)
{
	uint8_t last_bytes[sizeof(listing->last_bytes)] = {0};
	if (!read_last_bytes(listing, fd, last_bytes) ||
	    memcmp(last_bytes, listing->last_bytes, sizeof(last_bytes)) != 0)
		uwf_jit_listing_deinit(listing);
	while (listing->read_size < file_size && read_chunk(listing, fd, file_size))
		continue;
	read_last_bytes(listing, fd, listing->last_bytes);
}
