#include "replay/worker/relay.h"

#include "replay/worker/channel.h"
#include "replay/worker/run.h"

enum { COUNTED_MODULES_MAX = 16 };

static struct {
	struct uwf_range counters[COUNTED_MODULES_MAX];
	size_t counted_module_count;
} relay;

void uwf_relay_note_counters(uint8_t *start, uint8_t *end)
{
	size_t count = relay.counted_module_count;
	if (count < COUNTED_MODULES_MAX &&
	    (!count || relay.counters[count - 1].start != (uint64_t)start))
		relay.counters[relay.counted_module_count++] =
			uwf_range_between((uint64_t)start, (uint64_t)end);
}

static void give_counters(struct uwf_mailbox *box)
{
	size_t done = 0;
	UWF_EACH(counter, relay.counters, relay.counted_module_count) {
		size_t size = uwf_min(counter->size, sizeof(box->counters) - done);
		memcpy(box->counters + done, (void *)counter->start, size);
		memset((void *)counter->start, 0, size);
		done += size;
	}
	box->counters_size = done;
}

void uwf_relay_serve(const struct uwf_loaded_case *loaded, struct uwf_mailbox *box)
{
	const struct uwf_result *result = uwf_run(loaded, &box->edits, UWF_MODE_QUICK, 0);
	box->status = result ? UWF_REQUEST_DONE : UWF_REQUEST_UNFIT;
	if (result) {
		box->result = *result;
		memcpy(box->frames, result->frames, result->frame_count * sizeof(*box->frames));
		give_counters(box);
	}
	uwf_channel_send(UWF_MESSAGE_DONE, 0);
}
