/** Runs the program's own handler at each visited instruction at which its signal could arrive. */
#pragma once

#include "fuzz/sweep/handler/groups.h"
#include "fuzz/sweep/visitor.h"
#include "replay/in_place/mirror.h"

struct uwf_generated_instruction {
	struct uwf_id key;
	/** The handler runs there again until its walk has been judged. */
	unsigned try_count;
	bool is_settled;
};

/** Set the first four members, and leave the rest zero. */
struct uwf_handler_check {
	const struct uwf_sweep_options *options;
	struct uwf_sweep_stats *stats;
	struct uwf_swept_code *code;
	struct uwf_failure_groups groups;

	/** Each struct uwf_generated_instruction that has been met. */
	struct uwf_id_set generated;
	struct uwf_mirror *mirror;
	/** The instructions that were visited while the signal was blocked or had no handler. */
	struct uwf_code_place *untried;
	size_t untried_count;
	uint64_t chance_count;
	/** Those at which it ran before it first called a walker, as while its profiler was off. */
	struct uwf_code_place *early;
	size_t early_count;
	/** How often each kind of failure has come up, and those that are yet to be judged. */
	struct uwf_id_set failures;
	const struct uwf_snapshot **candidates;
	size_t candidate_count;
	/** Of the modules that were loaded when the handler first could run. */
	struct uwf_id modules_hash;
	/** They are not those of the folder's last sweep, whose record therefore does not count. */
	bool has_started, has_changed;
	/** Some run has shown that it does more than return. */
	bool does_work;
	bool has_walker, has_read_frames;
};

void uwf_handler_check_deinit(struct uwf_handler_check *check);

/** Call it when a thread may have become able to take the signal. */
void uwf_handler_check_retry(struct uwf_handler_check *check, struct uwf_visitor *visitor);

/** Call it at each visit. Returns whether the handler can run there. */
bool uwf_handler_check_wants(struct uwf_handler_check *check, struct uwf_visitor *visitor);

/**
 * Runs it, if it can run. A snapshot on which it fails in a new way becomes a candidate, and gets
 * all the memory that it takes to repeat that.
 */
UWF_CHECKED struct uwf_error *uwf_handler_check_run(struct uwf_handler_check *check,
						    struct uwf_visitor *visitor,
						    const struct uwf_origin *origin,
						    struct uwf_snapshot *snapshot,
						    bool has_right_tables);
/**
 * The same in generated code, whose failures go into `groups`. With no @instruction, the run only
 * serves as a neighbour.
 */
UWF_CHECKED struct uwf_error *
uwf_handler_check_run_generated(struct uwf_handler_check *check, struct uwf_visitor *visitor,
				const struct uwf_origin *origin, struct uwf_snapshot *snapshot,
				struct uwf_generated_instruction *instruction);
/** For `on_settled` of a visitor's neighbours, with the check as @context. */
void uwf_handler_check_settle(void *context, void *item, const uint64_t *root);

/** Returns whether @snapshot was a candidate, which it is no longer. */
bool uwf_handler_check_take_candidate(struct uwf_handler_check *check,
				      const struct uwf_snapshot *snapshot);

/** Notes in the folder which modules the handler ran with. */
UWF_CHECKED struct uwf_error *uwf_handler_check_remember(const struct uwf_handler_check *check);
