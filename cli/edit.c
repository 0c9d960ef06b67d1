#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/print/trace.h"
#include "core/runtime/plausible.h"
#include "core/view.h"
#include "report/describe/places.h"

#include <inttypes.h>
#include <string.h>

struct options {
	struct uwf_strings settings;
	const char *output;
};

#define SYNTAX_HINT "Write REGISTER=VALUE or [ADDRESS]=VALUE, such as pc=0x423 or '[sp+8]=fp-16'."

static struct uwf_error *find_reg(const struct uwf_arch *arch, const char *name, unsigned *reg_out)
{
	if (uwf_arch_find_reg(arch, name, reg_out))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("'%s' is neither a register of %s nor a 64-bit number", name,
				 arch->name),
		SYNTAX_HINT);
}

/** A sum of numbers and registers. Changes @text. */
static struct uwf_error *evaluate(const struct uwf_snapshot *view, char *text, uint64_t *value_out)
{
	uint64_t sum = 0;
	int sign = *text == '-' ? '-' : '+';
	text += sign == '-';
	for (int next; sign; sign = next) {
		char *term = text;
		text += strcspn(text, "+-");
		next = (unsigned char)*text;
		*text++ = '\0';
		uint64_t value;
		unsigned reg;
		if (!uwf_number_parse(term, &value)) {
			UWF_TRY(find_reg(view->arch, term, &reg));
			if (!uwf_regs_has(&view->regs, reg))
				return uwf_error_hint(
					uwf_error_create("the value of %s was not captured", term),
					"Give a number.");
			value = view->regs.value[reg];
		}
		sum += sign == '-' ? -value : value;
	}
	*value_out = sum;
	return NULL;
}

/** Replay makes no edit in a page that a module lacks, since it must report that page as a gap. */
static struct uwf_error *check_word(const struct uwf_snapshot *view, uint64_t addr)
{
	const uint64_t ends[] = {addr, addr + UWF_WORD_SIZE - 1};
	UWF_EACH(end, ends, UWF_COUNT(ends)) {
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, *end);
		if (!uwf_view_is_mapped(view, *end) || *end < addr)
			return uwf_error_hint(
				uwf_error_create("the process had no memory at 0x%" PRIx64, addr),
				"'unwindfuzz show' lists what the case holds.");
		if (uwf_layout_backing(view->layout, mapping) &&
		    !uwf_view_unedited_bytes(view, *end).size)
			return uwf_error_hint(
				uwf_error_create("the case lacks the page of %s at 0x%" PRIx64,
						 mapping->name, *end),
				"Edit the case that this one was minimized or scrubbed from.");
	}
	if (!uwf_view_peek_word(view, addr, &(uint64_t){0}))
		uwf_console.notice(
			"warning: the word at 0x%" PRIx64
			" was not captured, so a run that reads on from it is incomplete",
			addr);
	return NULL;
}

static struct uwf_error *parse_place(const struct uwf_snapshot *view, char *text,
				     struct uwf_edit *edit_out)
{
	unsigned reg;
	if (text[0] != '[' || !uwf_text_ends(text, "]"))
		return uwf_place_find(view->arch, text, edit_out)
			       ? NULL
			       : find_reg(view->arch, text, &reg);
	text[strlen(text) - 1] = '\0';
	uint64_t addr = 0;
	UWF_TRY(evaluate(view, text + 1, &addr));
	UWF_TRY(check_word(view, addr));
	bool in_module =
		uwf_layout_backing(view->layout, uwf_layout_find_mapping(view->layout, addr));
	*edit_out = uwf_edit_word(addr, 0, in_module ? UWF_CLASS_CORRUPT : UWF_CLASS_MANUAL);
	return NULL;
}

static struct uwf_error *apply(struct uwf_case *kase, const char *setting)
{
	UWF_AUTO(uwf_freep) char *text = uwf_alloc(strlen(setting) + 1, 1);
	for (char *end = text; *setting; setting++)
		if (*setting != ' ')
			*end++ = *setting;
	char *value = strchr(text, '=');
	if (!value)
		return uwf_error_hint(uwf_error_create("it has no '='"), SYNTAX_HINT);
	*value++ = '\0';
	struct uwf_snapshot view;
	struct uwf_edit edit = {0};
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_TRY(parse_place(&view, text, &edit));
	UWF_TRY(evaluate(&view, value, &edit.value));
	if (!uwf_edit_is_valid(&edit, view.arch))
		return uwf_error_hint(uwf_error_create("the value is too large"),
				      "Give a smaller one.");
	struct uwf_runtime_facts facts = uwf_runtime_facts_of(kase->snapshot);
	if (!uwf_edit_can_happen(kase->snapshot, &facts, &edit))
		edit.class = UWF_CLASS_CORRUPT;
	if (uwf_edits_put(&kase->edits, edit))
		return NULL;
	return uwf_error_hint(uwf_error_create("a case can have at most %d edits", UWF_EDITS_MAX),
			      "Minimize it first.");
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (!options->settings.count)
		return uwf_usage_error(&uwf_verb_edit, "--set is missing");
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_edit, options->output));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *original = NULL;
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &original));
	UWF_TRY(uwf_trace_refuse(original, "edit"));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_derive(original);
	for (size_t i = 0; i < options->settings.count; i++) {
		struct uwf_error *err = apply(kase, options->settings.items[i]);
		if (err)
			return uwf_error_wrap(err, "--set %s", options->settings.items[i]);
	}
	return uwf_cases_write(cli, kase, options->output);
}

static const struct uwf_option options[] = {
	UWF_OPTION("set", 0, WORDS, settings, "PLACE=VALUE",
		   "set a register, or the word at [ADDRESS]; may be repeated"),
	UWF_OPTION("output", 'o', TEXT, output, "FILE", "where to write the new case"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_edit = {
	.name = "edit",
	.usage = "CASE --set PLACE=VALUE... -o FILE",
	.summary = "Write a copy of a case with registers or memory changed",
	.example = "edit 3fa2 --set pc=0x423 --set '[sp+8]=0' -o bad-pc.uwf",
	.options = options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
