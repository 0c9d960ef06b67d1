#include "cli/common/args.h"
#include "cli/common/target_options.h"
#include "cli/help/help.h"

struct entry {
	const char *term, *text;
};

static const struct entry statuses[] = {
	{"0", "Nothing was found."},
	{"1", "There are findings."},
	{"2", "The job could not be done, or nothing was really tested."},
};

static const struct entry variables[] = {
	{"UNWINDFUZZ_RR", "The rr executable, in place of the one in PATH."},
	{"UNWINDFUZZ_CLANG", "The clang whose sanitizer runtime a target needs."},
	{"DEBUGINFOD_URLS", "Servers to ask for the modules of a core or a profile."},
	{"CXX, CXXFLAGS, LIB_FUZZING_ENGINE", "How 'harness' links an executable."},
	{"PARALLEL_SSH", "The ssh command by which 'fuzz --hosts' reaches a host."},
	{"NO_COLOR", "Unless it is empty, output to a terminal has no colour."},
	{"TERM", "If it is dumb or unset, progress comes as plain lines, as it does in a log."},
	{"TMPDIR", "Where temporary files go."},
};

static const struct entry files[] = {
	{"PREFIX/lib/unwindfuzz/", "Workers and bundled targets, found from the program's own "
				   "path, and debian.known for --known."},
	{"PREFIX/include/unwindfuzz.h", "The interface of plug-ins, which pkg-config finds."},
	{"PREFIX/share/doc/unwindfuzz/", "The manual, with docs/tutorial.md, and the examples."},
};

/** As a line of text, in which roff takes no character for a request or makes it typographic. */
static void put_line(const char *text)
{
	fputs("\\&", stdout);
	for (; *text; text++) {
		const char *escape = *text == '-'    ? "\\-"
				     : *text == '\\' ? "\\e"
				     : *text == '\'' ? "\\(aq"
				     : *text == '~'  ? "\\(ti"
				     : *text == '\n' ? "\n\\&"
						     : NULL;
		if (escape)
			fputs(escape, stdout);
		else
			putchar(*text);
	}
	putchar('\n');
}

static void put_entry(const char *term, const char *text)
{
	puts(".TP\n.B");
	put_line(term);
	put_line(text);
}

static void put_section(const char *title, const struct entry *entries, size_t count)
{
	printf(".SH %s\n", title);
	UWF_EACH(entry, entries, count)
		put_entry(entry->term, entry->text);
}

static void put_option(const struct uwf_option *option)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes form = {0};
	if (option->letter)
		uwf_bytes_printf(&form, "-%c, ", option->letter);
	uwf_bytes_printf(&form, "--%s", option->name);
	if (option->value_name)
		uwf_bytes_printf(&form, " %s", option->value_name);
	put_entry(uwf_bytes_text(&form), option->help);
}

static void put_verb(const struct uwf_verb *verb)
{
	UWF_FORMAT(usage, "unwindfuzz %s %s", verb->name, verb->usage);
	UWF_FORMAT(summary, "%s.", verb->summary);
	UWF_FORMAT(example, "unwindfuzz %s", verb->example);
	printf(".SS %s\n.B\n", verb->name);
	put_line(usage);
	puts(".PP");
	put_line(summary);
	for (const struct uwf_option *option = verb->options; option && option->name; option++)
		put_option(option);
	put_entry("Example", example);
}

void uwf_help_print_man_page(struct uwf_verbs verbs)
{
	puts(".TH UNWINDFUZZ 1 \"\" \"unwindfuzz " UWF_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
	     ".SH NAME\nunwindfuzz \\- fuzz stack unwinders on real signal contexts\n"
	     ".SH SYNOPSIS\n.B unwindfuzz\n.I VERB\n.RI [ OPTIONS ]\n.RI [ ARGUMENTS ]\n"
	     ".SH DESCRIPTION");
	put_line(UWF_PURPOSE);
	puts(".PP");
	put_line(UWF_CASE_HELP
		 "\nA TARGET is " UWF_TARGET_HELP ".\n"
		 "Results go to standard output, and progress and messages to standard "
		 "error.");
	puts(".SH OPTIONS\nEvery verb takes these.\nOptions may stand before or after operands.");
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(&(struct uwf_verb){0}, i)); i++)
		put_option(option);
	puts(".PP\nThese come first, in place of a verb.");
	put_entry("--version", "print the version");
	put_entry("--man-page", "print the source of this page");
	put_entry("--bash-completion", "print a script for bash to source");
	put_entry("--check-usage VERB...", "parse a command line, and do not run it");
	puts(".SH VERBS");
	for (size_t i = 0; i < verbs.count; i++)
		put_verb(verbs.items[i]);
	puts(".SH TARGETS");
	const struct uwf_bundled_target *target;
	for (size_t i = 0; (target = uwf_bundled_target_at(i)); i++)
		put_entry(target->name, target->description);
	put_section("EXIT STATUS", statuses, UWF_COUNT(statuses));
	put_section("ENVIRONMENT", variables, UWF_COUNT(variables));
	put_section("FILES", files, UWF_COUNT(files));
	puts(".SH SEE ALSO\n.BR rr (1),\n.BR perf (1),\n.BR sigaction (2),\n.BR signal\\-safety "
	     "(7)");
}
