#include "cli/print/builds.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/print/result.h"
#include "report/describe/cause.h"

#include <inttypes.h>

static json_t *failure_json(const struct uwf_build_failure *failure)
{
	if (!failure->signature)
		return json_null();
	return json_pack("{so so so}", "case", uwf_json_text(failure->name), "signature",
			 uwf_json_text(failure->signature), "cause",
			 uwf_describe_cause_json(&failure->cause));
}

static json_t *change_json(const struct uwf_build_change *change)
{
	return json_pack("{ss so so s{sI sI sI}}", "status", uwf_fate_name(change->fate), "old",
			 failure_json(&change->before), "new", failure_json(&change->after),
			 "cases", "failing", (json_int_t)change->failing_count, "fixed",
			 (json_int_t)change->fixed_count, "incomplete",
			 (json_int_t)change->untested_count);
}

static void print_change(const struct uwf_build_change *change)
{
	const struct uwf_build_failure *before = &change->before, *after = &change->after;
	const struct uwf_build_failure *latest = after->signature ? after : before;
	uwf_print_line("%-8s  %s", uwf_fate_name(change->fate), latest->title);
	uwf_print_cause(&latest->cause);
	if (before->signature)
		uwf_print_line("  old build: %s, in %s", before->signature, before->name);
	if (after->signature)
		uwf_print_line("  new build: %s, in %s", after->signature, after->name);
	uwf_print_line("  cases: %" PRIu64 " failing, %" PRIu64 " fixed, %" PRIu64 " incomplete",
		       change->failing_count, change->fixed_count, change->untested_count);
}

struct uwf_error *uwf_build_comparison_print(const struct uwf_build_comparison *comparison,
					     bool json)
{
	size_t counts[UWF_FATE_COUNT] = {0};
	UWF_EACH(change, comparison->changes, comparison->count) {
		counts[change->fate]++;
		if (json)
			uwf_print_json(change_json(change));
		else
			print_change(change);
	}
	uwf_console.notice("causes: %zu fixed, %zu remaining, %zu new, %zu untested",
			   counts[UWF_FATE_FIXED], counts[UWF_FATE_REMAINS], counts[UWF_FATE_NEW],
			   counts[UWF_FATE_UNTESTED]);
	if (!counts[UWF_FATE_UNTESTED] || counts[UWF_FATE_REMAINS] || counts[UWF_FATE_NEW])
		return NULL;
	return uwf_error_hint(
		uwf_error_create("the cases of %zu cause%s lack what the new build reads",
				 UWF_COUNTED(counts[UWF_FATE_UNTESTED])),
		"Use the findings as they were before 'unwindfuzz minimize'.");
}
