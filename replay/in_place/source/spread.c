#include "replay/in_place/source/spread.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

// A pc that is kept already must be this many times as far from the others to count the same.
enum { REPEAT_WAIT_FACTOR = 2, REPEAT_DROP_FACTOR = 8 };

void uwf_spread_deinit(struct uwf_spread *spread)
{
	free(spread->kept);
}

/** Whether one of the first @count, other than @arrival itself, has its signal and its pc. */
static bool is_repeat(const struct uwf_spread *spread, size_t count,
		      const struct uwf_arrival *arrival)
{
	return UWF_FIND(other, spread->kept, count,
			other != arrival && other->signal == arrival->signal &&
				other->pc == arrival->pc);
}

/** The nearest one of @signal from @index on, in the direction of @step. NULL if there is none. */
static const struct uwf_arrival *find_nearest(const struct uwf_spread *spread, uint32_t signal,
					      size_t index, int step)
{
	for (; index < spread->count; index += (size_t)step)
		if (spread->kept[index].signal == signal)
			return &spread->kept[index];
	return NULL;
}

bool uwf_spread_wants(const struct uwf_spread *spread, struct uwf_arrival arrival)
{
	const struct uwf_arrival *last =
		find_nearest(spread, arrival.signal, spread->count - 1, -1);
	double gap = (arrival.seconds - spread->first_seconds) / (double)spread->max_count;
	if (is_repeat(spread, spread->count, &arrival))
		gap *= REPEAT_WAIT_FACTOR;
	return !last || arrival.seconds - last->seconds >= gap;
}

void uwf_spread_add(struct uwf_spread *spread, struct uwf_arrival arrival)
{
	if (!spread->count)
		spread->first_seconds = arrival.seconds;
	*UWF_APPEND(spread->kept, spread->count) = arrival;
}

/** A rare signal may have a handler of its own, so the commonest gives way. */
static uint32_t find_commonest(const struct uwf_spread *spread)
{
	uint32_t commonest = 0;
	size_t most = 0;
	UWF_EACH(arrival, spread->kept, spread->count) {
		size_t count = 0;
		UWF_EACH(other, spread->kept, spread->count)
			count += other->signal == arrival->signal;
		if (count > most) {
			most = count;
			commonest = arrival->signal;
		}
	}
	return commonest;
}

/** The stretch of the run that would have no signal without this one. */
static double worth(const struct uwf_spread *spread, size_t index)
{
	const struct uwf_arrival *arrival = &spread->kept[index];
	const struct uwf_arrival *before = find_nearest(spread, arrival->signal, index - 1, -1);
	const struct uwf_arrival *after = find_nearest(spread, arrival->signal, index + 1, 1);
	if (!after)
		return __builtin_inf();
	double seconds = after->seconds - (before ? before->seconds : spread->first_seconds);
	return is_repeat(spread, spread->count, arrival) ? seconds / REPEAT_DROP_FACTOR : seconds;
}

bool uwf_spread_thin(struct uwf_spread *spread, size_t *index_out)
{
	if (spread->count <= spread->max_count)
		return false;
	uint32_t signal = find_commonest(spread);
	size_t least = SIZE_MAX;
	for (size_t i = 0; i < spread->count; i++)
		if (spread->kept[i].signal == signal &&
		    (least == SIZE_MAX || worth(spread, i) < worth(spread, least)))
			least = i;
	memmove(&spread->kept[least], &spread->kept[least + 1],
		(--spread->count - least) * sizeof(*spread->kept));
	*index_out = least;
	return true;
}

size_t uwf_spread_count_pcs(const struct uwf_spread *spread)
{
	size_t count = 0;
	for (size_t i = 0; i < spread->count; i++)
		count += !UWF_FIND(other, spread->kept, i, other->pc == spread->kept[i].pc);
	return count;
}
