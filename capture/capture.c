#include "capture/capture.h"

#include "base/text.h"
#include "corpus/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PACK_MAX_SECONDS = 5 };

void uwf_capture_init(struct uwf_capture *capture, const char *corpus_path,
		      const struct uwf_filter *filter, const struct uwf_observer *observer)
{
	*capture = (struct uwf_capture){
		.corpus_path = corpus_path, .filter = *filter, .observer = observer};
}

void uwf_capture_deinit(struct uwf_capture *capture)
{
	uwf_pack_builder_deinit(&capture->pack);
}

/** Writes a file in the corpus's folder @name, or in the nearest one above it that exists. */
static struct uwf_error *try_writing(const char *corpus_path, const char *name)
{
	UWF_FORMAT(path, "%s/%s", corpus_path, name);
	struct stat status;
	while (*path && lstat(path, &status) != 0) {
		if (errno != ENOENT && errno != ENOTDIR)
			return uwf_error_from_errno("cannot examine %s", path);
		char *slash = strrchr(path, '/');
		path[slash ? slash - path + (slash == path) : 0] = '\0';
	}
	const char *folder = *path ? path : ".";
	if (!uwf_path_is_folder(folder))
		return uwf_error_create("'%s' is not a folder", folder);
	UWF_FORMAT(draft, "%s/" UWF_DRAFT_PREFIX "XXXXXX", folder);
	UWF_AUTO(uwf_fd_close) int fd = mkostemp(draft, O_CLOEXEC);
	struct uwf_error *err = fd >= 0 && uwf_fd_write(fd, "", 1)
					? NULL
					: uwf_error_from_errno("cannot write in %s", folder);
	if (fd >= 0)
		unlink(draft);
	return err;
}

struct uwf_error *uwf_capture_check(const struct uwf_capture *capture)
{
	struct uwf_error *err = try_writing(capture->corpus_path, UWF_PACK_FOLDER);
	if (!err)
		err = try_writing(capture->corpus_path, UWF_MODULE_FOLDER);
	if (!err)
		return NULL;
	return uwf_error_hint(uwf_error_wrap(err, "the corpus %s", capture->corpus_path),
			      "Nothing was started. Give -c a folder that you can write to, on a "
			      "disk with room.");
}

bool uwf_capture_wants(const struct uwf_capture *capture, uint32_t signal, uint32_t pid,
		       uint32_t tid)
{
	const struct uwf_filter *filter = &capture->filter;
	return (!filter->signals || (signal && filter->signals >> (signal - 1) & 1)) &&
	       (!filter->pid || filter->pid == pid || filter->pid == tid);
}

bool uwf_capture_is_done(const struct uwf_capture *capture)
{
	return (capture->filter.max_count && capture->added_count >= capture->filter.max_count) ||
	       capture->cannot_save || capture->observer->interrupted();
}

static struct uwf_error *note_write(struct uwf_capture *capture, struct uwf_error *err)
{
	capture->cannot_save |= err != NULL;
	return err;
}

struct uwf_error *uwf_capture_add_module(struct uwf_capture *capture,
					 const struct uwf_module *module)
{
	return note_write(capture, uwf_store_put_module(capture->corpus_path, module));
}

struct uwf_error *uwf_capture_add(struct uwf_capture *capture, struct uwf_snapshot *snapshot,
				  const struct uwf_origin *origin)
{
	if (!capture->pack.origin_count)
		capture->pack_started = uwf_clock_seconds();
	uwf_pack_builder_add(&capture->pack, snapshot, origin);
	capture->added_count++;
	return uwf_pack_builder_is_full(&capture->pack) ? uwf_capture_flush(capture)
							: uwf_capture_flush_old(capture);
}

struct uwf_error *uwf_capture_flush_old(struct uwf_capture *capture)
{
	bool is_old = uwf_clock_seconds() - capture->pack_started >= PACK_MAX_SECONDS;
	return is_old ? uwf_capture_flush(capture) : NULL;
}

struct uwf_error *uwf_capture_flush(struct uwf_capture *capture)
{
	uint32_t count = capture->pack.origin_count;
	if (!count)
		return NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	uwf_pack_builder_finish(&capture->pack, &file);
	UWF_TRY(note_write(capture, uwf_store_put_pack(capture->corpus_path, &file)));
	capture->saved_count += count;
	return NULL;
}
