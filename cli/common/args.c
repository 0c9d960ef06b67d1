#include "cli/common/args.h"

#include "base/text.h"
#include "cli/help/suggest.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256, OPERAND_CODE = 1 };
#define SECONDS_MAX 1e9

static const struct uwf_option common[] = {
	{"corpus", 'c', UWF_OPTION_TEXT, offsetof(struct uwf_cli, corpus_path), "DIR",
	 "the corpus folder (default: corpus)", 0},
	{"json", 0, UWF_OPTION_FLAG, offsetof(struct uwf_cli, json), NULL, "print JSON Lines", 0},
	{"help", 'h', UWF_OPTION_FLAG, offsetof(struct uwf_cli, help), NULL, "print this text", 0},
};

static size_t own_option_count(const struct uwf_verb *verb)
{
	size_t count = 0;
	while (verb->options && verb->options[count].name)
		count++;
	return count;
}

const struct uwf_option *uwf_args_option_at(const struct uwf_verb *verb, size_t index)
{
	size_t count = own_option_count(verb);
	if (index < count)
		return &verb->options[index];
	return index - count < UWF_COUNT(common) ? &common[index - count] : NULL;
}

static bool parse_signals(const char *text, uint64_t *set)
{
	UWF_AUTO(uwf_freep) char *copy = uwf_alloc_string(text);
	for (char *rest = copy; rest;) {
		uint32_t signal;
		if (!uwf_signal_parse(strsep(&rest, ","), &signal))
			return false;
		*set |= UINT64_C(1) << (signal - 1);
	}
	return true;
}

static bool parse_seconds(const char *text, double *seconds)
{
	char *end;
	*seconds = strtod(text, &end);
	return !*end && *seconds > 0 && *seconds <= SECONDS_MAX;
}

static bool parse_size(const char *text, uint64_t max, uint64_t *size)
{
	static const char *const units[] = {"", "B", "K", "KiB", "M", "MiB"};
	char *unit;
	uint64_t number = strtoull(text, &unit, 10);
	for (size_t i = 0; i < UWF_COUNT(units) && *text != '-'; i++) {
		*size = number << 10 * (i / 2);
		if (strcasecmp(unit, units[i]) == 0)
			return number && number <= max && *size <= max;
	}
	return false;
}

/** @choices has bars between its words, which count from 1. */
static bool parse_choice(const char *text, const char *choices, uint64_t *choice)
{
	for (*choice = 1; *choices; ++*choice) {
		size_t length = strcspn(choices, "|");
		if (strlen(text) == length && strncmp(text, choices, length) == 0)
			return true;
		choices += length + (choices[length] != '\0');
	}
	return false;
}

static struct uwf_error *store(const struct uwf_verb *verb, const struct uwf_option *option,
			       char *text, void *field)
{
	struct uwf_strings *words = field;
	struct uwf_maybe_number *maybe = field;
	uint64_t *number = field;
	UWF_AUTO(uwf_freep) char *wanted = NULL;
	switch (option->type) {
	case UWF_OPTION_FLAG:
		*(bool *)field = true;
		break;
	case UWF_OPTION_TEXT:
		if (*(const char **)field && strcmp(*(const char **)field, text) != 0)
			return uwf_usage_error(verb, "--%s is given twice", option->name);
		*(const char **)field = text;
		wanted = *text ? NULL : uwf_alloc_string("a value");
		break;
	case UWF_OPTION_WORDS:
		*UWF_APPEND(words->items, words->count) = text;
		break;
	case UWF_OPTION_COUNT:
		if (!uwf_number_parse(text, number) || !*number || *number > option->max)
			wanted = uwf_alloc_format("a whole number from 1 to %" PRIu64, option->max);
		break;
	case UWF_OPTION_NUMBER:
		maybe->given = uwf_number_parse(text, &maybe->value);
		wanted = maybe->given ? NULL : uwf_alloc_string("a whole number");
		break;
	case UWF_OPTION_SECONDS:
		wanted = parse_seconds(text, field)
				 ? NULL
				 : uwf_alloc_string("a number of seconds above 0");
		break;
	case UWF_OPTION_SIZE:
		if (!parse_size(text, option->max, number))
			wanted = uwf_alloc_format("a size such as 4096 or 64K, up to %" PRIu64 "M",
						  option->max >> 20);
		break;
	case UWF_OPTION_CHOICE:
		if (!parse_choice(text, option->value_name, number))
			wanted = uwf_alloc_format("one of %s", option->value_name);
		break;
	case UWF_OPTION_SIGNALS:
		wanted = parse_signals(text, number)
				 ? NULL
				 : uwf_alloc_string("signals such as SIGPROF, usr1 or 27");
		break;
	}
	return wanted ? uwf_usage_error(verb, "--%s needs %s, not '%s'", option->name, wanted, text)
		      : NULL;
}

struct getopt_tables {
	struct option *longs;
	char *shorts;
};

static void tables_deinit(struct getopt_tables *tables)
{
	free(tables->longs);
	free(tables->shorts);
}

static void tables_init(struct getopt_tables *tables, const struct uwf_verb *verb)
{
	size_t count = own_option_count(verb) + UWF_COUNT(common);
	tables->longs = uwf_alloc(count + 1, sizeof(*tables->longs));
	tables->shorts = uwf_alloc(2 * count + sizeof("-:"), 1);
	// Operands come in order, whatever POSIXLY_CORRECT says, and the messages are ours.
	char *shorts = stpcpy(tables->shorts, "-:");
	const struct uwf_option *option;
	for (int i = 0; (option = uwf_args_option_at(verb, (size_t)i)); i++) {
		bool has_value = option->type != UWF_OPTION_FLAG;
		tables->longs[i] =
			(struct option){option->name, has_value, NULL, FIRST_LONG_CODE + i};
		if (option->letter)
			*shorts++ = option->letter;
		if (option->letter && has_value)
			*shorts++ = ':';
	}
}

/** @word is as it was typed, with its dashes and any value. */
static struct uwf_error *unknown_option(const struct uwf_verb *verb, const char *word)
{
	const char *name = word + strspn(word, "-");
	struct uwf_suggestion suggestion = {.typed = name, .length = strcspn(name, "=")};
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(verb, i)); i++)
		uwf_suggestion_offer(&suggestion, option->name);
	struct uwf_error *err = uwf_usage_error(verb, "there is no option %s", word);
	if (!suggestion.best)
		return err;
	return uwf_error_hint(err, "Did you mean --%s? 'unwindfuzz %s --help' lists them.",
			      suggestion.best, verb->name);
}

static struct uwf_error *take(const struct uwf_verb *verb, int code, const char *word,
			      struct uwf_cli *cli, void *options)
{
	const struct uwf_option *option;
	for (size_t i = 0; (option = uwf_args_option_at(verb, i)); i++)
		if (code == FIRST_LONG_CODE + (int)i || code == option->letter)
			return store(verb, option, optarg,
				     (char *)(i < own_option_count(verb) ? options : cli) +
					     option->offset);
	if (code == OPERAND_CODE) {
		*UWF_APPEND(cli->operands.items, cli->operands.count) = optarg;
		return NULL;
	}
	if (code == ':')
		return uwf_usage_error(verb, "%s needs a value", word);
	if (optopt >= FIRST_LONG_CODE)
		return uwf_usage_error(
			verb, "--%s takes no value",
			uwf_args_option_at(verb, (size_t)optopt - FIRST_LONG_CODE)->name);
	return unknown_option(verb, word);
}

struct uwf_error *uwf_args_parse(const struct uwf_verb *verb, int argc, char **argv,
				 struct uwf_cli *cli, void *options)
{
	UWF_AUTO(tables_deinit) struct getopt_tables tables;
	tables_init(&tables, verb);
	// After a letter that is not the last of its word, optind has not moved on.
	for (int code, at = optind;
	     (code = getopt_long(argc, argv, tables.shorts, tables.longs, NULL)) != -1; at = optind)
		UWF_TRY(take(verb, code, argv[at], cli, options));
	if (verb->takes_rest)
		cli->rest = (struct uwf_strings){argv + optind, (size_t)(argc - optind)};
	for (int i = optind; i < argc && !verb->takes_rest; i++)
		*UWF_APPEND(cli->operands.items, cli->operands.count) = argv[i];
	if (cli->help)
		return NULL;
	if (cli->operands.count < verb->min_operands)
		return uwf_usage_error(verb, "an argument is missing");
	if (cli->operands.count > verb->max_operands)
		return uwf_usage_error(verb, "'%s' is one argument too many",
				       cli->operands.items[verb->max_operands]);
	return NULL;
}

void uwf_args_deinit(const struct uwf_verb *verb, struct uwf_cli *cli, void *options)
{
	UWF_EACH(option, verb->options, own_option_count(verb))
		if (option->type == UWF_OPTION_WORDS)
			uwf_freep((char *)options + option->offset +
				  offsetof(struct uwf_strings, items));
	free(cli->operands.items);
}

struct uwf_error *uwf_usage_error(const struct uwf_verb *verb, const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	return uwf_error_hint(uwf_error_create("%s: %s", verb->name, uwf_bytes_text(&text)),
			      "For example: unwindfuzz %s. 'unwindfuzz %s --help' has more.",
			      verb->example, verb->name);
}
