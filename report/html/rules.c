#include "report/describe/rules.h"
#include "report/html/page.h"
#include "report/plain.h"

#include <inttypes.h>

static void put_row(struct uwf_bytes *out, const struct uwf_rule_row *row)
{
	if (row->follows_gap)
		uwf_markup(out, "<tr class=\"gap\"><th></th><td colspan=\"3\">…</td></tr>\n");
	for (size_t i = 0; i < row->directives.count; i++)
		uwf_markup(out,
			   "<tr class=\"missing\"><th>missing</th><td colspan=\"3\">%s</td></tr>\n",
			   row->directives.items[i]);
	uwf_markup(out,
		   "<tr class=\"%s\"><th>%" PRIx64
		   "</th><td>%s</td><td class=\"%s\">%s</td><td>%s</td></tr>\n",
		   row->is_current ? "here" : "", row->offset, row->instruction,
		   row->is_faulty ? "faulty" : "", row->said, row->modelled);
}

static void put_values(struct uwf_bytes *out, const struct uwf_rule_listing *listing)
{
	if (!listing->value_count)
		return;
	uwf_markup(out, "<div class=\"scroll\"><table class=\"mono values\"><tr><th>Its "
			"caller's</th><th>By the tables</th><th>True</th></tr>\n");
	UWF_EACH(value, listing->values, listing->value_count)
		uwf_markup(out, "<tr><td>%s</td><td class=\"%s\">%s</td><td>%s</td></tr>\n",
			   value->name, value->differs ? "faulty" : "", value->said, value->truth);
	uwf_markup(out, "</table></div>\n");
}

void uwf_html_put_rules(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	UWF_AUTO(uwf_rule_listing_deinit) struct uwf_rule_listing listing;
	uwf_rule_listing_init(&listing, shown->kase, shown->result);
	if (!listing.row_count)
		return;
	uwf_markup(out,
		   "<section class=\"rules whole\"><h4>Instructions and their unwind rules</h4>"
		   "<p class=\"mono\"><span class=\"soft\">#%zu</span> %s</p><div class=\"scroll "
		   "listing\">"
		   "<table class=\"mono\"><tr><td></td><td></td><td>The tables "
		   "say</td><td>%s</td></tr>\n",
		   listing.frame_index, listing.frame,
		   listing.is_modelled ? "The code has made it" : "");
	UWF_EACH(row, listing.rows, listing.row_count)
		put_row(out, row);
	uwf_markup(out, "</table></div>\n");
	put_values(out, &listing);
	uwf_markup(out, "</section>\n");
}
