#include "fuzz/output/history.h"

#include "base/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_GAP_SECONDS 0.05
#define SAMPLE_GAP_SHARE 0.025

static char *unique_name(struct timespec now)
{
	uint64_t random;
	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		random = uwf_mix((uint64_t)now.tv_nsec, (uint64_t)getpid());
	char date[32];
	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now.tv_sec, &(struct tm){0}));
	return uwf_alloc_format("%s-%016" PRIx64, date, random);
}

void uwf_history_init(struct uwf_history *history)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	*history = (struct uwf_history){
		.name = unique_name(now),
		.started = (double)now.tv_sec + (double)now.tv_nsec / 1e9,
	};
	uwf_history_add_sample(history, (struct uwf_history_sample){0});
}

void uwf_history_deinit(struct uwf_history *history)
{
	UWF_EACH(sighting, history->sightings, history->sighting_count)
		free(sighting->signature);
	free(history->sightings);
	uwf_reached_deinit(&history->reached);
	free(history->samples);
	free(history->allowed_calls);
	free(history->library);
	free(history->target_argument);
	free(history->target);
	free(history->name);
	*history = (struct uwf_history){0};
}

const char *uwf_ending_name(enum uwf_ending ending)
{
	static const char *const names[UWF_ENDING_COUNT] = {"unfinished", "finished", "interrupted",
							    "failed"};
	return names[ending];
}

/** Coverage grows fastest at first, so the gap between samples grows with the campaign's age. */
static bool last_is_worth_keeping(const struct uwf_history *history)
{
	if (history->sample_count < 2)
		return true;
	const struct uwf_history_sample *last = uwf_history_last(history);
	double gap = last->seconds - last[-1].seconds;
	return gap >= SAMPLE_GAP_SECONDS && gap >= last->seconds * SAMPLE_GAP_SHARE;
}

void uwf_history_add_sample(struct uwf_history *history, struct uwf_history_sample sample)
{
	if (last_is_worth_keeping(history))
		*UWF_APPEND(history->samples, history->sample_count) = sample;
	else
		history->samples[history->sample_count - 1] = sample;
}

void uwf_history_add_sighting(struct uwf_history *history, const char *signature, double seconds)
{
	*UWF_APPEND(history->sightings, history->sighting_count) =
		(struct uwf_history_sighting){uwf_alloc_string(signature), seconds};
}
