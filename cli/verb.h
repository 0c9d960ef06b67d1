/** A verb of the command line: its options, its help, and what it does. */
#pragma once

#include "base/file.h"
#include "corpus/corpus.h"

enum uwf_option_type {
	/** bool */
	UWF_OPTION_FLAG,
	/** const char *, which stays NULL if the option is not given */
	UWF_OPTION_TEXT,
	/** struct uwf_strings: the option may be repeated */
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

/** A row for @member of the verb's `struct options`. `.max = N` may follow @help_. */
#define UWF_OPTION(name_, letter_, type_, member, value_name_, help_, ...)                         \
	{                                                                                          \
		name_, letter_, UWF_OPTION_##type_, offsetof(struct options, member), value_name_, \
			.help = help_, __VA_ARGS__                                                 \
	}

/** The last row, which has no name and gives the struct's size. */
#define UWF_OPTIONS_END                          \
	{                                        \
		.offset = sizeof(struct options) \
	}

struct uwf_cli {
	bool json, help;
	const char *corpus_path;
	/** It was given, and is not just the default. */
	bool names_corpus;
	/** Lists of words borrow the program's arguments. */
	struct uwf_strings operands;
	/** What follows `--`, ended by NULL, for a verb that takes it. */
	struct uwf_strings rest;

	/** Opened when first needed: see cli/common/cases.h. */
	struct uwf_corpus *corpus;
	/** How many cases uwf_cases_each() has visited, with the current one. */
	size_t case_count;
	/** Set by a verb to make the exit status 1. */
	bool found;
};

struct uwf_verb {
	const char *name, *usage, *summary, *example;
	/** May be NULL. */
	const struct uwf_option *options;
	size_t min_operands, max_operands;
	bool takes_rest;
	struct uwf_error *(*run)(struct uwf_cli *cli, const void *options);
};

extern const struct uwf_verb uwf_verb_import, uwf_verb_record, uwf_verb_ls, uwf_verb_show,
	uwf_verb_edit, uwf_verb_replay, uwf_verb_fuzz, uwf_verb_minimize, uwf_verb_export,
	uwf_verb_diff, uwf_verb_prune, uwf_verb_merge, uwf_verb_verify, uwf_verb_decode,
	uwf_verb_targets, uwf_verb_init, uwf_verb_doctor, uwf_verb_promote, uwf_verb_harness,
	uwf_verb_report, uwf_verb_sweep;

/** An error about the command line, whose hint points to the verb's help. */
UWF_CHECKED struct uwf_error *uwf_usage_error(const struct uwf_verb *verb, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
