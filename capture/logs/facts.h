/** What a part of a report says of a thread, while its architecture may still be open. */
#pragma once

#include "core/arch/arch.h"

enum uwf_log_fact {
	UWF_FACT_NONE,
	UWF_FACT_SIGNAL,
	UWF_FACT_CODE,
	UWF_FACT_ERRNO,
	/** siginfo's si_addr. */
	UWF_FACT_ADDR,
	UWF_FACT_PID,
	UWF_FACT_TID,
	/** The first frame's sp, which is the thread's unless the pc is bad. */
	UWF_FACT_FRAME_SP,
	/** These are registers. */
	UWF_FACT_PC,
	UWF_FACT_SP,
	UWF_FACT_FP,
};

enum uwf_log_arch { UWF_LOG_X86_64, UWF_LOG_AARCH64, UWF_LOG_ARCH_COUNT };
enum { UWF_LOG_ALL_ARCHES = (1 << UWF_LOG_ARCH_COUNT) - 1 };

extern const struct uwf_arch *const uwf_log_arches[UWF_LOG_ARCH_COUNT];

/** `{0}` says nothing. */
struct uwf_log_facts {
	/** A bit for each architecture that lacks one of the registers named. */
	unsigned ruled_out;
	struct uwf_regs regs[UWF_LOG_ARCH_COUNT];
	/** Indexed by the facts that are not registers. */
	struct uwf_regs others;
};

void uwf_log_facts_set(struct uwf_log_facts *facts, enum uwf_log_fact fact, uint64_t value);
bool uwf_log_facts_get(const struct uwf_log_facts *facts, enum uwf_log_fact fact,
		       uint64_t *value_out);
bool uwf_log_facts_has(const struct uwf_log_facts *facts, enum uwf_log_fact fact);

/**
 * Sets a register by any name that reports give it. One of an unsupported architecture rules out
 * all. Returns false for other words. With @r_is_x, r0 to r31 may be AArch64's.
 */
bool uwf_log_facts_set_reg(struct uwf_log_facts *facts, const char *name, uint64_t value,
			   bool r_is_x);

/** Whether both name one register. */
bool uwf_log_facts_overlap(const struct uwf_log_facts *left, const struct uwf_log_facts *right);

/** Whether they cannot be of one thread at one moment. */
bool uwf_log_facts_conflict(const struct uwf_log_facts *left, const struct uwf_log_facts *right);

/** Adds what @facts does not say yet. */
void uwf_log_facts_merge(struct uwf_log_facts *facts, const struct uwf_log_facts *more);

/** Whether every general register of some architecture is there. */
bool uwf_log_facts_are_whole(const struct uwf_log_facts *facts);
