/** One thread's state when a signal arrived. core/view.h reads it as a target does. */
#pragma once

#include "core/branch/trace.h"
#include "core/code_names.h"
#include "core/edit.h"
#include "core/layout.h"
#include "unwindfuzz.h"

/** The first thing that a run needed and the case lacks. */
struct uwf_gap {
	bool found;
	uint64_t addr;
	/** If it is a page of a module's file: which placement's, and where. */
	uint32_t placement;
	uint64_t file_off;
};

/** One level of the call stack that a thread really had. */
struct uwf_true_frame {
	/** A return address, or the instruction itself if `interrupted`. */
	uint64_t pc;
	/** What sp is, or will be again, when that instruction runs. */
	uint64_t sp;
	/** It is the innermost frame, or one that a signal interrupted. */
	bool interrupted;
};

/** Shared by counting references, and not changed once it is. */
struct uwf_snapshot {
	struct uwf_id id;
	size_t ref_count;
	const struct uwf_arch *arch;
	struct uwf_layout *layout;
	struct uwf_memory memory;
	/** As the signal found them. */
	struct uwf_regs regs;
	/** Those that the kernel changed for the handler, to restart or fail a system call. */
	struct uwf_regs delivered_regs;
	/** 0 if the thread was not receiving one. */
	uint32_t signal;
	bool has_siginfo;
	uint8_t siginfo[UWF_SIGINFO_SIZE];
	bool knows_signal_stack;
	/** The thread's sigaltstack(). Empty if it had none. */
	struct uwf_range signal_stack;
	/** Floating-point and vector state, in the kernel's format. Empty if unknown. */
	struct uwf_bytes xstate;
	/**
	 * Innermost first, where the calls were watched. Frames that were there before the watching
	 * began are not known, so a right walk starts with these and may go on. A handler's caller
	 * is the sigreturn trampoline, and the interrupted frame follows that.
	 */
	struct uwf_true_frame *true_frames;
	size_t true_frame_count;
	/** For the JIT code that the registers and the stacks point into. */
	struct uwf_code_names code_names;
	/**
	 * A reference, if this is a branch trace and no thread's state. There are then no registers
	 * or mappings, and `memory` is the code that ran.
	 */
	struct uwf_trace *trace;
	/** Skippable records from a later version, kept so that the id stays the same. */
	struct uwf_bytes unknown_records;

	/** Only in a view: the edits that reads see, and where to note missing bytes. */
	const struct uwf_edits *edits;
	struct uwf_gap *gap;
	/** And the captured bytes around sp that can be read with no look at the mappings. */
	struct uwf_region stack;
};

struct uwf_snapshot *uwf_snapshot_create(const struct uwf_arch *arch);
struct uwf_snapshot *uwf_snapshot_ref(struct uwf_snapshot *snapshot);
void uwf_snapshot_unref(struct uwf_snapshot *snapshot);
UWF_DEFINE_AUTO(struct uwf_snapshot, uwf_snapshot_unref)

/** A copy that may be changed. It shares the layout. */
struct uwf_snapshot *uwf_snapshot_clone(const struct uwf_snapshot *snapshot);

/** Gives such a copy a layout of its own, and returns it to be changed. */
struct uwf_layout *uwf_snapshot_detach_layout(struct uwf_snapshot *snapshot);

/** Takes what only the kernel's frame tells, for a snapshot whose `regs` are set. */
void uwf_snapshot_take_signal_frame(struct uwf_snapshot *snapshot,
				    const struct uwf_signal_frame *frame);

/** Finds the first of its `unknown_records` that has @tag. */
bool uwf_snapshot_find_record(const struct uwf_snapshot *snapshot, uint32_t tag,
			      struct uwf_reader *body_out);

/** The body of a UWF_TAG_SNAPSHOT record. It names the layout by its id. */
void uwf_snapshot_encode(const struct uwf_snapshot *snapshot, struct uwf_bytes *out);

/**
 * Finds the snapshot's layout in @layouts, and leaves its own id to the caller. With @borrow, its
 * memory points into @body, which must outlive it.
 */
UWF_CHECKED struct uwf_error *uwf_snapshot_decode(struct uwf_reader body,
						  const struct uwf_id_set *layouts, bool borrow,
						  struct uwf_snapshot **snapshot_out);
