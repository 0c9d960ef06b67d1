#include "report/html/curve.h"
#include "report/html/page.h"
#include "report/plain.h"
#include "report/words.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 460, HEIGHT = 210, LEFT = 52, RIGHT = 438, TOP = 10, BOTTOM = 184, TICKS_MAX = 5 };

/** From 0 to `step` times `count`. */
struct axis {
	double step;
	unsigned count;
};

struct plot {
	struct axis time, value;
	/** The time axis counts in these. */
	double unit_seconds;
	const char *unit;
};

/** Steps of 1, 2 or 5 times a power of ten, from @least_step up. */
static struct axis fit_axis(double highest, double least_step)
{
	struct axis axis = {least_step, 1};
	for (unsigned i = 0; axis.step * TICKS_MAX < highest; i++)
		axis.step *= i % 3 == 1 ? 2.5 : 2;
	while (axis.step * axis.count < highest)
		axis.count++;
	return axis;
}

static struct plot fit_plot(const struct uwf_curve *lines, size_t count)
{
	double seconds = 0;
	uint64_t highest = 0;
	UWF_EACH(line, lines, count) {
		seconds = line->end_seconds > seconds ? line->end_seconds : seconds;
		if (line->count)
			highest = uwf_max(highest, line->points[line->count - 1].value);
	}
	struct plot plot = {.unit_seconds = 1, .unit = "s"};
	if (seconds > 100)
		plot = seconds > 6000 ? (struct plot){.unit_seconds = 3600, .unit = "h"}
				      : (struct plot){.unit_seconds = 60, .unit = "min"};
	plot.time = fit_axis(seconds / plot.unit_seconds, 0.1);
	plot.value = fit_axis((double)highest, 1);
	return plot;
}

static double x_of(const struct plot *plot, double seconds)
{
	return LEFT +
	       (RIGHT - LEFT) * seconds / plot->unit_seconds / (plot->time.step * plot->time.count);
}

static double y_of(const struct plot *plot, double value)
{
	return BOTTOM - (BOTTOM - TOP) * value / (plot->value.step * plot->value.count);
}

static void put_axes(struct uwf_bytes *out, const struct plot *plot)
{
	for (unsigned i = 0; i <= plot->value.count; i++) {
		double value = plot->value.step * i, y = y_of(plot, value);
		uwf_markup(out,
			   "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" "
			   "text-anchor=\"end\">%s</text>\n",
			   LEFT, y, RIGHT, LEFT - 6, y + 4, uwf_words_count((uint64_t)value).text);
	}
	for (unsigned i = 0; i <= plot->time.count; i++) {
		double time = plot->time.step * i;
		UWF_FORMAT(label, "%g %s", time, plot->unit);
		uwf_markup(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
			   x_of(plot, time * plot->unit_seconds), BOTTOM + 18, label);
	}
}

/** It leads to the first finding with its signature, if the report has one. */
static void put_dot(struct uwf_bytes *out, const struct uwf_report *report, const struct plot *plot,
		    const struct uwf_curve_point *point)
{
	struct uwf_report_finding **finding =
		UWF_FIND(item, report->findings, report->finding_count,
			 strcmp((*item)->signature, point->signature) == 0);
	if (finding)
		uwf_markup(out, "<a href=\"#f-%s\">", uwf_report_finding_key(*finding).text);
	uwf_markup(out,
		   "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"><title>%s, after %s</title></circle>",
		   x_of(plot, point->seconds), y_of(plot, (double)point->value), point->signature,
		   uwf_words_duration(point->seconds).text);
	if (finding)
		uwf_markup(out, "</a>");
}

static void put_line(struct uwf_bytes *out, const struct uwf_report *report,
		     const struct plot *plot, const struct uwf_curve *line)
{
	uwf_markup(out, "<path class=\"line\" d=\"M%d %d", LEFT, BOTTOM);
	UWF_EACH(point, line->points, line->count)
		uwf_markup(out, "H%.1fV%.1f", x_of(plot, point->seconds),
			   y_of(plot, (double)point->value));
	uwf_markup(out, "H%.1f\"/>", x_of(plot, line->end_seconds));
	for (size_t i = 0; i < line->count; i++)
		if (line->points[i].signature)
			put_dot(out, report, plot, &line->points[i]);
}

static void put_legend(struct uwf_bytes *out, const struct uwf_report *report,
		       const struct uwf_curve *lines)
{
	uwf_markup(out, "<ul class=\"legend\">");
	for (size_t i = 0; i < report->target_count; i++) {
		uint64_t last = lines[i].count ? lines[i].points[lines[i].count - 1].value : 0;
		if (report->targets[i].campaign_count)
			uwf_markup(out, "<li class=\"c%zu\">%s <b>%s</b></li>",
				   i % UWF_HTML_COLOUR_COUNT, report->targets[i].name,
				   uwf_words_count(last).text);
	}
	uwf_markup(out, "</ul>");
}

static void put_plot(struct uwf_bytes *out, const struct uwf_report *report, const char *title,
		     void (*init)(struct uwf_curve *, const struct uwf_report_target *))
{
	UWF_AUTO(uwf_freep)
	struct uwf_curve *lines = uwf_alloc(report->target_count, sizeof(*lines));
	for (size_t i = 0; i < report->target_count; i++)
		init(&lines[i], &report->targets[i]);
	struct plot plot = fit_plot(lines, report->target_count);
	uwf_markup(out,
		   "<figure class=\"card\"><figcaption>%s</figcaption><svg viewBox=\"0 0 %d %d\" "
		   "role=\"group\" aria-label=\"%s, over time\">\n",
		   title, WIDTH, HEIGHT, title);
	put_axes(out, &plot);
	for (size_t i = 0; i < report->target_count; i++) {
		if (!report->targets[i].campaign_count)
			continue;
		uwf_markup(out, "<g class=\"c%zu\"><title>%s</title>", i % UWF_HTML_COLOUR_COUNT,
			   report->targets[i].name);
		put_line(out, report, &plot, &lines[i]);
		uwf_markup(out, "</g>\n");
	}
	uwf_markup(out, "</svg>");
	put_legend(out, report, lines);
	uwf_markup(out, "</figure>\n");
	UWF_EACH(line, lines, report->target_count)
		uwf_curve_deinit(line);
}

void uwf_html_put_plots(struct uwf_bytes *out, const struct uwf_report *report)
{
	uwf_markup(out, "<div class=\"plots\">");
	put_plot(out, report, "Coverage, in libFuzzer's features", uwf_curve_init_coverage);
	put_plot(out, report, "Signatures", uwf_curve_init_findings);
	uwf_markup(out, "</div>\n");
}
