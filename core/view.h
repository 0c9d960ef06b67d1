/**
 * A view is a snapshot as a handler sees it: delivered, edited, and with filler in its unknown
 * registers. It borrows everything and needs no release. view.c also implements the
 * `uwf_snapshot_*` functions of unwindfuzz.h, which take a view or a plain snapshot.
 */
#pragma once

#include "core/snapshot.h"

void uwf_view_init(struct uwf_snapshot *view, const struct uwf_snapshot *snapshot,
		   const struct uwf_edits *edits, uint8_t filler);

/** Whether the process could have read @addr, whether or not the byte was captured. */
bool uwf_view_is_mapped(const struct uwf_snapshot *view, uint64_t addr);

/** Whether the loader still lists @placement, and the one that it lists at @index, or NULL. */
bool uwf_view_is_loaded(const struct uwf_snapshot *view, const struct uwf_placement *placement);
const struct uwf_placement *uwf_view_loaded_module(const struct uwf_snapshot *view, size_t index);

/** Replaces @out with the edited extended state. Returns false if there are no such edits. */
bool uwf_view_edit_xstate(const struct uwf_snapshot *view, struct uwf_bytes *out);

/** Notes that a run needed @addr, unless it has met a gap already. */
void uwf_view_note_gap(const struct uwf_snapshot *view, uint64_t addr);

/** Reads a word without noting a gap. Returns false unless it is present. */
bool uwf_view_peek_word(const struct uwf_snapshot *view, uint64_t addr, uint64_t *value_out);

/** What @edit replaces in the unedited @snapshot. Returns false if that is not known. */
bool uwf_view_original(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit,
		       uint64_t *value_out);

/** The captured bytes from @addr on, as far as one module or region has them. May be empty. */
struct uwf_reader uwf_view_unedited_bytes(const struct uwf_snapshot *view, uint64_t addr);

/**
 * Call it when a target asks which module holds @addr. A snapshot from a crash log has no modules,
 * though its process had. "None" would then be a made-up answer, so this notes a gap.
 */
void uwf_view_note_module_gap(const struct uwf_snapshot *view, uint64_t addr);
