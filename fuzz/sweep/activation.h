/**
 * One call of a function, while a thread is stepped through it. Where its tables do not give the
 * true caller, the instruction is a suspect until the function is left. For code that changes
 * callers on purpose, as longjmp does, the old stack or the new one is right, and only a mixture is
 * not.
 */
#pragma once

#include "core/cause/true_caller.h"
#include "fuzz/sweep/truth.h"

struct uwf_suspect {
	struct uwf_code_place place;
	/** What the tables said, and the first register in which that is not the truth. */
	struct uwf_caller said;
	unsigned reg;
	/** They led to a return address, and at a later instruction they were right again. */
	bool is_plausible, was_mended;
	/** The rules that would have been right. May be NULL. */
	struct uwf_unwind_rules *derived;
	/** A reference, or NULL, and what it is told if the tables turn out to be faulty. */
	struct uwf_snapshot *snapshot;
	struct uwf_true_caller truth;
};

struct uwf_activation {
	struct uwf_truth truth;
	struct uwf_suspect *suspects;
	size_t suspect_count;
};

enum uwf_table_check {
	UWF_CHECK_RIGHT,
	/** The suspect is the activation's last. */
	UWF_CHECK_SUSPECT,
	UWF_CHECK_NO_TABLES,
	/** The true caller is not known, or the rules cannot be evaluated. */
	UWF_CHECK_IMPOSSIBLE,
};

enum uwf_table_check uwf_activation_check(struct uwf_activation *activation,
					  struct uwf_stopped_thread *thread);

/** Whether the function has been left as functions usually are, for a thread that now has @regs. */
bool uwf_activation_has_returned(const struct uwf_activation *activation,
				 const struct uwf_regs *regs);

/** How the function was left. `{0}` is that stepping ended before it was. */
struct uwf_departure {
	/** The registers with which its caller, or whatever it switched to, goes on. */
	struct uwf_regs regs;
	/** After a switch: that function's own caller, if it is known. */
	struct uwf_regs next_caller;
};

/** Whether the tables were really wrong at @suspect. */
bool uwf_suspect_is_faulty(const struct uwf_suspect *suspect,
			   const struct uwf_activation *activation,
			   const struct uwf_departure *departure);
