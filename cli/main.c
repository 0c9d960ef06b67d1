#include "cli/common/args.h"
#include "cli/common/console.h"
#include "cli/help/help.h"
#include "cli/help/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { STATUS_CLEAN, STATUS_FOUND, STATUS_FAILED };

static const struct uwf_verb *const verbs[] = {
	&uwf_verb_sweep,  &uwf_verb_import,  &uwf_verb_record,	&uwf_verb_ls,	 &uwf_verb_show,
	&uwf_verb_diff,	  &uwf_verb_edit,    &uwf_verb_replay,	&uwf_verb_fuzz,	 &uwf_verb_minimize,
	&uwf_verb_export, &uwf_verb_promote, &uwf_verb_prune,	&uwf_verb_merge, &uwf_verb_verify,
	&uwf_verb_report, &uwf_verb_decode,  &uwf_verb_targets, &uwf_verb_init,	 &uwf_verb_harness,
	&uwf_verb_doctor,
};

static const struct uwf_verbs all_verbs = {verbs, UWF_COUNT(verbs)};

/** The index of the verb, or @argc. The common options may come before it. */
static int find_verb_argument(int argc, char **argv)
{
	int index = 1;
	while (index < argc && argv[index][0] == '-')
		index += strcmp(argv[index], "-c") == 0 || strcmp(argv[index], "--corpus") == 0 ? 2
												: 1;
	return index < argc ? index : argc;
}

static const struct uwf_verb *find_verb(const char *name)
{
	struct uwf_suggestion suggestion = {.typed = name, .length = strlen(name)};
	for (size_t i = 0; i < UWF_COUNT(verbs); i++) {
		if (strcmp(verbs[i]->name, name) == 0)
			return verbs[i];
		uwf_suggestion_offer(&suggestion, verbs[i]->name);
	}
	uwf_suggestion_offer(&suggestion, "help");
	uwf_suggestion_offer(&suggestion, "--version");
	struct uwf_error *err = uwf_error_create("there is no verb '%s'", name);
	uwf_console.problem(
		suggestion.best
			? uwf_error_hint(err, "Did you mean '%s'? 'unwindfuzz --help' lists them.",
					 suggestion.best)
			: uwf_error_hint(err, "'unwindfuzz --help' lists them."));
	return NULL;
}

static bool run_verb(const struct uwf_verb *verb, int argc, char **argv, bool only_parse)
{
	struct uwf_cli cli = {0};
	const struct uwf_option *end = verb->options;
	while (end && end->name)
		end++;
	UWF_AUTO(uwf_freep) void *options = uwf_alloc(1, end ? end->offset : 0);
	struct uwf_error *err = uwf_args_parse(verb, argc, argv, &cli, options);
	cli.names_corpus = cli.corpus_path;
	if (!cli.corpus_path)
		cli.corpus_path = "corpus";
	if (!err && cli.help)
		uwf_help_print_verb(verb);
	else if (!err && !only_parse)
		err = verb->run(&cli, options);
	uwf_console.problem(err);
	uwf_corpus_close(cli.corpus);
	uwf_args_deinit(verb, &cli, options);
	return cli.found;
}

static void refuse_without_verb(const char *first)
{
	static const char *const options[] = {"--help", "--version", "--man-page",
					      "--bash-completion"};
	struct uwf_suggestion suggestion = {.typed = first, .length = strlen(first)};
	for (size_t i = 0; i < UWF_COUNT(options); i++)
		uwf_suggestion_offer(&suggestion, options[i]);
	if (suggestion.best)
		uwf_console.problem(uwf_error_hint(uwf_error_create("there is no option %s", first),
						   "Did you mean %s?", suggestion.best));
	else
		uwf_help_print_overview(all_verbs, stderr);
}

/** Returns whether @first is something to do. */
static bool run_without_verb(const char *first)
{
	if (strcmp(first, "--version") == 0)
		puts("unwindfuzz " UWF_VERSION);
	else if (strcmp(first, "--man-page") == 0)
		uwf_help_print_man_page(all_verbs);
	else if (strcmp(first, "--bash-completion") == 0)
		uwf_help_print_completion(all_verbs);
	else if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 ||
		 strcmp(first, "help") == 0)
		uwf_help_print_overview(all_verbs, stdout);
	else
		return refuse_without_verb(first), false;
	return true;
}

static int run(int argc, char **argv, bool only_parse)
{
	int index = find_verb_argument(argc, argv);
	bool asks_help = index < argc && strcmp(argv[index], "help") == 0;
	if (index + asks_help == argc)
		return run_without_verb(argc > 1 ? argv[1] : "") ? STATUS_CLEAN : STATUS_FAILED;
	const struct uwf_verb *verb = find_verb(argv[index + asks_help]);
	if (!verb)
		return STATUS_FAILED;
	if (asks_help) {
		uwf_help_print_verb(verb);
		return STATUS_CLEAN;
	}
	memmove(argv + index, argv + index + 1, (size_t)(argc - index) * sizeof(*argv));
	return run_verb(verb, argc - 1, argv, only_parse) ? STATUS_FOUND : STATUS_CLEAN;
}

int main(int argc, char **argv)
{
	uwf_console_init();
	bool only_parse = argc > 1 && strcmp(argv[1], "--check-usage") == 0;
	int status = run(argc - only_parse, argv + only_parse, only_parse);
	uwf_console_finish();
	return uwf_console_had_problem() ? STATUS_FAILED : status;
}
