#include "report/html/curve.h"

#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

/** How far the campaigns so far reach, on the axis and by the clock. */
struct reach {
	double seconds, clock_seconds;
};

/** Returns where on the axis the next campaign starts. */
static double place(struct reach *reach, const struct uwf_history *campaign)
{
	double overlap = reach->clock_seconds - campaign->started;
	double start = reach->seconds - (overlap > 0 ? overlap : 0);
	double length = uwf_history_last(campaign)->seconds;
	if (start + length > reach->seconds)
		*reach = (struct reach){start + length, campaign->started + length};
	return start > 0 ? start : 0;
}

double uwf_curve_seconds(const struct uwf_report_target *target)
{
	struct reach reach = {0};
	UWF_EACH(campaign, target->campaigns, target->campaign_count)
		place(&reach, campaign);
	return reach.seconds;
}

static int compare_points(const void *left, const void *right)
{
	const struct uwf_curve_point *first = left, *second = right;
	int order = (first->seconds > second->seconds) - (first->seconds < second->seconds);
	if (!order)
		order = uwf_order(first->value, second->value);
	return order || !first->signature ? order : strcmp(first->signature, second->signature);
}

void uwf_curve_init_coverage(struct uwf_curve *curve, const struct uwf_report_target *target)
{
	struct reach reach = {0};
	struct uwf_curve all = {0};
	UWF_EACH(campaign, target->campaigns, target->campaign_count) {
		double start = place(&reach, campaign);
		UWF_EACH(sample, campaign->samples, campaign->sample_count)
			*UWF_APPEND(all.points, all.count) = (struct uwf_curve_point){
				start + sample->seconds, sample->coverage, NULL};
	}
	UWF_SORT(all.points, all.count, compare_points);
	*curve = (struct uwf_curve){.points = all.points, .end_seconds = reach.seconds};
	for (size_t i = 0; i < all.count; i++)
		if (all.points[i].value > (curve->count ? all.points[curve->count - 1].value : 0))
			curve->points[curve->count++] = all.points[i];
}

void uwf_curve_init_findings(struct uwf_curve *curve, const struct uwf_report_target *target)
{
	struct reach reach = {0};
	struct uwf_curve all = {0};
	UWF_EACH(campaign, target->campaigns, target->campaign_count) {
		double start = place(&reach, campaign),
		       length = uwf_history_last(campaign)->seconds;
		UWF_EACH(sighting, campaign->sightings, campaign->sighting_count)
			*UWF_APPEND(all.points, all.count) = (struct uwf_curve_point){
				start + (sighting->seconds < length ? sighting->seconds : length),
				0, sighting->signature};
	}
	UWF_SORT(all.points, all.count, compare_points);
	*curve = (struct uwf_curve){.points = all.points, .end_seconds = reach.seconds};
	struct uwf_id_set met = {0};
	for (size_t i = 0; i < all.count; i++) {
		struct uwf_curve_point point = all.points[i];
		struct uwf_id hash = uwf_digest(point.signature, strlen(point.signature));
		point.value = curve->count + 1;
		if (uwf_id_set_note(&met, &hash))
			curve->points[curve->count++] = point;
	}
	uwf_id_set_clear(&met, free);
}

void uwf_curve_deinit(struct uwf_curve *curve)
{
	free(curve->points);
}
