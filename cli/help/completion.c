#include "cli/common/args.h"
#include "cli/help/help.h"
#include "replay/targets.h"

#include <string.h>

// It needs nothing of the bash-completion package. Bash makes a word of the = in --stack=restored.
static const char completer[] =
	"_unwindfuzz() {\n"
	"	local cur=$2 prev=$3 verb='' i words\n"
	"	for ((i = 1; i < COMP_CWORD; i++)); do\n"
	"		case ${COMP_WORDS[i]} in\n"
	"		--) COMPREPLY=() && return ;;\n"
	"		-c | --corpus) [ \"${COMP_WORDS[++i]-}\" != = ] || ((++i)) ;;\n"
	"		-* | help) ;;\n"
	"		*) verb=${verb:-${COMP_WORDS[i]}} ;;\n"
	"		esac\n"
	"	done\n"
	"	[ \"$prev\" != = ] || prev=${COMP_WORDS[COMP_CWORD - 2]}\n"
	"	_unwindfuzz_values \"$verb\" \"$prev\" || _unwindfuzz_words \"$verb\" \"$cur\"\n"
	"	case $words in\n"
	"	/folder) compopt -o dirnames +o default 2>/dev/null ;;\n"
	"	/none) compopt +o default 2>/dev/null ;;\n"
	"	esac\n"
	"	mapfile -t COMPREPLY < <(compgen -W \"${words##/*}\" -- \"$cur\")\n"
	"}\n\n"
	"complete -o default -F _unwindfuzz unwindfuzz";

/** The words that its value may be. With none, bash offers files, unless a /word says otherwise. */
static void put_values(const struct uwf_option *option)
{
	const struct uwf_bundled_target *target;
	if (option->type == UWF_OPTION_CHOICE) {
		for (const char *letter = option->value_name; *letter; letter++)
			putchar(*letter == '|' ? ' ' : *letter);
	} else if (option->type == UWF_OPTION_SIGNALS) {
		fputs("$(compgen -A signal SIG)", stdout);
	} else if (option->type != UWF_OPTION_TEXT && option->type != UWF_OPTION_WORDS) {
		fputs("/none", stdout);
	} else if (strcmp(option->value_name, "DIR") == 0) {
		fputs("/folder", stdout);
	} else if (strcmp(option->value_name, "TARGET") == 0) {
		for (size_t i = 0; (target = uwf_bundled_target_at(i)); i++)
			printf("%s ", target->name);
	}
}

static void put_value_rows(const struct uwf_verb *verb)
{
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(verb, i)); i++) {
		if (option->type == UWF_OPTION_FLAG)
			continue;
		printf("\t%s:--%s", verb->name, option->name);
		if (option->letter)
			printf(" | %s:-%c", verb->name, option->letter);
		fputs(") words=\"", stdout);
		put_values(option);
		puts("\" ;;");
	}
}

static void put_option_row(const struct uwf_verb *verb, const char *more)
{
	printf("\t%s:-*) words='%s", verb->name, more);
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(verb, i)); i++)
		printf(" --%s", option->name);
	puts("' ;;");
}

void uwf_help_print_completion(struct uwf_verbs verbs)
{
	static const struct uwf_verb no_verb = {.name = ""};
	puts("# Completion for unwindfuzz " UWF_VERSION ", from 'unwindfuzz --bash-completion'.\n\n"
	     "_unwindfuzz_values() {\n\tcase $1:$2 in");
	put_value_rows(&no_verb);
	for (size_t i = 0; i < verbs.count; i++)
		put_value_rows(verbs.items[i]);
	puts("\t*) return 1 ;;\n\tesac\n}\n\n_unwindfuzz_words() {\n\tcase $1:$2 in");
	put_option_row(&no_verb, "--version");
	for (size_t i = 0; i < verbs.count; i++)
		put_option_row(verbs.items[i], "");
	fputs("\t:*) words='help", stdout);
	for (size_t i = 0; i < verbs.count; i++)
		printf(" %s", verbs.items[i]->name);
	puts("' ;;\n\t*) words= ;;\n\tesac\n}\n");
	puts(completer);
}
