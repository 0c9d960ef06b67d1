#include "report/upstream/bug_report.h"

#include "base/text.h"
#include "corpus/digest.h"
#include "replay/targets.h"
#include "report/describe/cause.h"
#include "report/describe/rules.h"
#include "report/describe/stacks.h"
#include "report/describe/text.h"
#include "report/plain.h"
#include "report/upstream/gdb_script.h"
#include "report/upstream/package.h"
#include "report/words.h"

/** Takes the lines. @lead is Markdown. */
static void put_block(struct uwf_bytes *out, const char *lead, struct uwf_strings *lines)
{
	if (lines->count)
		uwf_bytes_printf(out, "\n%s\n\n", lead);
	for (size_t i = 0; i < lines->count; i++)
		uwf_plain_put_code_line(out, lines->items[i]);
	uwf_strings_deinit(lines);
	*lines = (struct uwf_strings){0};
}

static void put_fact(struct uwf_bytes *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	uwf_bytes_printf(out, "%s", label);
	uwf_plain_put_code_span(out, text);
}

static void put_summary(struct uwf_bytes *out, const struct uwf_case *kase)
{
	const struct uwf_result *result = &kase->finding->result;
	UWF_AUTO(uwf_freep) char *title = uwf_describe_title(kase->finding->target, result);
	UWF_AUTO(uwf_freep) char *place = uwf_describe_cause_place(&result->cause);
	uwf_bytes_printf(out, "# ");
	uwf_plain_put_prose(out, title);
	uwf_bytes_printf(out, "\n\n");
	if (result->cause.id) {
		uwf_plain_put_prose(out, result->cause.text);
		uwf_bytes_printf(out, ". ");
	}
	uwf_bytes_printf(out, "%s\n", uwf_words_grade(uwf_edits_grade(&kase->edits)));
	put_fact(out, "\nWhere: ", place);
	uwf_bytes_printf(out, "%s", place ? "\n" : "");
}

static void put_build(struct uwf_bytes *out, const char *label, const char *name,
		      const char *build_id, const char *package)
{
	put_fact(out, label, name);
	put_fact(out, ", from the package ", package);
	put_fact(out, ", build-id ", build_id);
	uwf_bytes_printf(out, "\n");
}

static void put_versions(struct uwf_bytes *out, const struct uwf_case *kase)
{
	const struct uwf_finding *finding = kase->finding;
	const struct uwf_cause *cause = &finding->result.cause;
	const struct uwf_bundled_target *bundled =
		finding->bundled ? uwf_bundled_target_find(finding->target) : NULL;
	UWF_AUTO(uwf_freep) char *package = uwf_package_of_file(cause->path, cause->build_id);
	bool is_in_target = cause->build_id && strcmp(cause->build_id, finding->build_id) == 0;
	uwf_bytes_printf(out, "\n## Versions\n\n");
	if (cause->module)
		put_build(out, "- Module: ", cause->module, cause->build_id, package);
	if (strcmp(finding->target, UWF_TABLES_TARGET) != 0) {
		UWF_AUTO(uwf_freep)
		char *own = bundled && !is_in_target
				    ? uwf_package_with_build(bundled->package, finding->build_id)
				    : NULL;
		put_build(out, "- Target: ", finding->target, finding->build_id,
			  is_in_target ? package : own);
	}
	uwf_bytes_printf(out, "- Architecture: %s\n- Found by unwindfuzz " UWF_VERSION,
			 kase->snapshot->arch->name);
	put_fact(out, ", in ", kase->origins.count ? kase->origins.items[0].name : NULL);
	put_fact(out, ": signature ", finding->result.signature);
	put_fact(out, ", cause ", cause->id);
	put_fact(out, ", blame ", cause->id ? uwf_blame_name(cause->blame) : NULL);
	uwf_bytes_printf(out, "\n");
}

static void put_evidence(struct uwf_bytes *out, const struct uwf_case *kase,
			 const struct uwf_rule_listing *listing)
{
	const struct uwf_result *result = &kase->finding->result;
	struct uwf_strings lines = {0};
	uwf_bytes_printf(out, "\n## Evidence\n");
	for (size_t i = 0; i < kase->edits.count; i++)
		uwf_strings_add(&lines, uwf_words_edit_line(kase, i));
	put_block(out, "What was changed in the recorded state:", &lines);
	uwf_rule_listing_describe(listing, &lines);
	put_block(out, "The instructions, with the unwind rules that hold before each one runs:",
		  &lines);
	if (!kase->snapshot->trace)
		uwf_describe_stacks(kase->snapshot, result, &lines);
	put_block(out, "The call stack:", &lines);
	uwf_strings_add(&lines, uwf_words_outcome(kase, result));
	uwf_describe_target_stack(result, &lines);
	put_block(out, "The failure:", &lines);
}

static void put_fix(struct uwf_bytes *out, const struct uwf_cause *cause,
		    const struct uwf_rule_listing *listing)
{
	struct uwf_strings lines = {0};
	uwf_rule_listing_describe_fix(listing, &lines);
	if (!lines.count)
		uwf_strings_add_lines(&lines, cause->directives);
	put_block(out,
		  "## Suggested fix\n\nThese directives make the tables agree with the function's "
		  "pushes, pops and changes of sp:",
		  &lines);
}

static void put_reproduction(struct uwf_bytes *out, const struct uwf_case *kase)
{
	const struct uwf_finding *finding = kase->finding;
	UWF_AUTO(uwf_freep) char *script = uwf_gdb_script(kase);
	uwf_bytes_printf(out, "\n## To reproduce\n\n");
	if (!script) {
		bool is_in_place = strcmp(finding->target, UWF_IN_PLACE_TARGET) == 0;
		uwf_bytes_printf(out,
				 "With the file of case `%s` as `case.uwf`:\n\n    unwindfuzz "
				 "replay%s case.uwf\n",
				 uwf_case_short_id(kase).text,
				 is_in_place	    ? " --run-recorded-code"
				 : finding->bundled ? ""
						    : " -t \"$TARGET\"");
		return;
	}
	uwf_bytes_printf(
		out,
		"This needs no unwindfuzz. It sends a signal each time that the program "
		"reaches the instruction, as a profiler may. "
		"Save it as `repro.gdb`, and run `gdb -batch -x repro.gdb --args PROGRAM "
		"ARGUMENTS` with the builds above. "
		"If a child process runs that code, start with `set follow-fork-mode "
		"child`. What a misled walk finds on the stack can differ from run to run, "
		"and so can the harm.\n\n```gdb\n%s```\n",
		script);
}

struct uwf_error *uwf_bug_report_put(struct uwf_bytes *out, const struct uwf_case *kase)
{
	if (!kase->finding || !uwf_verdict_is_failure(kase->finding->result.verdict))
		return uwf_error_hint(
			uwf_error_create("case %s is not a finding, so there is no bug to report",
					 uwf_case_short_id(kase).text),
			"Name a file that 'unwindfuzz sweep', 'fuzz' or 'minimize' saved.");
	const struct uwf_result *result = &kase->finding->result;
	UWF_AUTO(uwf_rule_listing_deinit) struct uwf_rule_listing listing;
	uwf_rule_listing_init(&listing, kase, result);
	put_summary(out, kase);
	put_versions(out, kase);
	put_evidence(out, kase, &listing);
	put_fix(out, &result->cause, &listing);
	put_reproduction(out, kase);
	return NULL;
}
