#include "cli/print/sweep.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/known.h"
#include "cli/common/tested.h"
#include "cli/print/campaign.h"
#include "fuzz/output/tested_json.h"
#include "report/describe/text.h"

#include <inttypes.h>

void uwf_sweep_print_progress(const struct uwf_sweep_stats *stats)
{
	if (uwf_status_is_due())
		uwf_status_show("%" PRIu64 " instruction%s in %.0f s, %" PRIu64 " cause%s",
				UWF_COUNTED(stats->instruction_count), stats->seconds,
				UWF_COUNTED(stats->finding_count));
}

void uwf_sweep_print_finding(const struct uwf_sweep_finding *finding, const char *known_reason,
			     bool json)
{
	if (json) {
		json_t *verdicts = json_object();
		for (size_t i = 0; i < finding->target_count; i++)
			json_object_set_new_nocheck(
				verdicts, finding->target_names[i],
				json_string(uwf_verdict_name(finding->verdicts[i])));
		json_t *object = uwf_finding_json(finding->path, finding->kase, known_reason);
		json_object_update_new(object,
				       json_pack("{so sI}", "verdicts", verdicts, "occurrences",
						 (json_int_t)finding->instruction_count));
		uwf_print_json(object);
		return;
	}
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes verdicts = {0};
	for (size_t i = 0; i < finding->target_count; i++)
		uwf_bytes_printf(&verdicts, "%s%s: %s", i ? ", " : "", finding->target_names[i],
				 uwf_verdict_name(finding->verdicts[i]));
	uwf_campaign_print_finding(finding->path, finding->kase, known_reason, false);
	uwf_print_line("  seen at %" PRIu64 " instruction%s (%s)",
		       UWF_COUNTED(finding->instruction_count), uwf_bytes_text(&verdicts));
}

static void print_module(const struct uwf_module_summary *module)
{
	char skipped[48] = "";
	if (module->skipped_count)
		snprintf(skipped, sizeof(skipped), " and %" PRIu64 " skipped",
			 module->skipped_count);
	char reached[80] = "";
	if (strcmp(module->name, UWF_GENERATED_MODULE) != 0)
		snprintf(reached, sizeof(reached), ", %" PRIu64 " of %" PRIu64 " function%s",
			 module->reached_count, UWF_COUNTED(module->function_count));
	uwf_console.notice("%s: %" PRIu64 " instruction%s%s%s, %" PRIu64 " cause%s", module->name,
			   UWF_COUNTED(module->instruction_count), skipped, reached,
			   UWF_COUNTED(module->cause_count));
}

static json_t *summary_json(const struct uwf_sweep_stats *stats, const struct uwf_known *known)
{
	json_t *modules = json_array();
	UWF_EACH(module, stats->modules, stats->module_count)
		json_array_append_new(modules,
				      json_pack("{so sI sI sI sI sI}", "module",
						uwf_json_text(module->name), "instructions",
						(json_int_t)module->instruction_count, "skipped",
						(json_int_t)module->skipped_count, "reached",
						(json_int_t)module->reached_count, "functions",
						(json_int_t)module->function_count, "causes",
						(json_int_t)module->cause_count));
	UWF_AUTO(uwf_freep)
	char *ending =
		stats->program.has_status ? uwf_status_describe(stats->program.status) : NULL;
	return json_pack(
		"{sI sI sf sI sI sI sI sI so so so s{sI sI sI} sI so sb so}", "instructions",
		(json_int_t)stats->instruction_count, "stops", (json_int_t)stats->stop_count,
		"seconds", stats->seconds, "findings", (json_int_t)stats->finding_count, "skipped",
		(json_int_t)stats->skipped_count, "stubs", (json_int_t)stats->stub_count,
		"unchecked", (json_int_t)stats->unchecked_count, "seeds",
		(json_int_t)stats->seed_count, "modules", modules, "verdicts",
		uwf_verdict_counts_json(stats->verdict_counts), "handler_verdicts",
		uwf_verdict_counts_json(stats->handler_counts), "handler_walks", "judged",
		(json_int_t)stats->handler_judged_count, "reached_root",
		(json_int_t)stats->rooted_count, "missed_root", (json_int_t)stats->rootless_count,
		"new", (json_int_t)known->new_count, "stale", uwf_known_stale_json(known),
		"interrupted", uwf_console.interrupted(), "program", uwf_json_text(ending));
}

static void print_runs(const char *subject, const uint64_t counts[UWF_VERDICT_COUNT])
{
	UWF_AUTO(uwf_freep) char *text = uwf_describe_verdict_counts(counts);
	if (*text)
		uwf_console.notice("%s: %s", subject, text);
}

static void print_handler_walks(const struct uwf_sweep_stats *stats)
{
	if (stats->handler_judged_count || stats->rooted_count)
		uwf_console.notice(
			"the handler's walks: %" PRIu64 " judged against a true stack; %" PRIu64
			" reached the root, and %" PRIu64 " missed it",
			stats->handler_judged_count, stats->rooted_count, stats->rootless_count);
	else
		uwf_console.notice(
			"no walk of the handler was judged, so a wrong frame would pass. "
			"--frames says where its frames can be read");
	if (stats->has_unnamed_code)
		uwf_console.notice(
			"some generated code has no name, so its failures are one cause. "
			"Have the runtime write a perf map or a jitdump");
}

void uwf_sweep_print_summary(const struct uwf_sweep_options *options,
			     const struct uwf_sweep_stats *stats, const struct uwf_known *known,
			     bool json)
{
	UWF_EACH(module, stats->modules, stats->module_count)
		if (module->instruction_count || module->skipped_count)
			print_module(module);
	if (stats->stub_count)
		uwf_console.notice("start-up stubs with no tables, as in every program: %" PRIu64
				   " instruction%s",
				   UWF_COUNTED(stats->stub_count));
	if (stats->unchecked_count)
		uwf_console.notice("not checked, since the true caller was not known: %" PRIu64
				   " instruction%s",
				   UWF_COUNTED(stats->unchecked_count));
	print_runs(options->spec_count == 1 ? options->specs[0].name : "the targets",
		   stats->verdict_counts);
	if (options->spec_count)
		uwf_tested_print(&stats->tested, NULL);
	uwf_tested_warn_of_candidates(&stats->tested, "the sweep");
	print_runs("the handler", stats->handler_counts);
	if (options->signal)
		print_handler_walks(stats);
	if (options->corpus_path)
		uwf_console.notice("%" PRIu64 " snapshot%s added to %s, one for each unwind rule",
				   UWF_COUNTED(stats->seed_count), options->corpus_path);
	uwf_console.notice("%s%" PRIu64 " instruction%s in %.1f s: %" PRIu64 " finding%s",
			   uwf_console.interrupted() ? "interrupted after " : "",
			   UWF_COUNTED(stats->instruction_count), stats->seconds,
			   UWF_COUNTED(stats->finding_count));
	uwf_known_summarize(known);
	if (json)
		uwf_print_json(uwf_tested_put_json(&stats->tested, summary_json(stats, known)));
}
