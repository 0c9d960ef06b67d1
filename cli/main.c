#include "cli/args.h"
#include "cli/console.h"

#include <stdlib.h>
#include <string.h>

enum { STATUS_CLEAN, STATUS_FOUND, STATUS_FAILED };

static const struct uwf_verb *const verbs[] = {
	&uwf_verb_import, &uwf_verb_record, &uwf_verb_ls,     &uwf_verb_show,	  &uwf_verb_diff,
	&uwf_verb_edit,	  &uwf_verb_replay, &uwf_verb_fuzz,   &uwf_verb_minimize, &uwf_verb_export,
	&uwf_verb_prune,  &uwf_verb_merge,  &uwf_verb_verify, &uwf_verb_decode,	  &uwf_verb_targets,
	&uwf_verb_init,	  &uwf_verb_doctor, &uwf_verb_promote,
};

static void print_overview(FILE *stream)
{
	fputs("Usage: unwindfuzz VERB [OPTIONS] [ARGUMENTS]\n\n"
	      "Captures the contexts in which signals arrive, fuzzes real stack unwinders on "
	      "them,\n"
	      "and reduces each failure to a small file that fails the same way every time.\n\n",
	      stream);
	for (size_t i = 0; i < UWF_COUNT(verbs); i++)
		fprintf(stream, "  %-9s %s\n", verbs[i]->name, verbs[i]->summary);
	fputs("\n'unwindfuzz VERB --help' lists a verb's options. A CASE is an id, the start of "
	      "one,\n"
	      "a .uwf file or a folder of them.\n"
	      "Exit status: 0 nothing found, 1 findings, 2 the job could not be done.\n",
	      stream);
}

/** The index of the verb, which the options that all verbs share may precede. @argc if there is
 * none. */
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
	for (size_t i = 0; i < UWF_COUNT(verbs); i++)
		if (strcmp(verbs[i]->name, name) == 0)
			return verbs[i];
	uwf_console.problem(uwf_error_hint(uwf_error_create("there is no verb '%s'", name),
					   "'unwindfuzz --help' lists them."));
	return NULL;
}

static bool run_verb(const struct uwf_verb *verb, int argc, char **argv)
{
	struct uwf_cli cli = {0};
	UWF_AUTO(uwf_freep) void *options = uwf_alloc(1, verb->options_size);
	struct uwf_error *err = uwf_args_parse(verb, argc, argv, &cli, options);
	if (!cli.corpus_path)
		cli.corpus_path = "corpus";
	if (!err && cli.help)
		uwf_args_print_help(verb);
	else if (!err)
		err = verb->run(&cli, options);
	if (err)
		uwf_console.problem(err);
	uwf_corpus_close(cli.corpus);
	uwf_args_deinit(verb, &cli, options);
	return cli.found;
}

static int run_without_verb(const char *first)
{
	if (strcmp(first, "--version") == 0)
		puts("unwindfuzz " UWF_VERSION);
	else if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 ||
		 strcmp(first, "help") == 0)
		print_overview(stdout);
	else
		return print_overview(stderr), STATUS_FAILED;
	return STATUS_CLEAN;
}

int main(int argc, char **argv)
{
	uwf_console_init();
	int index = find_verb_argument(argc, argv);
	bool asks_help = index < argc && strcmp(argv[index], "help") == 0;
	if (index + asks_help == argc)
		return run_without_verb(argc > 1 ? argv[1] : "");
	const struct uwf_verb *verb = find_verb(argv[index + asks_help]);
	bool found = false;
	if (verb && asks_help) {
		uwf_args_print_help(verb);
	} else if (verb) {
		memmove(argv + index, argv + index + 1, (size_t)(argc - index) * sizeof(*argv));
		found = run_verb(verb, argc - 1, argv);
	}
	uwf_console_finish();
	return uwf_console_had_problem() ? STATUS_FAILED : found ? STATUS_FOUND : STATUS_CLEAN;
}
