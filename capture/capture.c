#include "capture/capture.h"

#include "corpus/store.h"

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
