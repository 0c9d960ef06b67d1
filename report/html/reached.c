#include "report/html/page.h"

#include "report/plain.h"

#include <inttypes.h>

static void put_function(struct uwf_bytes *out, const struct uwf_reached_function *function)
{
	uwf_markup(out,
		   "<tr><th scope=\"row\" class=\"mono\">%s <span class=\"soft\">0x%" PRIx64
		   "</span></th><td>%zu of %zu</td><td class=\"mono\">",
		   function->symbol ? function->symbol : "", function->offset,
		   function->reached_count, function->block_count);
	UWF_EACH(block, function->blocks, function->block_count)
		uwf_markup(out, "<%s>%" PRIx64 "</%s> ", block->is_reached ? "b" : "s",
			   block->offset, block->is_reached ? "b" : "s");
	uwf_markup(out, "</td></tr>\n");
}

static void put_module(struct uwf_bytes *out, const char *target,
		       const struct uwf_reached_module *module)
{
	UWF_AUTO(uwf_freep) char *counts = uwf_reached_describe(module);
	uwf_markup(
		out,
		"<details class=\"card reached\"><summary>%s, in <code title=\"build "
		"%s\">%s</code>: %s"
		"</summary><table><tr><th>Function</th><th>Blocks</th><th>Their offsets, in hex: "
		"<b>reached</b> and <s>not reached</s></th></tr>\n",
		target, module->build_id, module->name, counts);
	UWF_EACH(function, module->functions, module->function_count)
		put_function(out, function);
	uwf_markup(out, "</table></details>\n");
}

void uwf_html_put_reached(struct uwf_bytes *out, const struct uwf_report *report)
{
	bool has_heading = false;
	UWF_EACH(target, report->targets, report->target_count) {
		UWF_AUTO(uwf_reached_deinit)
		struct uwf_reached reached = uwf_report_reached(target);
		if (reached.module_count && !has_heading)
			uwf_markup(out, "<h2>Code reached <small>The target's functions that its "
					"campaigns ran, and their basic blocks.</small></h2>\n");
		has_heading |= reached.module_count;
		UWF_EACH(module, reached.modules, reached.module_count)
			put_module(out, target->name, module);
	}
}
