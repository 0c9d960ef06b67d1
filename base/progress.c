#include "base/progress.h"

#include <inttypes.h>
#include <string.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE };

void uwf_progress_note(struct uwf_progress *progress, const char *unit, uint64_t done,
		       uint64_t total, double now)
{
	if (!progress->unit || strcmp(progress->unit, unit) != 0 || total != progress->total ||
	    done < progress->done)
		*progress =
			(struct uwf_progress){.total = total, .first_done = done, .first_at = now};
	progress->unit = unit;
	progress->done = done;
}

static void put_time_left(double seconds, struct uwf_bytes *out)
{
	if (seconds < 2 * MINUTE)
		uwf_bytes_printf(out, ", %.0f s left", seconds);
	else if (seconds < 2 * HOUR)
		uwf_bytes_printf(out, ", %.0f min left", seconds / MINUTE);
	else
		uwf_bytes_printf(out, ", %.1f h left", seconds / HOUR);
}

void uwf_progress_describe(const struct uwf_progress *progress, double now, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "%" PRIu64, progress->done);
	if (progress->total >= progress->done && progress->total)
		uwf_bytes_printf(out, " of %" PRIu64, progress->total);
	uwf_bytes_printf(out, " %s", progress->unit);
	if (progress->done == progress->first_done || now <= progress->first_at)
		return;
	double rate = (double)(progress->done - progress->first_done) / (now - progress->first_at);
	uwf_bytes_printf(out, ", %.*f a second", rate < 1 ? 2 : rate < 10, rate);
	if (progress->total > progress->done)
		put_time_left((double)(progress->total - progress->done) / rate, out);
}
