#include "report/describe/rules.h"

#include "base/text.h"
#include "core/cause/true_caller.h"
#include "core/view.h"
#include "replay/causes/frame_model.h"
#include "report/describe/columns.h"
#include "report/describe/disassembly.h"
#include "report/describe/text.h"
#include "verdict/tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// A short function is shown whole, and a long one only around the instructions that matter.
enum { WHOLE_MAX_COUNT = 16, CONTEXT_COUNT = 2, REACH_SIZE = 16 << 10, UNCOVERED_TAIL_SIZE = 16 };

struct builder {
	struct uwf_rule_listing *listing;
	const struct uwf_snapshot *view;
	const struct uwf_cause *cause;
	const struct uwf_table_frame *frame;
	uint64_t bias;
	struct uwf_frame_model model;
	struct uwf_strings directives;
};

static void builder_deinit(struct builder *builder)
{
	uwf_frame_model_deinit(&builder->model);
	uwf_strings_deinit(&builder->directives);
}

static const char *name_reg(const struct uwf_arch *arch, unsigned reg)
{
	return reg < arch->dwarf_reg_count ? arch->reg_names[reg] : "?";
}

static void put_rule(struct uwf_bytes *text, const struct uwf_arch *arch, const char *name,
		     const struct uwf_cfi_rule *rule)
{
	if (rule->kind == UWF_RULE_UNSPECIFIED || rule->kind == UWF_RULE_SAME_VALUE)
		return;
	uwf_bytes_printf(text, "%s%s=", text->size ? " " : "", name);
	if (rule->kind == UWF_RULE_REGISTER)
		uwf_bytes_printf(text, "%s%+" PRId64, name_reg(arch, rule->reg), rule->offset);
	else if (rule->kind == UWF_RULE_AT_OFFSET || rule->kind == UWF_RULE_IS_OFFSET)
		uwf_bytes_printf(text,
				 rule->kind == UWF_RULE_AT_OFFSET ? "[cfa%+" PRId64 "]"
								  : "cfa%+" PRId64,
				 rule->offset);
	else
		uwf_bytes_printf(text, "%s",
				 rule->kind == UWF_RULE_UNDEFINED	? "undefined"
				 : rule->kind == UWF_RULE_AT_EXPRESSION ? "[expression]"
									: "expression");
}

/** Such as "cfa=rsp+16 rbx=[cfa-16]". The return address is left out where the call put it. */
static char *describe_rules(const struct uwf_unwind_rules *rules)
{
	const struct uwf_arch *arch = rules->tables->arch;
	struct uwf_bytes text = {0};
	put_rule(&text, arch, "cfa", &rules->rules.cfa);
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++) {
		const struct uwf_cfi_rule *rule = &rules->rules.regs[reg];
		bool is_return = reg == rules->return_column;
		if (!is_return || rule->kind != UWF_RULE_AT_OFFSET || !arch->call_push_size ||
		    rule->offset != -(int64_t)arch->call_push_size)
			put_rule(&text, arch, is_return ? "ra" : arch->reg_names[reg], rule);
	}
	return uwf_bytes_text(&text);
}

/** The CFA rests on the register that the tables chose, @cfa_reg, if it can. */
static char *describe_model(const struct builder *builder, uint64_t addr, unsigned cfa_reg)
{
	const struct uwf_arch *arch = builder->view->arch;
	const struct uwf_modelled_instruction *item = uwf_frame_model_find(&builder->model, addr);
	if (!builder->model.is_exact || !item || (item->cfa_above_sp < 0 && item->cfa_above_fp < 0))
		return uwf_alloc_string("");
	struct uwf_unwind_rules rules = uwf_unwind_rules_at_entry(builder->view);
	bool uses_fp =
		item->cfa_above_fp >= 0 && (cfa_reg == arch->fp_reg || item->cfa_above_sp < 0);
	rules.rules.cfa.reg = uses_fp ? arch->fp_reg : arch->sp_reg;
	rules.rules.cfa.offset = uses_fp ? item->cfa_above_fp : item->cfa_above_sp;
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		if (item->saved_below_cfa[reg])
			rules.rules.regs[reg] = (struct uwf_cfi_rule){
				UWF_RULE_AT_OFFSET, .offset = -item->saved_below_cfa[reg]};
	return describe_rules(&rules);
}

/** The directive in @line, one of the cause's, if it goes before the instruction at @addr. */
static const char *directive_at(const struct builder *builder, const char *line, uint64_t addr)
{
	char *end;
	return strtoull(line, &end, 16) == addr - builder->bias && *end == ' ' ? end + 1 : NULL;
}

static bool is_faulty(const struct builder *builder, const struct uwf_listing_line *line)
{
	const struct uwf_range range = builder->cause->range;
	uint64_t offset = line->addr - builder->bias;
	return uwf_cause_is_in_program(builder->cause) && range.size &&
	       (uwf_range_has(range, offset) || range.start - offset < line->size);
}

static bool is_current(const struct builder *builder, const struct uwf_listing_line *line)
{
	return uwf_table_frame_addr(builder->frame) - line->addr < line->size;
}

static void add_row(struct builder *builder, const struct uwf_listing_line *line, bool follows_gap)
{
	struct uwf_rule_listing *listing = builder->listing;
	struct uwf_unwind_rules rules;
	bool has_rules = uwf_unwind_rules_find(builder->view, line->addr, &rules);
	struct uwf_rule_row *row = UWF_APPEND(listing->rows, listing->row_count);
	*row = (struct uwf_rule_row){
		.offset = line->addr - builder->bias,
		.instruction = uwf_alloc_format("%s%s%s", line->mnemonic,
						*line->operands ? " " : "", line->operands),
		.said = has_rules ? describe_rules(&rules)
				  : uwf_alloc_string(rules.function.size ? "not known" : "nothing"),
		.modelled = describe_model(builder, line->addr,
					   has_rules ? rules.rules.cfa.reg : UWF_REG_MAX),
		.is_current = is_current(builder, line),
		.is_faulty = is_faulty(builder, line),
		.follows_gap = follows_gap,
	};
	listing->is_modelled |= *row->modelled != '\0';
	// One range spans all the faulty stretches of a function, and the right ones between them.
	if (builder->cause->directives && !row->is_current && strcmp(row->said, row->modelled) == 0)
		row->is_faulty = false;
	UWF_EACH(item, builder->directives.items, builder->directives.count) {
		const char *directive = directive_at(builder, *item, line->addr);
		if (directive)
			uwf_strings_add_copy(&row->directives, directive);
	}
}

static bool matters(const struct builder *builder, const struct uwf_listing_line *lines,
		    size_t index)
{
	return is_current(builder, &lines[index]) ||
	       is_faulty(builder, &lines[index]) !=
		       (index && is_faulty(builder, &lines[index - 1])) ||
	       UWF_FIND(item, builder->directives.items, builder->directives.count,
			directive_at(builder, *item, lines[index].addr));
}

static void add_rows(struct builder *builder, struct uwf_range function)
{
	uint64_t pc = builder->frame->pc;
	uint64_t start = pc - uwf_min(pc - function.start, REACH_SIZE);
	struct uwf_range range = {start,
				  pc - start + uwf_min(uwf_range_end(function) - pc, REACH_SIZE)};
	size_t count;
	UWF_AUTO(uwf_freep)
	struct uwf_listing_line *lines =
		uwf_disassemble(builder->view, range, pc, builder->bias, &count);
	UWF_AUTO(uwf_freep) bool *shown = uwf_alloc(count, sizeof(*shown));
	for (size_t i = 0; i < count; i++) {
		if (count > WHOLE_MAX_COUNT && !matters(builder, lines, i))
			continue;
		for (size_t j = i - uwf_min(i, CONTEXT_COUNT);
		     j < uwf_min(count, i + CONTEXT_COUNT); j++)
			shown[j] = true;
	}
	uint64_t next_addr = function.start;
	for (size_t i = 0; i < count; i++) {
		if (!shown[i])
			continue;
		add_row(builder, &lines[i], lines[i].addr != next_addr);
		next_addr = lines[i].addr + lines[i].size;
	}
}

static void add_value(struct uwf_rule_listing *listing, const char *name,
		      const struct uwf_caller *said, const struct uwf_regs *truth, unsigned reg)
{
	bool is_said = uwf_regs_has(&said->regs, reg);
	struct uwf_rule_value *value = UWF_APPEND(listing->values, listing->value_count);
	value->name = name;
	value->differs = is_said ? said->regs.value[reg] != truth->value[reg]
				 : said->status == UWF_CALLER_FAULTS;
	snprintf(value->truth, sizeof(value->truth), "0x%" PRIx64, truth->value[reg]);
	if (is_said)
		snprintf(value->said, sizeof(value->said), "0x%" PRIx64, said->regs.value[reg]);
	else if (value->differs)
		snprintf(value->said, sizeof(value->said), "a fault at 0x%" PRIx64,
			 said->fault_addr);
	else
		snprintf(value->said, sizeof(value->said), "nothing");
}

/** Other registers than sp and pc are known only of the innermost frame's caller. */
static void add_values(struct uwf_rule_listing *listing, const struct uwf_snapshot *view,
		       const struct uwf_table_walk *walk)
{
	const struct uwf_arch *arch = view->arch;
	size_t next = listing->frame_index + 1;
	struct uwf_true_caller truth = {0};
	struct uwf_caller said = walk->caller;
	if (next >= view->true_frame_count)
		return;
	if (listing->frame_index) {
		said = (struct uwf_caller){walk->ending == UWF_TABLES_LEAD_TO_FAULT
						   ? UWF_CALLER_FAULTS
						   : UWF_CALLER_UNKNOWN,
					   .fault_addr = walk->fault_addr};
	} else if (!uwf_true_caller_find(view, &truth)) {
		truth.regs.known = 0;
	}
	if (next < walk->count) {
		uwf_regs_set(&said.regs, arch->sp_reg, walk->frames[next].sp);
		uwf_regs_set(&said.regs, arch->pc_reg, walk->frames[next].pc);
	}
	uwf_regs_set(&truth.regs, arch->sp_reg, view->true_frames[next].sp);
	uwf_regs_set(&truth.regs, arch->pc_reg, view->true_frames[next].pc);
	add_value(listing, "cfa", &said, &truth.regs, arch->sp_reg);
	add_value(listing, "return address", &said, &truth.regs, arch->pc_reg);
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++)
		if ((arch->preserved_regs & truth.regs.known & said.regs.known) >> reg & 1 &&
		    truth.regs.value[reg] != said.regs.value[reg])
			add_value(listing, arch->reg_names[reg], &said, &truth.regs, reg);
}

static bool is_accused(const struct uwf_snapshot *view, const struct uwf_table_frame *frame,
		       const struct uwf_cause *cause)
{
	uint64_t addr = uwf_table_frame_addr(frame);
	const struct uwf_placement *placement = uwf_layout_find_placement(view->layout, addr);
	if (!placement || !cause->module)
		return !placement && !cause->module;
	return strcmp(uwf_path_name(placement->path), cause->module) == 0 &&
	       (frame->function.size
			? frame->function.start - placement->bias == cause->function_offset
			: cause->blame == UWF_BLAME_NO_TABLES);
}

/** The frame that is accused, or else the last one that the target got right. May be NULL. */
static const struct uwf_table_frame *find_frame(const struct uwf_snapshot *view,
						const struct uwf_table_walk *walk,
						const struct uwf_result *failure)
{
	if (uwf_cause_is_in_program(&failure->cause)) {
		size_t first = uwf_min(uwf_table_fault_find(walk, view).index, walk->count - 1);
		const struct uwf_table_frame *found =
			UWF_FIND(frame, walk->frames + first, walk->count - first,
				 is_accused(view, frame, &failure->cause));
		return found ? found
			     : UWF_FIND(frame, walk->frames, first,
					is_accused(view, frame, &failure->cause));
	}
	size_t index = 0;
	while (index + 1 < uwf_min(failure->frame_count, walk->count) &&
	       failure->frames[index + 1].pc == walk->frames[index + 1].pc)
		index++;
	return &walk->frames[index];
}

static bool rests_on_tables(const struct uwf_snapshot *snapshot, const struct uwf_result *failure)
{
	enum uwf_verdict verdict = failure->verdict;
	return failure->cause.id && failure->cause.blame != UWF_BLAME_EDIT && !snapshot->trace &&
	       uwf_regs_has(&snapshot->regs, snapshot->arch->pc_reg) &&
	       verdict != UWF_VERDICT_UNSAFE && verdict != UWF_VERDICT_CLOBBER &&
	       verdict != UWF_VERDICT_STACK;
}

/** Without tables: from where the cause says that the code starts, to a little past the frame. */
static struct uwf_range guess_function(const struct builder *builder)
{
	uint64_t addr = uwf_table_frame_addr(builder->frame), pc = builder->frame->pc;
	uint64_t start = builder->cause->function_offset + builder->bias;
	if (builder->cause->blame != UWF_BLAME_NO_TABLES || !builder->cause->module || start > addr)
		start = pc;
	struct uwf_range faulty = {builder->cause->range.start + builder->bias,
				   builder->cause->range.size};
	bool is_whole =
		faulty.start == start && uwf_range_is_valid(faulty) && uwf_range_has(faulty, addr);
	return is_whole ? faulty : uwf_range_between(start, pc + UNCOVERED_TAIL_SIZE);
}

void uwf_rule_listing_init(struct uwf_rule_listing *listing, const struct uwf_case *kase,
			   const struct uwf_result *failure)
{
	*listing = (struct uwf_rule_listing){0};
	if (!rests_on_tables(kase->snapshot, failure))
		return;
	// With any other blame than `edit`, the failure needs none of the case's edits.
	struct uwf_edits no_edits = {0};
	struct uwf_gap gap = {0};
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &no_edits, 0);
	view.gap = &gap;
	UWF_AUTO(uwf_table_walk_deinit) struct uwf_table_walk walk;
	uwf_table_walk_init(&walk, &view, UWF_LOOKUP_EXACT);
	const struct uwf_table_frame *frame = find_frame(&view, &walk, failure);
	if (!frame || (!frame->function.size && !uwf_cause_is_in_program(&failure->cause)))
		return;
	const struct uwf_placement *placement =
		uwf_layout_find_placement(view.layout, uwf_table_frame_addr(frame));
	UWF_AUTO(builder_deinit)
	struct builder builder = {listing, &view, &failure->cause, frame,
				  .bias = placement ? placement->bias : 0};
	uwf_frame_model_init(&builder.model, &view, frame->function);
	uwf_strings_add_lines(&builder.directives, failure->cause.directives);
	struct uwf_range function =
		frame->function.size ? frame->function : guess_function(&builder);
	if (function.size)
		add_rows(&builder, function);
	listing->frame_index = (size_t)(frame - walk.frames);
	struct uwf_frame pair[] = {{0}, {frame->pc, frame->sp}};
	listing->frame = frame->interrupted ? uwf_describe_addr(&view, frame->pc)
					    : uwf_describe_frame(&view, pair, 1);
	add_values(listing, &view, &walk);
}

void uwf_rule_listing_deinit(struct uwf_rule_listing *listing)
{
	UWF_EACH(row, listing->rows, listing->row_count) {
		free(row->instruction);
		free(row->said);
		free(row->modelled);
		uwf_strings_deinit(&row->directives);
	}
	free(listing->rows);
	free(listing->values);
	free(listing->frame);
}

static void describe_values(const struct uwf_rule_listing *listing, struct uwf_strings *lines)
{
	if (!listing->value_count)
		return;
	UWF_AUTO(uwf_columns_deinit) struct uwf_columns table = {.count = 4};
	UWF_COLUMNS_ADD(&table, "", "its caller's", "by the tables", "true");
	UWF_EACH(value, listing->values, listing->value_count)
		UWF_COLUMNS_ADD(&table, value->differs ? "!" : "", value->name, value->said,
				value->truth);
	uwf_strings_add_copy(lines, "");
	uwf_columns_align(&table, lines);
}

void uwf_rule_listing_describe(const struct uwf_rule_listing *listing, struct uwf_strings *lines)
{
	if (!listing->row_count)
		return;
	UWF_STRINGS_PRINTF(lines, "frame #%zu is at >, %s; ! marks what is wrong",
			   listing->frame_index, listing->frame);
	UWF_AUTO(uwf_columns_deinit) struct uwf_columns table = {.count = 5};
	UWF_COLUMNS_ADD(&table, "", "", "", "the tables say",
			listing->is_modelled ? "the code has made it" : "");
	UWF_EACH(row, listing->rows, listing->row_count) {
		if (row->follows_gap)
			UWF_COLUMNS_ADD(&table, "", "...", "", "", "");
		UWF_FORMAT(marks, "%c%s", row->is_faulty ? '!' : ' ', row->is_current ? ">" : "");
		UWF_FORMAT(offset, "0x%" PRIx64, row->offset);
		UWF_COLUMNS_ADD(&table, marks, offset, row->instruction, row->said, row->modelled);
	}
	uwf_columns_align(&table, lines);
	describe_values(listing, lines);
}

void uwf_rule_listing_describe_fix(const struct uwf_rule_listing *listing,
				   struct uwf_strings *lines)
{
	UWF_EACH(row, listing->rows, listing->row_count) {
		if (!row->directives.count)
			continue;
		if (row != listing->rows && !row->follows_gap)
			UWF_STRINGS_PRINTF(lines, "  0x%" PRIx64 "  %s", row[-1].offset,
					   row[-1].instruction);
		else
			UWF_STRINGS_PRINTF(lines, "  before 0x%" PRIx64, row->offset);
		for (size_t i = 0; i < row->directives.count; i++)
			UWF_STRINGS_PRINTF(lines, "+     %s", row->directives.items[i]);
	}
}
