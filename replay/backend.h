/** A way to run a target. replay/runner.c holds the table of them, and is their only caller. */
#pragma once

#include "corpus/elf/sources.h"
#include "replay/supervisor/supervisor.h"

/** The first member of a back end's own state. */
struct uwf_runner {
	const struct uwf_backend *backend;
	struct uwf_target_spec spec;
	struct uwf_target_info target;
	/** A second unwinder, for replay/runner.c. Made when needed. */
	struct uwf_runner *reference;
	struct uwf_sources sources;
	bool has_shown_before_pc;
};

/** replay/runner.h has the contracts. The members from `begin` on may be NULL. */
struct uwf_backend {
	/** Whether a target of this name is the back end's to run. */
	bool (*claims)(const char *name);
	/** Whether other processes and machines can each make their own runner of the same spec. */
	bool can_spread;
	/** Whether it runs the code that a case holds, starting at its handler entry. */
	bool runs_recorded_code;
	struct uwf_error *(*create)(const struct uwf_target_spec *spec,
				    struct uwf_runner **runner_out);
	void (*destroy)(struct uwf_runner *runner);
	/** Each of @results starts zeroed. A failure gets named sites and a signature. */
	struct uwf_error *(*judge)(struct uwf_runner *runner, struct uwf_case *const *cases,
				   enum uwf_rigor rigor, struct uwf_results *results);
	struct uwf_error *(*start_fuzzer)(struct uwf_runner *runner, struct uwf_supervisor *fuzzer,
					  const struct uwf_strings *flags);
	struct uwf_error *(*debug)(struct uwf_runner *runner, struct uwf_case *kase,
				   const struct uwf_result *result);

	struct uwf_error *(*begin)(struct uwf_runner *runner, struct uwf_case *const *cases,
				   size_t count);
	const struct uwf_target_info *(*target_for)(const struct uwf_runner *runner,
						    const struct uwf_case *kase);
	bool (*can_run)(const struct uwf_runner *runner, const struct uwf_case *kase);
	bool (*may_run)(const struct uwf_runner *runner, const struct uwf_case *kase);
	void (*serve_fuzzer)(struct uwf_runner *runner, const struct uwf_case *base,
			     struct uwf_mailbox *box);
	struct uwf_error *(*finish_fuzzing)(struct uwf_runner *runner);
};

/** The target is a plug-in or a program, and a supervised worker process runs it. */
extern const struct uwf_backend uwf_backend_worker;
/** There is no target but the program's unwind tables. */
extern const struct uwf_backend uwf_backend_tables;
/** The target is the recorded program's own handler. */
extern const struct uwf_backend uwf_backend_in_place;
/** The target is another program, which is given a core or a minidump and prints frames. */
extern const struct uwf_backend uwf_backend_external;
