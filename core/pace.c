#include "core/pace.h"

#include <inttypes.h>
#include <string.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE };

void uwf_pace_note(struct uwf_pace *pace, const char *unit, uint64_t done, uint64_t total,
		   double now)
{
	if (!pace->unit || strcmp(pace->unit, unit) != 0 || total != pace->total ||
	    done < pace->done)
		*pace = (struct uwf_pace){.total = total, .first_done = done, .first_at = now};
	pace->unit = unit;
	pace->done = done;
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

void uwf_pace_describe(const struct uwf_pace *pace, double now, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "%" PRIu64, pace->done);
	if (pace->total >= pace->done && pace->total)
		uwf_bytes_printf(out, " of %" PRIu64, pace->total);
	uwf_bytes_printf(out, " %s", pace->unit);
	if (pace->done == pace->first_done || now <= pace->first_at)
		return;
	double rate = (double)(pace->done - pace->first_done) / (now - pace->first_at);
	uwf_bytes_printf(out, ", %.*f a second", rate < 1 ? 2 : rate < 10, rate);
	if (pace->total > pace->done)
		put_time_left((double)(pace->total - pace->done) / rate, out);
}
