/** One record of a branch trace, whatever its source. */
#pragma once

#include "core/branch/names.h"

#include <stdbool.h>

enum uwf_branch_type {
	UWF_BRANCH_TYPE_BRANCH,
	/** The tracer lost track, as at an overflow packet. */
	UWF_BRANCH_TYPE_ERROR,
	/** A sampled call stack. */
	UWF_BRANCH_TYPE_SAMPLE,
	/** An event such as cbr or cache-misses, which says only that time has passed. */
	UWF_BRANCH_TYPE_EVENT,
	/** A psb packet, whose time does not count either. */
	UWF_BRANCH_TYPE_SYNC,
};

enum uwf_branch_kind {
	/** Only with UWF_BRANCH_TRACE_START or UWF_BRANCH_TRACE_END. */
	UWF_BRANCH_NONE,
	UWF_BRANCH_CALL,
	UWF_BRANCH_RETURN,
	UWF_BRANCH_JCC,
	UWF_BRANCH_JMP,
	UWF_BRANCH_SYSCALL,
	UWF_BRANCH_SYSRET,
	UWF_BRANCH_INT,
	UWF_BRANCH_HW_INT,
	UWF_BRANCH_IRET,
	UWF_BRANCH_ASYNC,
	UWF_BRANCH_TX_ABORT,
	UWF_BRANCH_VMENTRY,
	UWF_BRANCH_VMEXIT,
	UWF_BRANCH_KIND_COUNT,
};

enum uwf_branch_flag {
	UWF_BRANCH_TRACE_START = 1 << 0,
	UWF_BRANCH_TRACE_END = 1 << 1,
	UWF_BRANCH_IN_TRANSACTION = 1 << 2,
	UWF_BRANCH_INTERRUPTS_OFF = 1 << 3,
	UWF_BRANCH_INTERRUPTS_TOGGLED = 1 << 4,
	UWF_BRANCH_MISPREDICTED = 1 << 5,
	UWF_BRANCH_NOT_TAKEN = 1 << 6,
};

struct uwf_branch_location {
	uint64_t addr, symbol_off;
	/** Each is NULL where it is not known. */
	struct uwf_name *symbol, *dso;
};

/** Its names are all from one table. Members that its type does not use are zero. */
struct uwf_branch_record {
	enum uwf_branch_type type;
	/** 0 or -1 where not known. */
	int32_t pid, tid;
	/** Only an error can lack a time. */
	bool untimed;
	uint64_t ns;

	/** A branch. An error has its ip in `from.addr`. */
	enum uwf_branch_kind kind;
	uint32_t flags;
	struct uwf_branch_location from, to;

	/** An error. */
	uint32_t error_type, error_code;
	int32_t error_cpu;

	/** A sample, event or sync: perf's name for it, such as "cycles:u", and its period. */
	struct uwf_name *event;
	uint64_t period;
	/**
	 * An error's message, the rest of an event's or sync's line, or words to print in place of
	 * a branch's kind and flags. May be NULL.
	 */
	struct uwf_name *text;
	/** A sample's or event's frames, innermost first. Borrowed from the record's source. */
	const struct uwf_branch_location *stack;
	size_t stack_count;
};

/** Keeps a record's names through uwf_names_collect(), or lets them go. */
void uwf_branch_record_hold(const struct uwf_branch_record *record);
void uwf_branch_record_release(const struct uwf_branch_record *record);

/** perf's word for @kind, which is empty for UWF_BRANCH_NONE. */
const char *uwf_branch_kind_name(enum uwf_branch_kind kind);
