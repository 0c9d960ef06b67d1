#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "report/describe/json.h"
#include "report/describe/text.h"
#include "report/describe/trace.h"

#include <inttypes.h>

/** A log has no module in which to look up its pc, but it may name the function itself. */
static char *describe_pc(const struct uwf_case *kase, uint64_t pc)
{
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(kase->snapshot, pc);
	const struct uwf_origin *namer =
		UWF_FIND(origin, kase->origins.items, kase->origins.count, origin->function);
	if (!namer || pc != uwf_snapshot_pc(kase->snapshot))
		return UWF_TAKE(where);
	return uwf_layout_find_mapping(kase->snapshot->layout, pc)
		       ? uwf_alloc_format("%s (%s)", namer->function, where)
		       : uwf_alloc_string(namer->function);
}

static void print_row(const struct uwf_case *kase)
{
	struct uwf_origin first =
		kase->origins.count ? kase->origins.items[0] : (struct uwf_origin){.source = "-"};
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_AUTO(uwf_freep)
	char *where =
		view.trace ? uwf_trace_summary(kase) : describe_pc(kase, uwf_snapshot_pc(&view));
	uwf_print_line("%s  %-7s %7" PRIu32 " %7" PRIu32 "  %-9s %5zu %5zu  %s",
		       uwf_case_short_id(kase).text, first.source, first.pid, first.tid,
		       view.signal ? uwf_signal_format(view.signal).text : "-", kase->origins.count,
		       kase->edits.count, kase->finding ? kase->finding->result.signature : where);
}

static struct uwf_error *visit(void *context, struct uwf_case *kase, const char *path)
{
	(void)path;
	const struct uwf_cli *cli = context;
	if (cli->case_count == 1 && !cli->json)
		uwf_print_line("%-12s  %-7s %7s %7s  %-9s %5s %5s  %s", "ID", "SOURCE", "PID",
			       "TID", "SIGNAL", "SEEN", "EDITS", "PC OR SIGNATURE");
	if (cli->json)
		uwf_print_json(uwf_describe_case_json(kase));
	else
		print_row(kase);
	uwf_case_destroy(kase);
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *options)
{
	(void)options;

	// Only the table has function names, and only they need the modules.
	UWF_TRY(uwf_cases_each(cli, !cli->json, visit, cli));
	if (!cli->case_count && !uwf_console_had_problem())
		uwf_console.notice("there are no cases in %s", cli->corpus_path);
	return NULL;
}

const struct uwf_verb uwf_verb_ls = {
	.name = "ls",
	.usage = "[OPTIONS] [CASE...]",
	.summary = "List the corpus, or the given cases",
	.example = "ls -c corpus",
	.max_operands = SIZE_MAX,
	.run = run,
};
