#include "capture/perf/header.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

enum { PIPE_HEADER_SIZE = 16, HEADER_SIZE = 104, SECTION_SIZE = 16, SECTION_MAX_SIZE = 64 << 20 };
enum { HEADER_ATTR_SIZE = 16, HEADER_ATTRS = 24, HEADER_DATA = 40, HEADER_FEATURES = 72 };
enum { ATTR_SIZE = 4, ATTR_SAMPLE_TYPE = 24, ATTR_READ_FORMAT = 32, ATTR_FLAGS = 40 };
enum { ATTR_BRANCH_TYPE = 72, ATTR_REGS_MASK = 80, SAMPLE_ID_ALL_BIT = 18 };
enum { FEATURE_BUILD_ID = 2, FEATURE_RELEASE = 4, FEATURE_MACHINE = 6, FEATURE_FOLDER = 24 };
enum { RECORD_ATTR = 64, RECORD_BUILD_ID = 67, RECORD_FEATURE = 80, RECORD_HEADER_SIZE = 8 };
enum {
	BUILD_ID_SIZE = 20,
	BUILD_ID_FIELD_SIZE = 24,
	MISC_BUILD_ID_SIZE = 1 << 15,
	IDS_MAX = 1 << 20
};

struct event_id {
	/** The id, in the first bytes. */
	struct uwf_id key;
	size_t attr;
};

struct build_id {
	/** A hash of the path. */
	struct uwf_id key;
	char text[2 * BUILD_ID_SIZE + 1];
};

static void add_attr(struct uwf_perf_header *header, struct uwf_reader attr, struct uwf_reader ids)
{
	*UWF_APPEND(header->attrs, header->attr_count) = (struct uwf_perf_attr){
		.sample_type = uwf_reader_peek(attr, ATTR_SAMPLE_TYPE, 8),
		.read_format = uwf_reader_peek(attr, ATTR_READ_FORMAT, 8),
		.branch_sample_type = uwf_reader_peek(attr, ATTR_BRANCH_TYPE, 8),
		.regs_mask = uwf_reader_peek(attr, ATTR_REGS_MASK, 8),
		.sample_id_all = uwf_reader_peek(attr, ATTR_FLAGS, 8) >> SAMPLE_ID_ALL_BIT & 1,
	};
	while (ids.size >= sizeof(uint64_t)) {
		struct event_id id = {uwf_id_of_number(uwf_reader_u64(&ids)),
				      header->attr_count - 1};
		if (!uwf_id_set_find(&header->attrs_by_id, &id.key))
			uwf_id_set_add(&header->attrs_by_id, uwf_alloc_copy(&id, sizeof(id)));
	}
}

const struct uwf_perf_attr *uwf_perf_header_attr(const struct uwf_perf_header *header, uint64_t id)
{
	struct uwf_id key = uwf_id_of_number(id);
	const struct event_id *found = uwf_id_set_find(&header->attrs_by_id, &key);
	return found ? &header->attrs[found->attr] : header->attrs;
}

static void add_build_id(struct uwf_perf_header *header, uint16_t misc, struct uwf_reader body)
{
	uwf_reader_u32(&body);
	const uint8_t *bytes = uwf_reader_take(&body, BUILD_ID_FIELD_SIZE);
	if (!bytes)
		return;
	UWF_AUTO(uwf_freep) char *path = uwf_reader_text(body);
	struct build_id id = {.key = uwf_digest(path, strlen(path))};
	uwf_hex_encode(bytes,
		       misc & MISC_BUILD_ID_SIZE ? uwf_min(bytes[BUILD_ID_SIZE], BUILD_ID_SIZE)
						 : BUILD_ID_SIZE,
		       id.text);
	if (!uwf_id_set_find(&header->build_ids, &id.key))
		uwf_id_set_add(&header->build_ids, uwf_alloc_copy(&id, sizeof(id)));
}

const char *uwf_perf_header_build_id(const struct uwf_perf_header *header, const char *path)
{
	struct uwf_id key = uwf_digest(path, strlen(path));
	const struct build_id *found = uwf_id_set_find(&header->build_ids, &key);
	return found ? found->text : "";
}

static void take_feature(struct uwf_perf_header *header, uint64_t feature, struct uwf_reader body)
{
	if (feature == FEATURE_RELEASE || feature == FEATURE_MACHINE) {
		char **text = feature == FEATURE_RELEASE ? &header->release : &header->machine;
		uwf_reader_u32(&body);
		free(*text);
		*text = uwf_reader_text(body);
	}
	while (feature == FEATURE_BUILD_ID && body.size && !body.failed) {
		uwf_reader_u32(&body);
		uint16_t misc = uwf_reader_u16(&body), size = uwf_reader_u16(&body);
		add_build_id(header, misc,
			     uwf_reader_split(&body, (uint64_t)size - RECORD_HEADER_SIZE));
	}
}

bool uwf_perf_header_take(struct uwf_perf_header *header, uint32_t type, uint16_t misc,
			  struct uwf_reader body)
{
	if (type == RECORD_ATTR) {
		struct uwf_reader attr =
			uwf_reader_split(&body, uwf_reader_peek(body, ATTR_SIZE, 4));
		add_attr(header, attr, body);
	} else if (type == RECORD_BUILD_ID) {
		add_build_id(header, misc, body);
	} else if (type == RECORD_FEATURE) {
		uint64_t feature = uwf_reader_u64(&body);
		take_feature(header, feature, body);
	}
	return type == RECORD_ATTR || type == RECORD_BUILD_ID || type == RECORD_FEATURE;
}

static struct uwf_range section_at(struct uwf_reader bytes, uint64_t off)
{
	return (struct uwf_range){uwf_reader_peek(bytes, off, 8),
				  uwf_reader_peek(bytes, off + 8, 8)};
}

/** The cursor has failed unless the file holds all of @section. */
static struct uwf_reader read_section(int fd, struct uwf_range section, struct uwf_bytes *bytes)
{
	bytes->size = 0;
	if (section.size > SECTION_MAX_SIZE ||
	    !uwf_fd_read_at(fd, uwf_bytes_extend(bytes, section.size), section.size, section.start))
		return (struct uwf_reader){.failed = true};
	return uwf_reader_over(bytes->data, bytes->size);
}

static bool read_attrs(struct uwf_perf_header *header, int fd, struct uwf_reader fixed)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes table_bytes = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes id_bytes = {0};
	uint64_t size = uwf_reader_peek(fixed, HEADER_ATTR_SIZE, 8),
		 ids_room = IDS_MAX * sizeof(uint64_t);
	struct uwf_reader table = read_section(fd, section_at(fixed, HEADER_ATTRS), &table_bytes);
	while (size > SECTION_SIZE && table.size >= size) {
		struct uwf_reader attr = uwf_reader_split(&table, size - SECTION_SIZE);
		struct uwf_range ids = section_at(uwf_reader_split(&table, SECTION_SIZE), 0);
		if (ids.size > ids_room)
			return false;
		ids_room -= ids.size;
		add_attr(header, attr, read_section(fd, ids, &id_bytes));
	}
	return header->attr_count;
}

/** A table after the records locates a section for each bit of @features. */
static void read_features(struct uwf_perf_header *header, int fd, uint64_t features,
			  uint64_t file_size)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	struct uwf_range row = {uwf_range_end(header->data), SECTION_SIZE};
	for (; features; features &= features - 1, row.start += SECTION_SIZE) {
		unsigned feature = (unsigned)__builtin_ctzll(features);
		struct uwf_reader entry = read_section(fd, row, &bytes);
		struct uwf_range section = section_at(entry, 0);
		if (entry.failed || !uwf_range_covers((struct uwf_range){0, file_size},
						      section.start, section.size))
			header->cut_off = true;
		else if (feature <= FEATURE_MACHINE)
			take_feature(header, feature, read_section(fd, section, &bytes));
	}
}

struct uwf_error *uwf_perf_header_init(struct uwf_perf_header *header, int fd, uint64_t file_size)
{
	*header = (struct uwf_perf_header){0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	struct uwf_reader fixed =
		read_section(fd, (struct uwf_range){0, uwf_min(file_size, HEADER_SIZE)}, &bytes);
	header->piped = uwf_reader_peek(fixed, strlen(UWF_PERF_MAGIC), 8) == PIPE_HEADER_SIZE;
	if (header->piped) {
		header->data = uwf_range_between(PIPE_HEADER_SIZE, file_size);
		return NULL;
	}
	struct uwf_range data = section_at(fixed, HEADER_DATA);
	if (section_at(fixed, HEADER_ATTRS).size > SECTION_MAX_SIZE)
		return uwf_error_hint(
			uwf_error_create("the profile's header is damaged: its list of events is "
					 "over the limit of %d MiB",
					 SECTION_MAX_SIZE >> 20),
			"Copy the file again, or record it again.");
	if (fixed.size < HEADER_SIZE || data.start < HEADER_SIZE || !read_attrs(header, fd, fixed))
		return uwf_error_hint(
			uwf_error_create("the profile's header is cut off or damaged"),
			"Copy the file again, or record it again.");
	uint64_t features = uwf_reader_peek(fixed, HEADER_FEATURES, 8);
	if (features >> FEATURE_FOLDER & 1)
		return uwf_error_hint(uwf_error_create("the profile is one part of a folder"),
				      "Record it without --threads.");
	header->unfinished = !data.size;
	header->cut_off =
		!uwf_range_covers((struct uwf_range){0, file_size}, data.start, data.size);
	header->data = header->unfinished || header->cut_off
			       ? uwf_range_between(data.start, file_size)
			       : data;
	if (!header->unfinished && !header->cut_off)
		read_features(header, fd, features, file_size);
	return NULL;
}

void uwf_perf_header_deinit(struct uwf_perf_header *header)
{
	free(header->attrs);
	free(header->machine);
	free(header->release);
	uwf_id_set_clear(&header->attrs_by_id, free);
	uwf_id_set_clear(&header->build_ids, free);
}
