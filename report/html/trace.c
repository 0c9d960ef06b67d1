
#include "report/describe/trace.h"
#include "report/html/page.h"
#include "report/plain.h"

void uwf_html_put_trace(struct uwf_bytes *out, const struct uwf_case *kase)
{
	if (!kase->snapshot->trace)
		return;
	UWF_AUTO(uwf_freep) char *summary = uwf_trace_summary(kase);
	uwf_markup(out, "<section class=\"whole\"><h4>A %s</h4>", summary);
	json_t *lines = uwf_trace_lines_json(kase);
	size_t count = json_array_size(lines);
	for (size_t i = 0; i < count; i++) {
		if (!i)
			uwf_markup(out, "<p class=\"soft\">The first %zu:</p><pre>", count);
		uwf_markup(out, "%s\n", json_string_value(json_array_get(lines, i)));
	}
	json_decref(lines);
	if (count)
		uwf_markup(out, "</pre>");
	uwf_markup(out, "</section>\n");
}
