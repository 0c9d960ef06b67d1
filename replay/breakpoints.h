/** How a back end lets a campaign keep breakpoints in the target. fuzz/coverage/ has the rest. */
#pragma once

#include "core/arch/arch.h"
#include "core/layout.h"

/** A process that runs the target. Set the first three members, and leave the rest zero. */
struct uwf_covered_process {
	/** /proc/PID/mem */
	int memory_fd;
	/** Breakpoints go only in its modules. */
	const struct uwf_layout *layout;
	/** An instruction of one byte that stops the process. */
	const char *breakpoint;

	/** Clear it to have every breakpoint written again. */
	bool is_planted;
	/** How many of the campaign's changes it has had. */
	size_t change_count;
	/** The indirect jump or call that it was last told to step. */
	uint64_t stepped_addr;
};

enum uwf_hit {
	/** There is no breakpoint of the campaign's at that address. */
	UWF_HIT_NONE,
	/** The instruction is back in place. After the second, step it and call `follow`. */
	UWF_HIT_RESUME,
	UWF_HIT_STEP,
};

/** The process must not be running its target during any of these. */
struct uwf_breakpoints {
	/** Brings its breakpoints up to date. @entry_addr, unless 0, is code that it will enter. */
	void (*plant)(struct uwf_breakpoints *self, struct uwf_covered_process *process,
		      uint64_t entry_addr);
	/** Takes them all out. */
	void (*lift)(struct uwf_breakpoints *self, struct uwf_covered_process *process);
	/** For any trap, whoever set it. The pc is the trapping instruction's. */
	enum uwf_hit (*hit)(struct uwf_breakpoints *self, struct uwf_covered_process *process,
			    const struct uwf_regs *regs);
	void (*follow)(struct uwf_breakpoints *self, struct uwf_covered_process *process,
		       const struct uwf_regs *regs);
};
