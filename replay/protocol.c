#include "replay/protocol.h"

#include <sys/mman.h>
#include <unistd.h>

// How long a worker may ignore UWF_HANG_SIGNAL.
#define GRACE_SECONDS 0.5

struct uwf_control *uwf_control_map(int fd)
{
	struct uwf_control *control =
		mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (control == MAP_FAILED)
		return NULL;
	control->canary = UWF_CONTROL_CANARY;
	return control;
}

struct uwf_control *uwf_control_create(int *fd_out)
{
	*fd_out = memfd_create("uwf-control", MFD_CLOEXEC);
	return *fd_out >= 0 && ftruncate(*fd_out, sizeof(struct uwf_control)) == 0
		       ? uwf_control_map(*fd_out)
		       : NULL;
}

void uwf_control_put_result(struct uwf_control *control, const struct uwf_result *result)
{
	struct uwf_bytes out = {control->area, control->results_size, sizeof(control->area)};
	size_t body_off = uwf_record_begin(&out, UWF_TAG_RESULT);
	uwf_bytes_put_u8(&out, (uint8_t)result->walk_check);
	uwf_result_encode(result, &out);
	uwf_record_end(&out, body_off);
	control->results_size = out.size;
}

void uwf_control_take_results(const struct uwf_control *control, size_t limit,
			      struct uwf_results *results)
{
	struct uwf_reader area = uwf_reader_over(
		control->area, uwf_min(control->results_size, sizeof(control->area)));
	for (struct uwf_record record; limit-- && uwf_record_next(&area, &record);) {
		UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
		result.walk_check = uwf_reader_u8(&record.body) % UWF_WALK_CHECK_COUNT;
		UWF_AUTO(uwf_error_destroyp)
		struct uwf_error *err =
			uwf_record_each(record.body, uwf_result_decode_record, &result);
		if (err || record.tag != UWF_TAG_RESULT)
			return;
		*UWF_APPEND(results->items, results->count) = uwf_result_take(&result);
	}
}

bool uwf_control_watch(struct uwf_control *control, struct uwf_watchdog *watchdog, pid_t pid,
		       uint64_t limit_ms)
{
	uwf_watchdog_update(watchdog, pid, control->beat);
	double limit = (double)limit_ms / 1000;
	if (control->limit_ms && watchdog->stalled_seconds >= limit) {
		control->hung_beat = watchdog->heartbeat;
		tgkill(pid, pid, UWF_HANG_SIGNAL);
	}
	return watchdog->stalled_seconds < limit + GRACE_SECONDS;
}
