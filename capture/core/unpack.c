#include "capture/core/unpack.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { CHUNK_SIZE = 128 << 10, WINDOW_LOG_MAX = 30, FRAME_HEADER_MAX_SIZE = 18 };

#define CONTENT_MAX_SIZE (UINT64_C(256) << 30)
#define NO_ROOM_HINT "Set TMPDIR to a folder with room for the unpacked core."

struct stream {
	int fd;
	uint64_t file_off;
	ZSTD_DCtx *context;
	ZSTD_inBuffer in;
	uint8_t *chunk;
	/** zstd's last answer: an error, or 0 between frames. */
	size_t status;
};

static struct stream stream_init(int fd)
{
	struct stream stream = {
		.fd = fd, .context = ZSTD_createDCtx(), .chunk = uwf_alloc(CHUNK_SIZE, 1)};
	ZSTD_DCtx_setParameter(stream.context, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	return stream;
}

static void stream_deinit(struct stream *stream)
{
	ZSTD_freeDCtx(stream->context);
	free(stream->chunk);
}

/** Gives fewer than @size bytes only at the end, or at damage. */
static size_t stream_read(struct stream *stream, void *buf, size_t size)
{
	ZSTD_outBuffer out = {buf, size, 0};
	while (out.pos < size && !ZSTD_isError(stream->status)) {
		if (stream->in.pos == stream->in.size) {
			ssize_t got = pread(stream->fd, stream->chunk, CHUNK_SIZE,
					    (off_t)stream->file_off);
			stream->in = (ZSTD_inBuffer){stream->chunk, got > 0 ? (size_t)got : 0, 0};
			stream->file_off += stream->in.size;
		}
		size_t before = out.pos,
		       status = ZSTD_decompressStream(stream->context, &out, &stream->in);
		if (!stream->in.size && out.pos == before)
			break;
		stream->status = status;
	}
	return out.pos;
}

static bool is_compressed(int fd)
{
	uint8_t bytes[4];
	uint64_t magic =
		uwf_fd_read_at(fd, bytes, sizeof(bytes), 0) ? uwf_le_load(bytes, sizeof(bytes)) : 0;
	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

bool uwf_core_peek(int fd, void *buf, size_t size)
{
	if (!is_compressed(fd))
		return uwf_fd_read_at(fd, buf, size, 0);
	UWF_AUTO(stream_deinit) struct stream stream = stream_init(fd);
	return stream_read(&stream, buf, size) == size;
}

static struct uwf_error *create_nameless_file(int *fd_out)
{
	UWF_AUTO(uwf_freep) char *folder = NULL;
	UWF_TRY(uwf_scratch_folder_create(&folder));
	UWF_FORMAT(path, "%s/core", folder);
	*fd_out = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct uwf_error *err = *fd_out < 0 ? uwf_error_from_errno("cannot create %s", path) : NULL;
	uwf_scratch_folder_remove(folder);
	return err;
}

static struct uwf_error *too_large(void)
{
	return uwf_error_hint(uwf_error_create("it unpacks to over the limit of %d GiB",
					       (int)(CONTENT_MAX_SIZE >> 30)),
			      "Unpack it with 'zstd -d', and import that.");
}

/** A core that was compressed as a stream does not give its size. */
static bool says_it_is_too_large(int fd)
{
	uint8_t header[FRAME_HEADER_MAX_SIZE];
	if (!uwf_fd_read_at(fd, header, sizeof(header), 0))
		return false;
	unsigned long long size = ZSTD_getFrameContentSize(header, sizeof(header));
	return size > CONTENT_MAX_SIZE && size < ZSTD_CONTENTSIZE_ERROR;
}

static struct uwf_error *copy_sparsely(struct stream *stream, int fd)
{
	UWF_AUTO(uwf_freep) uint8_t *chunk = uwf_alloc(CHUNK_SIZE, 1);
	uint64_t off = 0;
	bool written = true;
	for (size_t size; written && (size = stream_read(stream, chunk, CHUNK_SIZE)); off += size) {
		if (off >= CONTENT_MAX_SIZE)
			return too_large();
		if (chunk[0] || memcmp(chunk, chunk + 1, size - 1) != 0)
			written = uwf_fd_write_at(fd, chunk, size, off);
	}
	if (!written || ftruncate(fd, (off_t)off) != 0)
		return uwf_error_hint(uwf_error_from_errno("cannot unpack it"), NO_ROOM_HINT);
	return NULL;
}

struct uwf_error *uwf_core_unpack(int fd, int *plain_fd_out, struct uwf_error **damage_out)
{
	UWF_AUTO(uwf_fd_close) int plain_fd = -1;
	if (says_it_is_too_large(fd))
		return too_large();
	if (is_compressed(fd)) {
		UWF_AUTO(stream_deinit) struct stream stream = stream_init(fd);
		UWF_TRY(create_nameless_file(&plain_fd));
		UWF_TRY(copy_sparsely(&stream, plain_fd));
		if (stream.status)
			*damage_out = uwf_error_hint(
				uwf_error_create("its zstd data is %s", ZSTD_isError(stream.status)
										? "damaged"
										: "cut off"),
				"Copy the core again from where it was dumped.");
	}
	*plain_fd_out = fcntl(plain_fd >= 0 ? plain_fd : fd, F_DUPFD_CLOEXEC, 0);
	return *plain_fd_out < 0 ? uwf_error_from_errno("cannot open it") : NULL;
}
