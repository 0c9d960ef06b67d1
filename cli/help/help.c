#include "cli/help/help.h"

#include "cli/common/args.h"
#include "cli/common/console.h"

enum { FORM_WIDTH = 26 };

static void print_heading(FILE *stream, const char *heading)
{
	fprintf(stream, "%s%s:%s ", uwf_console_style(stream, UWF_STYLE_STRONG), heading,
		uwf_console_style(stream, UWF_STYLE_PLAIN));
}

void uwf_help_print_overview(struct uwf_verbs verbs, FILE *stream)
{
	print_heading(stream, "Usage");
	fputs("unwindfuzz VERB [OPTIONS] [ARGUMENTS]\n\n" UWF_PURPOSE "\n\n", stream);
	for (size_t i = 0; i < verbs.count; i++)
		fprintf(stream, "  %s%-9s%s %s\n", uwf_console_style(stream, UWF_STYLE_STRONG),
			verbs.items[i]->name, uwf_console_style(stream, UWF_STYLE_PLAIN),
			verbs.items[i]->summary);
	fputs("\n'unwindfuzz VERB --help' lists a verb's options, and 'man unwindfuzz' all of "
	      "them.\n" UWF_CASE_HELP "\n"
	      "Exit status: 0 nothing found, 1 findings, 2 the job could not be done.\n\n",
	      stream);
	print_heading(stream, "Example");
	fputs("unwindfuzz record --hz 200 -- ./server && unwindfuzz fuzz -t libgcc -o found\n",
	      stream);
}

static void print_option(const struct uwf_option *option)
{
	UWF_FORMAT(form, "--%s %s", option->name, option->value_name ? option->value_name : "");
	if (option->letter)
		printf("  -%c, %-*s %s\n", option->letter, FORM_WIDTH, form, option->help);
	else
		printf("      %-*s %s\n", FORM_WIDTH, form, option->help);
}

void uwf_help_print_verb(const struct uwf_verb *verb)
{
	print_heading(stdout, "Usage");
	printf("unwindfuzz %s %s\n\n%s.\n\n", verb->name, verb->usage, verb->summary);
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(verb, i)); i++)
		print_option(option);
	putchar('\n');
	print_heading(stdout, "Example");
	printf("unwindfuzz %s\n", verb->example);
}
