/** The wording that the formats of a report share. The caller frees each `char *`. */
#pragma once

#include "report/model.h"

const char *uwf_words_verdict(enum uwf_verdict verdict);
const char *uwf_words_grade(enum uwf_grade grade);

/** Never empty. */
char *uwf_words_outcome(const struct uwf_case *kase, const struct uwf_result *result);

struct uwf_edit_words {
	/** `before` is empty if it is not known. */
	char *place, *before, *after;
};

void uwf_edit_words_init(struct uwf_edit_words *words, const struct uwf_case *kase, size_t index);
void uwf_edit_words_deinit(struct uwf_edit_words *words);

char *uwf_words_edit_line(const struct uwf_case *kase, size_t index);

/** Appends lines on the finding's case: its edits, the target's stack and a sanitizer's report. */
void uwf_words_details(const struct uwf_report_finding *finding, struct uwf_strings *lines);

/** Such as "2 new findings, 1 known". It holds no text from a case. */
char *uwf_words_headline(const struct uwf_report *report);

/** A sentence on the campaigns that ended early, or NULL. It holds no text from a case. */
char *uwf_words_caveat(const struct uwf_report *report);

/**
 * Such as "3 walks judged against a true stack, 5 not; 0 candidates failed to confirm". Walks are
 * left out if there were none.
 */
char *uwf_words_tested(const struct uwf_tested *tested);

struct uwf_short_text {
	char text[32];
};

/** Such as "1,200,000", "2.5 min" and "2024-05-01 12:00 UTC". */
struct uwf_short_text uwf_words_count(uint64_t count);
struct uwf_short_text uwf_words_duration(double seconds);
struct uwf_short_text uwf_words_date(double seconds_since_1970);

/** A cell in the table of targets and oracles, such as "2 + 1 known". */
struct uwf_short_text uwf_words_tally(struct uwf_report_tally tally);

/** The last columns of that table: their headings, and @target's cells, empty if not counted. */
enum { UWF_TESTED_COLUMN_COUNT = 3 };
extern const char *const uwf_words_tested_headings[UWF_TESTED_COLUMN_COUNT];
struct uwf_short_text uwf_words_tested_cell(const struct uwf_report *report,
					    const struct uwf_report_target *target, size_t column);

/** Such as "3%". Only none is 0%, and only all is 100%. */
struct uwf_short_text uwf_words_share(uint64_t part, uint64_t whole);
