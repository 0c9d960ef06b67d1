#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/print/result.h"
#include "cli/print/trace.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "report/describe/json.h"
#include "report/describe/places.h"
#include "report/describe/rules.h"
#include "report/describe/stacks.h"
#include "report/describe/text.h"
#include "report/describe/trace.h"
#include "report/upstream/bug_report.h"

#include <inttypes.h>

enum { ORIGINS_SHOWN_MAX = 5, REGS_PER_LINE = 3 };

struct options {
	bool bug_report;
};

static void print_edit(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit)
{
	UWF_AUTO(uwf_freep) char *place = uwf_place_name(snapshot->arch, edit);
	UWF_AUTO(uwf_freep)
	char *now = uwf_describe_addr(snapshot,
				      uwf_edit_unmapped(edit).size ? edit->where : edit->value);
	uint64_t from_sp = edit->where - uwf_snapshot_sp(snapshot), original;
	const struct uwf_mapping *stack =
		uwf_layout_find_mapping(snapshot->layout, uwf_snapshot_sp(snapshot));
	if (edit->kind == UWF_EDIT_MEM && stack && uwf_range_has(stack->range, edit->where) &&
	    (int64_t)from_sp >= 0)
		uwf_print_line("  %s, at sp+0x%" PRIx64 ": %s", place, from_sp,
			       uwf_edit_class_describe(edit->class));
	else
		uwf_print_line("  %s: %s", place, uwf_edit_class_describe(edit->class));
	if (uwf_view_original(snapshot, edit, &original)) {
		UWF_AUTO(uwf_freep) char *before = uwf_describe_addr(snapshot, original);
		uwf_print_line("    was 0x%-16" PRIx64 " %s", original, before);
	}
	if (uwf_edit_unmapped(edit).size)
		uwf_print_line("    %" PRIu64 " bytes from %s", edit->value, now);
	else if (edit->kind == UWF_EDIT_REG || edit->kind == UWF_EDIT_MEM ||
		 (edit->kind == UWF_EDIT_ARGUMENT && edit->where))
		uwf_print_line("    now 0x%-16" PRIx64 " %s", edit->value, now);
	else
		uwf_print_line(edit->kind == UWF_EDIT_VECTOR ? "    now 0x%" PRIx64
							     : "    now %" PRIu64,
			       edit->value);
}

static void print_trace_edit(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit)
{
	(void)snapshot;
	UWF_AUTO(uwf_freep) char *place = uwf_trace_edit_place(edit);
	UWF_AUTO(uwf_freep) char *change = uwf_trace_edit_change(edit);
	uwf_print_line("  %s: %s (%s)", place, change, uwf_edit_class_describe(edit->class));
}

/** Takes the lines. */
static void print_part(const char *heading, struct uwf_strings *lines)
{
	if (lines->count)
		uwf_print_heading(heading);
	uwf_print_indented(lines);
	uwf_strings_deinit(lines);
	*lines = (struct uwf_strings){0};
}

static void print_rules(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_rule_listing_deinit) struct uwf_rule_listing listing;
	uwf_rule_listing_init(&listing, kase, &kase->finding->result);
	struct uwf_strings lines = {0};
	uwf_rule_listing_describe(&listing, &lines);
	print_part("Instructions and their unwind rules", &lines);
	uwf_rule_listing_describe_fix(&listing, &lines);
	print_part("Missing directives", &lines);
}

static bool compares_stacks(const struct uwf_case *kase)
{
	return kase->finding && kase->finding->result.cause.id && kase->snapshot->true_frame_count;
}

static void print_failure(const struct uwf_case *kase)
{
	const struct uwf_result *result = &kase->finding->result;
	uwf_print_heading("Where the target failed");
	uwf_print_failure(kase->snapshot, result);
	if (kase->snapshot->trace)
		return;
	print_rules(kase);
	if (compares_stacks(kase)) {
		struct uwf_strings lines = {0};
		uwf_describe_stacks(kase->snapshot, result, &lines);
		print_part("Frames that it had reported, and the true call stack", &lines);
		return;
	}
	uwf_print_heading("Frames that it had reported");
	uwf_print_frames(kase->snapshot, result);
	if (!result->frame_count)
		uwf_print_line("  none");
}

static bool fault_addr(const struct uwf_snapshot *snapshot, int32_t *code_out, uint64_t *addr_out)
{
	uint32_t signal = snapshot->signal;
	*code_out = (int32_t)uwf_le_load(snapshot->siginfo + 8, 4);
	*addr_out = uwf_le_load(snapshot->siginfo + 16, 8);
	return *code_out > 0 &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

static void print_signal(const struct uwf_case *kase)
{
	const struct uwf_snapshot *snapshot = kase->snapshot;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes line = {0};
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, uwf_snapshot_pc(snapshot));
	int32_t code;
	uint64_t addr;
	bool has_addr = fault_addr(snapshot, &code, &addr);
	uwf_bytes_printf(&line, "%s",
			 snapshot->signal ? uwf_signal_format(snapshot->signal).text : "no signal");
	if (snapshot->has_siginfo)
		uwf_bytes_printf(&line, ", code %" PRId32, code);
	if (has_addr)
		uwf_bytes_printf(&line, ", address 0x%" PRIx64, addr);
	uwf_print_heading("What was recorded");
	uwf_print_line("  %s on %s, pc: %s", uwf_bytes_text(&line), snapshot->arch->name, where);
	UWF_EACH(origin, kase->origins.items, uwf_min(kase->origins.count, ORIGINS_SHOWN_MAX))
		uwf_print_line("  from %s (%s), event %" PRIu64 ", pid %" PRIu32 ", tid %" PRIu32,
			       origin->name, origin->source, origin->event, origin->pid,
			       origin->tid);
	if (kase->origins.count > ORIGINS_SHOWN_MAX)
		uwf_print_line("  and %zu more times", kase->origins.count - ORIGINS_SHOWN_MAX);
	if (snapshot->signal_stack.size)
		uwf_print_line("  signal stack 0x%" PRIx64 "-0x%" PRIx64,
			       snapshot->signal_stack.start, uwf_range_end(snapshot->signal_stack));
	if (snapshot->xstate.size)
		uwf_print_line("  %zu bytes of extended state", snapshot->xstate.size);
}

static void print_regs(const struct uwf_arch *arch, const struct uwf_regs *regs,
		       const char *heading)
{
	if (regs->known)
		uwf_print_heading(heading);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes line = {0};
	for (unsigned reg = 0, count = 0; reg < arch->reg_count; reg++) {
		if (!uwf_regs_has(regs, reg))
			continue;
		uwf_bytes_printf(&line, "  %-8s 0x%016" PRIx64, arch->reg_names[reg],
				 regs->value[reg]);
		if (++count % REGS_PER_LINE && regs->known >> reg > 1)
			continue;
		uwf_print_line("%s", uwf_bytes_text(&line));
		line.size = 0;
	}
}

static void print_contents(const struct uwf_snapshot *snapshot)
{
	uwf_print_heading("Captured memory");
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count) {
		struct uwf_range range = region->range;
		UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(snapshot, range.start);
		uwf_print_line("  0x%012" PRIx64 " %9" PRIu64 " bytes  %s", range.start, range.size,
			       where);
	}
	if (!snapshot->memory.count)
		uwf_print_line("  none");
	uwf_print_heading("Modules, and how much of each is kept");
	UWF_EACH(placement, snapshot->layout->placements, snapshot->layout->placement_count)
		uwf_print_line("  0x%012" PRIx64 " %9" PRIu64 " KiB    %s", placement->range.start,
			       uwf_module_kept_size(placement->module) >> 10, placement->path);
}

static void print_case(const struct uwf_case *kase)
{
	const struct uwf_finding *finding = kase->finding;
	const char *grade = uwf_grade_name(uwf_edits_grade(&kase->edits));
	if (finding) {
		uwf_print_line("Case %s: %s in %s, grade %s", uwf_case_short_id(kase).text,
			       uwf_verdict_name(finding->result.verdict), finding->target, grade);
		uwf_print_line("  signature %s", finding->result.signature);
		uwf_print_line("  build-id  %s", *finding->build_id ? finding->build_id : "none");
	} else {
		uwf_print_line("Case %s, grade %s", uwf_case_short_id(kase).text, grade);
	}
	if (kase->edits.count)
		uwf_print_heading("What was changed");
	UWF_EACH(edit, kase->edits.items, kase->edits.count)
		(kase->snapshot->trace ? print_trace_edit : print_edit)(kase->snapshot, edit);
	if (finding)
		print_failure(kase);
	if (kase->snapshot->trace) {
		uwf_trace_print(kase);
		return;
	}
	print_signal(kase);
	if (!compares_stacks(kase))
		uwf_true_stack_print(kase->snapshot);
	print_regs(kase->snapshot->arch, &kase->snapshot->regs, "Registers, as recorded");
	print_regs(kase->snapshot->arch, &kase->snapshot->delivered_regs,
		   "As the kernel changed them for the handler");
	print_contents(kase->snapshot);
}

static json_t *range_json(struct uwf_range range)
{
	return json_pack("{so sI}", "addr", uwf_json_addr(range.start), "size",
			 (json_int_t)range.size);
}

static void add_layout_json(const struct uwf_layout *layout, json_t *object)
{
	json_t *mappings = json_array(), *modules = json_array();
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		const char *access = UWF_ACCESS_TEXT(mapping->flags);
		json_t *item = range_json(mapping->range);
		json_object_update_new(item, json_pack("{ss so so}", "access", access, "offset",
						       uwf_json_addr(mapping->file_off), "name",
						       uwf_json_text(mapping->name)));
		json_array_append_new(mappings, item);
	}
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		json_t *item = range_json(placement->range);
		json_object_update_new(
			item, json_pack("{so so ss sI}", "path", uwf_json_text(placement->path),
					"build_id", uwf_json_text(placement->build_id), "id",
					uwf_id_format(&placement->module_id).text, "kept",
					(json_int_t)uwf_module_kept_size(placement->module)));
		json_array_append_new(modules, item);
	}
	json_object_set_new(object, "mappings", mappings);
	json_object_set_new(object, "modules", modules);
}

static json_t *hex_json(const uint8_t *bytes, size_t size)
{
	UWF_AUTO(uwf_freep) char *text = uwf_alloc(2 * size + 1, 1);
	uwf_hex_encode(bytes, size, text);
	return uwf_json_text(size ? text : NULL);
}

static json_t *case_json(const struct uwf_case *kase)
{
	const struct uwf_snapshot *snapshot = kase->snapshot;
	json_t *object = uwf_describe_case_json(kase), *memory = json_array();
	int32_t code;
	uint64_t addr;
	bool has_addr = fault_addr(snapshot, &code, &addr);
	json_object_set_new(object, "siginfo",
			    snapshot->has_siginfo
				    ? json_pack("{si so}", "code", code, "addr",
						has_addr ? uwf_json_addr(addr) : json_null())
				    : json_null());
	json_object_set_new(object, "signal_stack",
			    snapshot->knows_signal_stack ? range_json(snapshot->signal_stack)
							 : json_null());
	json_object_set_new(object, "xstate",
			    hex_json(snapshot->xstate.data, snapshot->xstate.size));
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count)
		json_array_append_new(memory, range_json(region->range));
	json_object_set_new(object, "memory", memory);
	json_object_set_new(object, "true_frames", uwf_true_stack_json(snapshot));
	add_layout_json(snapshot->layout, object);
	if (snapshot->trace)
		json_object_set_new(object, "first_records", uwf_trace_lines_json(kase));
	if (kase->finding) {
		json_object_set_new(object, "build_id", uwf_json_text(kase->finding->build_id));
		uwf_describe_result_json(snapshot, &kase->finding->result, object);
	}
	return object;
}

static struct uwf_error *visit(void *context, struct uwf_case *kase, const char *path)
{
	(void)path;
	const struct uwf_cli *cli = context;
	if (cli->case_count > 1 && !cli->json)
		uwf_print_heading(NULL);
	if (cli->json)
		uwf_print_json(case_json(kase));
	else
		print_case(kase);
	uwf_case_destroy(kase);
	return NULL;
}

static struct uwf_error *print_bug_report(struct uwf_cli *cli)
{
	if (cli->operands.count != 1 || cli->json)
		return uwf_usage_error(&uwf_verb_show,
				       "--bug-report takes one case, and no --json");
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	UWF_TRY(uwf_bug_report_put(&text, kase));
	fwrite(text.data, 1, text.size, stdout);
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	return options->bug_report ? print_bug_report(cli) : uwf_cases_each(cli, true, visit, cli);
}

static const struct uwf_option options[] = {
	UWF_OPTION("bug-report", 0, FLAG, bug_report, NULL,
		   "write a finding as Markdown, to send upstream"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_show = {
	.name = "show",
	.usage = "[OPTIONS] CASE...",
	.summary = "Explain a case: what was recorded, what was changed, and how the target failed",
	.example = "show small.uwf",
	.options = options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
