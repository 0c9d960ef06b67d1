/**
 * A target's campaigns on one axis of time. Campaigns that ran at once overlap, and the idle time
 * between the others is left out. The target's campaigns must be sorted.
 */
#pragma once

#include "report/model.h"

struct uwf_curve_point {
	double seconds;
	uint64_t value;
	/** On a line of findings, the new signature. It is borrowed from the target. */
	const char *signature;
};

/** The points at which a value rose. */
struct uwf_curve {
	struct uwf_curve_point *points;
	size_t count;
	double end_seconds;
};

double uwf_curve_seconds(const struct uwf_report_target *target);

/** The highest coverage so far. Shards cover much the same, so a sum would overstate it. */
void uwf_curve_init_coverage(struct uwf_curve *curve, const struct uwf_report_target *target);

void uwf_curve_init_findings(struct uwf_curve *curve, const struct uwf_report_target *target);
void uwf_curve_deinit(struct uwf_curve *curve);
