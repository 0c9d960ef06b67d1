#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "report/describe/compare.h"
#include "report/describe/places.h"
#include "report/describe/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_MAX = 64 };

struct options {
	bool all, exit_code;
};

struct side {
	struct uwf_case *kase;
	struct uwf_snapshot view;
	/** For each edit: its place, until a difference has been shown there. */
	char *edit_places[UWF_EDITS_MAX];
};

struct diffing {
	const struct uwf_cli *cli;
	const struct options *options;
	struct side sides[2];
	/** The latest kind, and how many differences it has had. */
	const char *kind;
	uint64_t kind_count, count;
};

static struct uwf_error *side_init(struct side *side, struct uwf_cli *cli, const char *operand)
{
	UWF_TRY(uwf_cases_load_one(cli, operand, &side->kase));
	const struct uwf_case *kase = side->kase;
	uwf_view_init(&side->view, kase->snapshot, &kase->edits, 0);
	for (size_t i = 0; i < kase->edits.count && !kase->snapshot->trace; i++)
		side->edit_places[i] = uwf_place_name(kase->snapshot->arch, &kase->edits.items[i]);
	return NULL;
}

static void diffing_deinit(struct diffing *diffing)
{
	for (struct side *side = diffing->sides; side < diffing->sides + 2; side++) {
		uwf_case_destroy(side->kase);
		for (size_t i = 0; i < UWF_EDITS_MAX; i++)
			free(side->edit_places[i]);
	}
}

static void cross_off_edits(struct diffing *diffing, const char *place)
{
	for (struct side *side = diffing->sides; side < diffing->sides + 2; side++)
		for (size_t i = 0; i < side->kase->edits.count; i++)
			if (side->edit_places[i] && strcmp(side->edit_places[i], place) == 0)
				free(UWF_TAKE(side->edit_places[i]));
}

static void end_kind(struct diffing *diffing)
{
	if (!diffing->cli->json && !diffing->options->all && diffing->kind_count > SHOWN_MAX)
		uwf_print_line("%-10s and %" PRIu64 " more, which --all lists", diffing->kind,
			       diffing->kind_count - SHOWN_MAX);
	diffing->kind_count = 0;
}

/** Names the code that a word points into. The caller frees it. */
static char *annotate(const struct side *side, const char *kind, const char *value)
{
	if (!value)
		return uwf_alloc_string(strcmp(kind, "register") == 0 ? "unknown" : "none");
	uint64_t addr;
	if (strcmp(kind, "vector") == 0 || !uwf_number_parse(value, &addr) ||
	    !uwf_layout_find_placement(side->view.layout, addr))
		return uwf_alloc_string(value);
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(&side->view, addr);
	return uwf_alloc_format("%s %s", value, where);
}

static void show(void *context, const struct uwf_difference *difference)
{
	struct diffing *diffing = context;
	if (diffing->kind && strcmp(diffing->kind, difference->kind) != 0)
		end_kind(diffing);
	diffing->kind = difference->kind;
	diffing->kind_count++;
	diffing->count++;
	if (diffing->cli->json) {
		uwf_print_json(json_pack("{ss so so so}", "kind", difference->kind, "place",
					 uwf_json_text(difference->place), "left",
					 uwf_json_text(difference->left), "right",
					 uwf_json_text(difference->right)));
	} else if (diffing->options->all || diffing->kind_count <= SHOWN_MAX) {
		UWF_AUTO(uwf_freep)
		char *left = annotate(&diffing->sides[0], difference->kind, difference->left);
		UWF_AUTO(uwf_freep)
		char *right = annotate(&diffing->sides[1], difference->kind, difference->right);
		uwf_print_line("%-10s %-18s %s -> %s", difference->kind, difference->place, left,
			       right);
	}
	cross_off_edits(diffing, difference->place);
}

/** The value of the last edit of @place that has not been crossed off, or NULL. */
static char *edit_value(const struct side *side, const char *place)
{
	for (size_t i = side->kase->edits.count; i--;)
		if (side->edit_places[i] && strcmp(side->edit_places[i], place) == 0)
			return uwf_alloc_format("0x%" PRIx64, side->kase->edits.items[i].value);
	return NULL;
}

static void show_if_different(struct diffing *diffing, struct uwf_difference difference)
{
	if (difference.left && difference.right ? strcmp(difference.left, difference.right) != 0
						: difference.left != difference.right)
		show(diffing, &difference);
}

/** The edits that no other line accounts for. */
static void compare_edits(struct diffing *diffing)
{
	for (const struct side *side = diffing->sides; side < diffing->sides + 2; side++) {
		for (size_t i = 0; i < side->kase->edits.count; i++) {
			if (!side->edit_places[i])
				continue;
			UWF_AUTO(uwf_freep) char *place = uwf_alloc_string(side->edit_places[i]);
			UWF_AUTO(uwf_freep) char *left = edit_value(&diffing->sides[0], place);
			UWF_AUTO(uwf_freep) char *right = edit_value(&diffing->sides[1], place);
			show_if_different(diffing,
					  (struct uwf_difference){"edit", place, left, right});
		}
	}
}

static const char *signature_of(const struct side *side)
{
	return side->kase->finding ? side->kase->finding->result.signature : NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	UWF_AUTO(diffing_deinit) struct diffing diffing = {.cli = cli, .options = parsed};
	struct side *left = &diffing.sides[0], *right = &diffing.sides[1];
	UWF_TRY(side_init(left, cli, cli->operands.items[0]));
	UWF_TRY(side_init(right, cli, cli->operands.items[1]));
	struct uwf_comparison comparison = {&left->view, &right->view, show, &diffing};
	show_if_different(&diffing,
			  (struct uwf_difference){"finding", "signature", signature_of(left),
						  signature_of(right)});
	if (left->view.trace || right->view.trace) {
		uwf_compare_traces(&comparison);
	} else {
		uwf_compare_state(&comparison);
		uwf_compare_memory(&comparison);
		compare_edits(&diffing);
	}
	end_kind(&diffing);
	uwf_console.notice("%" PRIu64 " difference%s between %s and %s", UWF_COUNTED(diffing.count),
			   uwf_case_short_id(left->kase).text, uwf_case_short_id(right->kase).text);
	cli->found = diffing.options->exit_code && diffing.count;
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_OPTION("all", 0, FLAG, all, NULL,
		   "list every difference, and not only the first 64 of each kind"),
	UWF_OPTION("exit-code", 0, FLAG, exit_code, NULL, "exit with 1 if there is a difference"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_diff = {
	.name = "diff",
	.usage = "[OPTIONS] CASE CASE",
	.summary =
		"Show how two cases differ, down to memory words, vector lanes and trace records",
	.example = "diff 3fa2 found/crash-5d1c0e7a92b4.uwf",
	.options = options,
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
