#include "corpus/container.h"

#include "base/file.h"
#include "corpus/digest.h"

#include <assert.h>
#include <string.h>
#include <zstd.h>

enum { SKIPPABLE_MAGIC = ZSTD_MAGIC_SKIPPABLE_START + 5, COMPRESSION_LEVEL = 2 };
enum { THREADED_MIN_SIZE = 4 << 20, THREAD_COUNT = 2 };

const struct uwf_file_kind uwf_case_kind = {
	"UWFCASE",
	"case",
	"Get another copy of the file, or export the case again.",
};
const struct uwf_file_kind uwf_module_kind = {
	"UWFMODL",
	"module",
	"Restore the file from a copy, or delete it and import its source again.",
};
const struct uwf_file_kind uwf_pack_kind = {
	"UWFPACK",
	"pack",
	"Restore the file from a copy, or delete it and import its source again.",
};

void uwf_skippable_put(const struct uwf_bytes *content, struct uwf_bytes *out)
{
	uwf_record_put(out, SKIPPABLE_MAGIC, content->data, content->size);
}

void uwf_header_put(const struct uwf_file_kind *kind, const struct uwf_bytes *checked,
		    struct uwf_bytes *out)
{
	struct uwf_id checksum = uwf_digest(checked->data, checked->size);
	size_t body_off = uwf_record_begin(out, SKIPPABLE_MAGIC);
	uwf_bytes_put(out, kind->magic, sizeof(kind->magic));
	uwf_bytes_put_u32(out, UWF_FORMAT_VERSION);
	uwf_bytes_put_u64(out, checked->size);
	uwf_bytes_put(out, &checksum, UWF_ID_SIZE);
	uwf_record_end(out, body_off);
	uwf_bytes_put(out, checked->data, checked->size);
}

struct uwf_error *uwf_header_parse(const struct uwf_file_kind *kind, struct uwf_reader *file,
				   struct uwf_header *header_out)
{
	if (!file->size)
		return uwf_error_create("the file is empty");
	uint32_t frame_magic = uwf_reader_u32(file);
	uint32_t frame_size = uwf_reader_u32(file);
	const uint8_t *magic = uwf_reader_take(file, sizeof(kind->magic));
	if (frame_magic != SKIPPABLE_MAGIC ||
	    (magic && memcmp(magic, kind->magic, sizeof(kind->magic)) != 0))
		return uwf_error_create("not an unwindfuzz %s file, or its header is damaged",
					kind->noun);
	uint32_t version = uwf_reader_u32(file);
	if (version > UWF_FORMAT_VERSION)
		return uwf_error_hint(
			uwf_error_create(
				"it has format version %u, and this program reads up to %d",
				version, UWF_FORMAT_VERSION),
			"Open it with a newer unwindfuzz.");
	struct uwf_header header = {.checked_size = uwf_reader_u64(file)};
	uwf_reader_copy(file, &header.checksum, UWF_ID_SIZE);
	if (file->failed)
		return uwf_error_create("the file is cut off in its header");
	if (!version || frame_size != UWF_HEADER_SIZE - 8)
		return uwf_error_create("the file is damaged in its header");
	*header_out = header;
	return NULL;
}

struct uwf_error *uwf_header_check(const struct uwf_header *header, struct uwf_reader checked)
{
	if (checked.size < header->checked_size)
		return uwf_error_create("the file is cut off");
	struct uwf_id checksum = uwf_digest(checked.data, checked.size);
	if (checked.size != header->checked_size || uwf_id_compare(&checksum, &header->checksum))
		return uwf_error_create("the file is damaged: its checksum does not match");
	return NULL;
}

struct uwf_error *uwf_file_kind_blame(const struct uwf_file_kind *kind, const char *path,
				      struct uwf_error *err)
{
	if (!err)
		return NULL;
	err = uwf_error_wrap(err, "%s", path);
	return err->hint ? err : uwf_error_hint(err, "%s", kind->remedy);
}

void uwf_compress(const struct uwf_bytes *content, struct uwf_bytes *out)
{
	size_t room = ZSTD_compressBound(content->size);
	uint8_t *frame = uwf_bytes_extend(out, room);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	assert(context);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	if (content->size >= THREADED_MIN_SIZE) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, THREAD_COUNT);
		ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, THREADED_MIN_SIZE / 2);
	}
	size_t size = ZSTD_compress2(context, frame, room, content->data, content->size);
	ZSTD_freeCCtx(context);
	assert(!ZSTD_isError(size));
	out->size -= room - size;
}

struct uwf_error *uwf_decompress(struct uwf_reader frame, size_t max_size,
				 struct uwf_bytes *content)
{
	unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
	if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR)
		return uwf_error_create("the file is damaged: a zstd frame has no valid header");
	if (size > max_size)
		return uwf_error_create("it would decompress to over the limit of %zu MiB",
					max_size >> 20);
	content->size = 0;
	size_t status =
		ZSTD_decompress(uwf_bytes_extend(content, size), size, frame.data, frame.size);
	if (ZSTD_isError(status))
		return uwf_error_create("the file is damaged: zstd says '%s'",
					ZSTD_getErrorName(status));
	content->size = status;
	return NULL;
}

struct uwf_error *uwf_container_write(const struct uwf_file_kind *kind, const char *path,
				      const struct uwf_bytes *content)
{
	if (content->size > UWF_FILE_MAX_SIZE)
		return uwf_error_hint(uwf_error_create("cannot write %s: over the limit of %zu MiB",
						       path, UWF_FILE_MAX_SIZE >> 20),
				      "Capture a build of the program with smaller modules.");
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes frame = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	uwf_compress(content, &frame);
	uwf_header_put(kind, &frame, &file);
	return uwf_file_write(path, file.data, file.size);
}

struct uwf_error *uwf_container_unpack(const struct uwf_file_kind *kind, struct uwf_reader file,
				       struct uwf_bytes *content)
{
	struct uwf_header header = {0};
	UWF_TRY(uwf_header_parse(kind, &file, &header));
	UWF_TRY(uwf_header_check(&header, file));
	return uwf_decompress(file, UWF_FILE_MAX_SIZE, content);
}
