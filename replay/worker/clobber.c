#include "replay/worker/clobber.h"

#include "core/frame_changes.h"
#include "core/random.h"
#include "replay/worker/current.h"
#include "replay/worker/sites.h"

static struct uwf_range frame;
static struct uwf_bytes pristine;

void uwf_clobber_begin(struct uwf_range new_frame)
{
	frame = new_frame;
	pristine.size = 0;
	uwf_bytes_put(&pristine, (const void *)frame.start, frame.size);
}

void uwf_clobber_judge(void)
{
	static struct uwf_frame_changes changes;
	if (!uwf_frame_changes_find(
		    uwf_current.view.arch, uwf_reader_over(pristine.data, pristine.size),
		    uwf_reader_over((const void *)frame.start, frame.size), &changes))
		return;
	uwf_sites_forget();
	uwf_current.outcome.subject = changes.subject;
	uint64_t key = 0;
	for (const char *next = changes.subject; *next; next++)
		key = uwf_mix(key, (uint8_t)*next);
	uwf_current_judge(UWF_VERDICT_CLOBBER, key,
			  "it changed the interrupted code's registers: %s", changes.words);
}
