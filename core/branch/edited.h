/** A trace's records as a decoder gets them: with the case's edits applied. */
#pragma once

#include "core/branch/trace.h"
#include "core/edit.h"

/** The time and thread of an inserted error. */
enum uwf_error_timing {
	UWF_ERROR_WITH_NEXT,
	UWF_ERROR_WITH_PREVIOUS,
	UWF_ERROR_UNTIMED,
	UWF_ERROR_NO_THREAD,
	UWF_ERROR_TIMING_COUNT,
};

/** `{0}` is an empty one, and it can be used again. It borrows from the trace. */
struct uwf_edited_trace {
	UWF_VECTOR(struct uwf_trace_item) items;
	/** The text that edits bring in. */
	struct uwf_names names;
};

void uwf_edited_trace_deinit(struct uwf_edited_trace *edited);

/** Any edit is harmless: one that is out of range, or not of records, changes nothing. */
void uwf_edited_trace_make(struct uwf_edited_trace *edited, const struct uwf_trace *trace,
			   const struct uwf_edits *edits);

/** Append the `perf script` text of one record, and of all. */
void uwf_trace_item_write(const struct uwf_trace_item *item, struct uwf_bytes *text);
void uwf_edited_trace_write(const struct uwf_edited_trace *edited, struct uwf_bytes *text);

/** Replaces @text with that of one record, on one line and without its padding, and returns it. */
const char *uwf_trace_item_line(const struct uwf_trace_item *item, struct uwf_bytes *text);

/** Gives @record the kind and flags in a UWF_EDIT_BRANCH or UWF_EDIT_FLAGS. */
void uwf_edit_set_flags(const struct uwf_edit *edit, struct uwf_branch_record *record);

/** Of @count records or packets, those that the last edit of the window's @kind keeps. */
struct uwf_range uwf_edits_window(const struct uwf_edits *edits, uint8_t kind, size_t count);

/** Whether `value` is a count of records or packets. */
bool uwf_edit_has_extent(const struct uwf_edit *edit);

static inline bool uwf_edit_covers(const struct uwf_edit *edit, size_t index)
{
	return index >= edit->where && index - edit->where < edit->value;
}
