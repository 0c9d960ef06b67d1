#include "corpus/compressor.h"

#include "corpus/container.h"

#include <signal.h>

void uwf_compressor_deinit(struct uwf_compressor *compressor)
{
	uwf_compressor_finish(compressor);
	uwf_bytes_deinit(&compressor->content);
	uwf_bytes_deinit(&compressor->frame);
}

static void *compress(void *context)
{
	struct uwf_compressor *compressor = context;
	uwf_compress(&compressor->content, &compressor->frame);
	return NULL;
}

void uwf_compressor_start(struct uwf_compressor *compressor, struct uwf_bytes *content)
{
	struct uwf_bytes spare = compressor->content;
	compressor->content = *content;
	*content = spare;
	content->size = compressor->frame.size = 0;
	compressor->is_busy = true;

	// Block all signals in the new thread, since the recorder must receive them.
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	compressor->has_thread =
		pthread_create(&compressor->thread, NULL, compress, compressor) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

const struct uwf_bytes *uwf_compressor_finish(struct uwf_compressor *compressor)
{
	if (!compressor->is_busy)
		return NULL;
	if (compressor->has_thread)
		pthread_join(compressor->thread, NULL);
	else
		compress(compressor);
	compressor->is_busy = false;
	return &compressor->frame;
}
