/** A verb of the command line: its options, its help, and what it does. */
#pragma once

#include "corpus/corpus.h"
#include "replay/targets.h"

#include <stddef.h>

enum uwf_option_type {
	/** bool */
	UWF_OPTION_FLAG,
	/** const char *, which stays NULL if the option is not given */
	UWF_OPTION_TEXT,
	/** struct uwf_words: the option may be repeated */
	UWF_OPTION_WORDS,
	/** uint64_t, from 1 to the option's `max` */
	UWF_OPTION_COUNT,
	/** struct uwf_maybe_number */
	UWF_OPTION_NUMBER,
	/** double, above 0 */
	UWF_OPTION_SECONDS,
	/** uint64_t with bit N - 1 for signal N: a list with commas, which may be repeated */
	UWF_OPTION_SIGNALS,
	/** uint64_t: bytes, or with a unit such as K, from 1 to the option's `max` */
	UWF_OPTION_SIZE,
	/** uint64_t: which of the words in `value_name`, as in "one|other", counting from 1 */
	UWF_OPTION_CHOICE,
};

/** The strings are the program's arguments. */
struct uwf_words {
	char **items;
	size_t count;
};

struct uwf_maybe_number {
	bool given;
	uint64_t value;
};

struct uwf_option {
	const char *name;
	/** 0 if there is no short form. */
	char letter;
	enum uwf_option_type type;
	/** Of its field in the verb's struct of options, which starts zeroed. */
	size_t offset;
	const char *value_name, *help;
	uint64_t max;
};

/** What every verb is given. */
struct uwf_cli {
	bool json, help;
	const char *corpus_path;
	struct uwf_words operands;
	/** What follows `--`, ended by NULL, for a verb that takes it. */
	struct uwf_words rest;

	/** Opened when first needed: see cli/cases.h. */
	struct uwf_corpus *corpus;
	/** Set by a verb to make the exit status 1. */
	bool found;
};

struct uwf_verb {
	const char *name, *usage, *summary, *example;
	/** Ended by one with no name. May be NULL. */
	const struct uwf_option *options;
	size_t options_size;
	size_t min_operands, max_operands;
	bool takes_rest;
	struct uwf_error *(*run)(struct uwf_cli *cli, const void *options);
};

extern const struct uwf_verb uwf_verb_import, uwf_verb_record, uwf_verb_ls, uwf_verb_show,
	uwf_verb_edit, uwf_verb_replay, uwf_verb_fuzz, uwf_verb_minimize, uwf_verb_export,
	uwf_verb_diff, uwf_verb_prune, uwf_verb_merge, uwf_verb_verify, uwf_verb_decode,
	uwf_verb_targets, uwf_verb_init, uwf_verb_doctor, uwf_verb_promote, uwf_verb_harness,
	uwf_verb_report;

/** The options of every verb that runs a target. */
struct uwf_target_options {
	const char *name, *library, *allowed;
	double timeout;
	uint64_t memory_limit, stack_budget, stack;
	const char *trace_path;
	bool runs_recorded_code;
};

/** Rows for a struct of options that has those as its member `target`, without and with -t. */
// clang-format off
#define UWF_RUN_OPTIONS(type) \
	{"library", 0, UWF_OPTION_TEXT, offsetof(type, target.library), "FILE", \
	 "test this build of the target's library", 0}, \
	{"timeout", 0, UWF_OPTION_SECONDS, offsetof(type, target.timeout), "SECONDS", \
	 "call a run that takes longer a hang (default 1)", 0}, \
	{"memory-limit", 0, UWF_OPTION_COUNT, offsetof(type, target.memory_limit), "MIB", \
	 "call a run that allocates more an oom (default 512)", 1 << 24}, \
	{"stack-budget", 0, UWF_OPTION_SIZE, offsetof(type, target.stack_budget), "SIZE", \
	 "the most stack that a handler may use (default 64K)", 8 << 20}, \
	{"stack", 0, UWF_OPTION_CHOICE, offsetof(type, target.stack), "restored|alternate", \
	 "where a handler runs (default: as it declares)", 0}, \
	{"allow", 0, UWF_OPTION_TEXT, offsetof(type, target.allowed), "FUNCTION,...", \
	 "calls that are not unsafe; also errno, or all", 0}, \
	{"rr", 0, UWF_OPTION_TEXT, offsetof(type, target.trace_path), "TRACE", \
	 "run the program's own handlers, in this rr trace", 0}, \
	{"run-recorded-code", 0, UWF_OPTION_FLAG, offsetof(type, target.runs_recorded_code), NULL, \
	 "let a finding from --live or --rr run its program's code", 0}
#define UWF_TARGET_HELP "a bundled target, a plug-in's path, or LIBRARY:HANDLER"
#define UWF_TARGET_OPTIONS(type) \
	{"target", 't', UWF_OPTION_TEXT, offsetof(type, target.name), "TARGET", UWF_TARGET_HELP, 0}, \
	UWF_RUN_OPTIONS(type)
// clang-format on

/** @name is the target to run if the user named none. */
struct uwf_target_spec uwf_target_options_spec(const struct uwf_target_options *options,
					       const char *name);

/** The same, and under the conditions of @finding, which may be NULL, where the user set none. */
struct uwf_target_spec uwf_target_options_spec_for(const struct uwf_target_options *options,
						   const char *name,
						   const struct uwf_finding *finding);

/** An error about the command line, whose hint points to the verb's help. */
UWF_CHECKED struct uwf_error *uwf_usage_error(const struct uwf_verb *verb, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
