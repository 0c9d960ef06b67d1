/** What came of running a target on a case. */
#pragma once

#include "core/cause/cause.h"
#include "core/excerpt.h"
#include "core/snapshot.h"

#include <signal.h>

/** Stored files fix these numbers. */
enum uwf_verdict {
	UWF_VERDICT_OK,
	UWF_VERDICT_INCOMPLETE,
	UWF_VERDICT_CRASH,
	UWF_VERDICT_HANG,
	UWF_VERDICT_LOOP,
	UWF_VERDICT_OOM,
	UWF_VERDICT_WRONG,
	UWF_VERDICT_STACK,
	UWF_VERDICT_UNSAFE,
	UWF_VERDICT_CLOBBER,
	UWF_VERDICT_COUNT,
};

/** Whether a run's frames were compared with the true stack, and if not, why. */
enum uwf_walk_check {
	/** The run did not return, is `incomplete`, or decoded a trace. */
	UWF_WALK_UNFINISHED,
	/** It is `wrong`, or at least the first caller was found to be the true one. */
	UWF_WALK_JUDGED,
	UWF_WALK_NO_FRAMES,
	UWF_WALK_NO_TRUE_STACK,
	/** The true stack does not hold after the case's edits. */
	UWF_WALK_EDITED,
	/** Before the first caller, the target gave up or lacked what it says that it needs. */
	UWF_WALK_EXCUSED,
	UWF_WALK_CHECK_COUNT,
};

/** One level of the recorded program's call stack, as the target reported it. */
struct uwf_frame {
	uint64_t pc, sp;
};

/** One level of the target's own call stack when it failed. */
struct uwf_site {
	/** The file's path in a worker's result, and only its name after symbolizing. */
	char *module;
	/** From the module's own symbol tables. Empty before symbolizing, or if stripped. */
	char *symbol;
	/** The instruction and the start of its function, in ELF addresses. */
	uint64_t offset, function_offset;
	/** Set by symbolizing, for the innermost site and the first outside libc. Else NULL. */
	struct uwf_excerpt *code;
	/** Set by symbolizing, and not stored: the file's path and build-id. */
	char *path, *build_id;
};

struct uwf_fault {
	uint32_t signal;
	int32_t code;
	/** The CPU gives none for a non-canonical address. */
	bool has_addr;
	uint64_t addr;
};

/** The fault that a signal with this @info stands for. */
static inline struct uwf_fault uwf_fault_of(const siginfo_t *info)
{
	bool has_addr = (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) &&
			info->si_code > 0 && info->si_code != SI_KERNEL;
	return (struct uwf_fault){(uint32_t)info->si_signo, info->si_code, has_addr,
				  has_addr ? (uint64_t)info->si_addr : 0};
}

struct uwf_result {
	enum uwf_verdict verdict;
	struct uwf_fault fault;
	struct uwf_gap gap;
	struct uwf_frame *frames;
	size_t frame_count;
	/** Innermost first. */
	struct uwf_site *sites;
	size_t site_count;
	/** The most stack that a native target used, or had used when it was stopped. */
	uint64_t stack_peak_size;
	/** For `wrong`: the index of the first frame that is not the true one. */
	uint32_t wrong_index;
	/** What the failure is about, for the signature: a function or a register. May be NULL. */
	char *subject;
	/** A sanitizer's report. May be NULL. */
	char *report;
	/** What happened, in words. May be NULL. */
	char *detail;
	/** Set for a failure, by verdict/signature.h. */
	char *signature;
	/** Set for a failure, by replay/causes/explain.h. */
	struct uwf_cause cause;

	// The rest is not stored.
	enum uwf_walk_check walk_check;
	/** In place: the handler's frames were read, and it did not say that it ended them early.
	 */
	bool has_whole_walk;
	/** Those are no return addresses, but such as methods. */
	bool has_ids;
	/** It was a candidate, as verdict/tested.h defines one, and fresh processes did not fail.
	 */
	bool is_unconfirmed;
	/** A cheap substitute for the signature, which is the same in every worker. */
	uint64_t site_key;
	/** The first page of a module that finding the cause needed, and the case lacks. */
	struct uwf_gap cause_gap;
	/** The target did not return. */
	bool abandoned;
	/** The worker ended during the run, which an earlier case may have caused. */
	bool ended_worker;
};

void uwf_result_deinit(struct uwf_result *result);

struct uwf_result uwf_result_take(struct uwf_result *result);

/** Grown with UWF_APPEND, or allocated at its full size. */
struct uwf_results {
	struct uwf_result *items;
	size_t count;
};

void uwf_results_deinit(struct uwf_results *results);

const char *uwf_verdict_name(enum uwf_verdict verdict);

/** Neither `ok` nor `incomplete`. */
static inline bool uwf_verdict_is_failure(enum uwf_verdict verdict)
{
	return verdict > UWF_VERDICT_INCOMPLETE;
}

static inline bool uwf_result_has_signature(const struct uwf_result *result, const char *signature)
{
	return result->signature && strcmp(result->signature, signature) == 0;
}

/** A run of records. */
void uwf_result_encode(const struct uwf_result *result, struct uwf_bytes *out);

/** Reads one of those records into @result, which starts zeroed. Fits uwf_record_each(). */
UWF_CHECKED struct uwf_error *uwf_result_decode_record(void *result, struct uwf_record *record);
