#include "report/words.h"

#include "base/text.h"
#include "core/view.h"
#include "report/describe/places.h"
#include "report/describe/text.h"
#include "report/describe/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

const char *uwf_words_verdict(enum uwf_verdict verdict)
{
	static const char *const sentences[UWF_VERDICT_COUNT] = {
		[UWF_VERDICT_OK] = "The target returned.",
		[UWF_VERDICT_INCOMPLETE] = "The target needed something that the case lacks.",
		[UWF_VERDICT_CRASH] = "The target got a fatal signal or a sanitizer's report.",
		[UWF_VERDICT_HANG] = "The target did not return in time.",
		[UWF_VERDICT_LOOP] = "The target kept walking after the stack could hold no more.",
		[UWF_VERDICT_OOM] = "The target allocated more than the memory limit.",
		[UWF_VERDICT_WRONG] = "The target's answer was not the true one.",
		[UWF_VERDICT_STACK] = "The target used too much stack, or overwrote live memory.",
		[UWF_VERDICT_UNSAFE] = "The target did what is not async-signal-safe.",
		[UWF_VERDICT_CLOBBER] = "The target changed the interrupted code's registers.",
	};
	return sentences[verdict];
}

const char *uwf_words_grade(enum uwf_grade grade)
{
	return grade == UWF_GRADE_RECORDED    ? "It fails as it was recorded, with no edits."
	       : grade == UWF_GRADE_PLAUSIBLE ? "Its edits are of kinds that are seen in the field."
					      : "It needs arbitrary bytes or broken unwind tables.";
}

char *uwf_words_outcome(const struct uwf_case *kase, const struct uwf_result *result)
{
	UWF_AUTO(uwf_freep) char *outcome = uwf_describe_outcome(kase->snapshot, result);
	return *outcome ? UWF_TAKE(outcome) : uwf_alloc_string(uwf_words_verdict(result->verdict));
}

static char *describe_value(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit,
			    uint64_t value)
{
	bool is_in_file =
		edit->kind == UWF_EDIT_MEM &&
		uwf_layout_backing(snapshot->layout,
				   uwf_layout_find_mapping(snapshot->layout, edit->where));
	if (is_in_file || edit->size < UWF_WORD_SIZE || edit->kind == UWF_EDIT_VECTOR)
		return uwf_alloc_format("0x%" PRIx64, value);
	if (edit->kind != UWF_EDIT_REG && edit->kind != UWF_EDIT_MEM &&
	    !(edit->kind == UWF_EDIT_ARGUMENT && edit->where))
		return uwf_alloc_format("%" PRIu64, value);
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, value);
	return uwf_alloc_format("0x%" PRIx64 " %s", value, where);
}

static char *describe_place(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit)
{
	UWF_AUTO(uwf_freep) char *place = uwf_place_name(snapshot->arch, edit);
	if (edit->kind != UWF_EDIT_MEM)
		return UWF_TAKE(place);
	uint64_t sp = uwf_snapshot_sp(snapshot);
	const struct uwf_mapping *stack = uwf_layout_find_mapping(snapshot->layout, sp);
	if (stack && uwf_range_has(stack->range, edit->where))
		return uwf_alloc_format("%s sp%c0x%" PRIx64, place, edit->where < sp ? '-' : '+',
					edit->where < sp ? sp - edit->where : edit->where - sp);
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, edit->where);
	return uwf_alloc_format("%s %s", place, where);
}

void uwf_edit_words_init(struct uwf_edit_words *words, const struct uwf_case *kase, size_t index)
{
	const struct uwf_snapshot *snapshot = kase->snapshot;
	const struct uwf_edit *edit = &kase->edits.items[index];
	if (snapshot->trace) {
		words->place = uwf_trace_edit_place(edit);
		words->before = uwf_alloc_string("");
		words->after = uwf_trace_edit_change(edit);
		return;
	}
	uint64_t original;
	words->place = describe_place(snapshot, edit);
	words->before = uwf_view_original(snapshot, edit, &original)
				? describe_value(snapshot, edit, original)
				: uwf_alloc_string("");
	if (uwf_edit_unmapped(edit).size) {
		UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, edit->where);
		words->after =
			uwf_alloc_format("%" PRIu64 " bytes gone, from %s", edit->value, where);
	} else {
		words->after = describe_value(snapshot, edit, edit->value);
	}
}

void uwf_edit_words_deinit(struct uwf_edit_words *words)
{
	free(words->place);
	free(words->before);
	free(words->after);
}

char *uwf_words_edit_line(const struct uwf_case *kase, size_t index)
{
	UWF_AUTO(uwf_edit_words_deinit) struct uwf_edit_words words;
	uwf_edit_words_init(&words, kase, index);
	return uwf_alloc_format("%s: %s%s%s", words.place, words.after,
				*words.before ? ", was " : "", words.before);
}

static void add_line(struct uwf_strings *lines, const char *label, const char *text)
{
	UWF_STRINGS_PRINTF(lines, "%-4s %s", label, text);
}

void uwf_words_details(const struct uwf_report_finding *finding, struct uwf_strings *lines)
{
	for (size_t i = 0; i < finding->site_count; i++) {
		UWF_AUTO(uwf_freep) char *where = uwf_describe_site(&finding->sites[i]);
		add_line(lines, i ? "from" : "in", where);
	}
	for (size_t i = 0; i < finding->edits.count; i++)
		add_line(lines, "edit", finding->edits.items[i]);
	for (size_t i = 0; i < finding->sanitizer_lines.count; i++)
		add_line(lines, "|", finding->sanitizer_lines.items[i]);
}

char *uwf_words_headline(const struct uwf_report *report)
{
	struct uwf_report_tally tally = uwf_report_tally(report, NULL, UWF_VERDICT_COUNT);
	const char *kind = tally.known_count ? "new finding" : "finding";
	struct uwf_bytes text = {0};
	if (report->problems.count)
		uwf_bytes_printf(&text, "Not completed%s", report->finding_count ? ": " : "");
	if (tally.new_count)
		uwf_bytes_printf(&text, "%zu %s%s", tally.new_count, kind,
				 uwf_plural(tally.new_count));
	else if (!report->problems.count)
		uwf_bytes_printf(&text, "No %ss", kind);
	if (tally.known_count)
		uwf_bytes_printf(&text, "%s%zu known",
				 tally.new_count || !report->problems.count ? ", " : "",
				 tally.known_count);
	return uwf_bytes_text(&text);
}

char *uwf_words_caveat(const struct uwf_report *report)
{
	size_t count = 0, early_count = 0;
	UWF_EACH(target, report->targets, report->target_count)
		for (size_t j = 0; j < target->campaign_count; j++, count++)
			early_count += target->campaigns[j].ending != UWF_ENDING_FINISHED;
	if (!early_count)
		return NULL;
	return count == 1 ? uwf_alloc_string("The campaign did not run to its end.")
			  : uwf_alloc_format("%zu of the %zu campaigns did not run to the end.",
					     early_count, count);
}

char *uwf_words_tested(const struct uwf_tested *tested)
{
	struct uwf_bytes text = {0};
	uint64_t judged = uwf_tested_judged(tested), unjudged = uwf_tested_unjudged(tested);
	if (judged || unjudged)
		uwf_bytes_printf(
			&text, "%" PRIu64 " walk%s judged against a true stack, %" PRIu64 " not; ",
			UWF_COUNTED(judged), unjudged);
	uwf_bytes_printf(&text, "%" PRIu64 " candidate%s failed to confirm",
			 UWF_COUNTED(tested->unconfirmed_count));
	return uwf_bytes_text(&text);
}

__attribute__((format(printf, 1, 2))) static struct uwf_short_text shortly(const char *format, ...)
{
	struct uwf_short_text text;
	UWF_WITH_ARGS(format, vsnprintf(text.text, sizeof(text.text), format, args));
	return text;
}

struct uwf_short_text uwf_words_count(uint64_t count)
{
	return count < 1000
		       ? shortly("%" PRIu64, count)
		       : shortly("%s,%03" PRIu64, uwf_words_count(count / 1000).text, count % 1000);
}

struct uwf_short_text uwf_words_duration(double seconds)
{
	return seconds < 120	? shortly("%.1f s", seconds)
	       : seconds < 7200 ? shortly("%.1f min", seconds / 60)
				: shortly("%.1f h", seconds / 3600);
}

struct uwf_short_text uwf_words_date(double seconds_since_1970)
{
	struct uwf_short_text text;
	time_t seconds = (time_t)seconds_since_1970;
	strftime(text.text, sizeof(text.text), "%Y-%m-%d %H:%M UTC",
		 gmtime_r(&seconds, &(struct tm){0}));
	return text;
}

struct uwf_short_text uwf_words_tally(struct uwf_report_tally tally)
{
	return !tally.known_count ? shortly("%zu", tally.new_count)
	       : !tally.new_count ? shortly("%zu known", tally.known_count)
				  : shortly("%zu + %zu known", tally.new_count, tally.known_count);
}

const char *const uwf_words_tested_headings[UWF_TESTED_COLUMN_COUNT] = {
	"Walks judged", "Not judged", "Unconfirmed"};

struct uwf_short_text uwf_words_tested_cell(const struct uwf_report *report,
					    const struct uwf_report_target *target, size_t column)
{
	struct uwf_tested tested = uwf_report_tested(report, target);
	uint64_t counts[UWF_TESTED_COLUMN_COUNT] = {
		uwf_tested_judged(&tested), uwf_tested_unjudged(&tested), tested.unconfirmed_count};
	return counts[0] || counts[1] || counts[column] ? uwf_words_count(counts[column])
							: (struct uwf_short_text){0};
}

struct uwf_short_text uwf_words_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;
	return part && percent < 1	      ? shortly("<1%%")
	       : part < whole && percent > 99 ? shortly(">99%%")
					      : shortly("%.0f%%", percent);
}
