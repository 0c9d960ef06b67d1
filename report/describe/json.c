#include "report/describe/json.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "report/describe/cause.h"
#include "report/describe/frames_json.h"
#include "report/describe/places.h"
#include "report/describe/text.h"
#include "report/describe/trace.h"

static json_t *regs_json(const struct uwf_arch *arch, const struct uwf_regs *regs)
{
	json_t *object = json_object();
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (!uwf_regs_has(regs, reg))
			continue;
		json_object_set_new(object, arch->reg_names[reg], uwf_json_addr(regs->value[reg]));
		json_object_set_new(object, uwf_arch_reg_label(arch, reg),
				    uwf_json_addr(regs->value[reg]));
	}
	return object;
}

static json_t *edits_json(const struct uwf_case *kase)
{
	json_t *list = json_array();
	for (size_t i = 0; i < kase->edits.count && !kase->snapshot->trace; i++) {
		const struct uwf_edit *edit = &kase->edits.items[i];
		UWF_AUTO(uwf_freep) char *place = uwf_place_name(kase->snapshot->arch, edit);
		json_t *object =
			json_pack("{ss ss}", "kind", uwf_place_kind_name(edit), "place", place);
		if (edit->kind == UWF_EDIT_REG)
			json_object_set_new(object, "register", json_string(place));
		if (edit->kind == UWF_EDIT_MEM)
			json_object_update_new(object, json_pack("{so si}", "addr",
								 uwf_json_addr(edit->where), "size",
								 edit->size));
		uint64_t original;
		bool known = uwf_view_original(kase->snapshot, edit, &original);
		json_object_set_new(object, "value", uwf_json_addr(edit->value));
		json_object_set_new(object, "original",
				    known ? uwf_json_addr(original) : json_null());
		json_object_set_new(
			object, "class",
			uwf_json_text(edit->class ? (char[]){(char)edit->class, 0} : NULL));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *id_number(uint32_t id)
{
	return id ? json_integer(id) : json_null();
}

static json_t *origins_json(const struct uwf_origins *origins)
{
	json_t *list = json_array();
	UWF_EACH(origin, origins->items, origins->count)
		json_array_append_new(
			list, json_pack("{so so sI so so}", "source", uwf_json_text(origin->source),
					"name", uwf_json_text(origin->name), "event",
					(json_int_t)origin->event, "pid", id_number(origin->pid),
					"tid", id_number(origin->tid)));
	return list;
}

json_t *uwf_describe_case_json(const struct uwf_case *kase)
{
	const struct uwf_snapshot *snapshot = kase->snapshot;
	struct uwf_origin first =
		kase->origins.count ? kase->origins.items[0] : (struct uwf_origin){0};
	struct uwf_id id = uwf_case_id(kase);
	struct uwf_regs regs = snapshot->regs;
	uwf_edits_apply_to_regs(&kase->edits, &regs);
	json_t *object = json_pack(
		"{ss ss so so so si so so sI so ss}", "id", uwf_id_format(&id).text, "arch",
		snapshot->arch->name, "source", uwf_json_text(first.source), "pid",
		id_number(first.pid), "tid", id_number(first.tid), "signal", (int)snapshot->signal,
		"regs", regs_json(snapshot->arch, &regs), "edits", edits_json(kase), "occurrences",
		(json_int_t)kase->origins.count, "origins", origins_json(&kase->origins), "grade",
		uwf_grade_name(uwf_edits_grade(&kase->edits)));
	uwf_trace_describe_json(kase, object);
	if (first.function)
		json_object_set_new(object, "logged_function", uwf_json_text(first.function));
	if (snapshot->delivered_regs.known)
		json_object_set_new(object, "delivered_regs",
				    regs_json(snapshot->arch, &snapshot->delivered_regs));
	if (kase->finding) {
		json_object_set_new(object, "target", uwf_json_text(kase->finding->target));
		json_object_set_new(object, "verdict",
				    json_string(uwf_verdict_name(kase->finding->result.verdict)));
		json_object_set_new(object, "signature",
				    uwf_json_text(kase->finding->result.signature));
	}
	return object;
}

static json_t *site_json(const struct uwf_site *site)
{
	return json_pack("{so so so}", "module", uwf_json_text(site ? site->module : NULL),
			 "offset", site ? uwf_json_addr(site->offset) : json_null(), "symbol",
			 uwf_json_text(site && *site->symbol ? site->symbol : NULL));
}

static json_t *fault_json(const struct uwf_result *result)
{
	const struct uwf_fault *fault = &result->fault;
	if (!fault->signal)
		return json_null();
	json_t *object =
		json_pack("{si si so}", "signal", (int)fault->signal, "code", (int)fault->code,
			  "addr", fault->has_addr ? uwf_json_addr(fault->addr) : json_null());
	json_object_update_new(object, site_json(result->site_count ? result->sites : NULL));
	return object;
}

void uwf_describe_verdict_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			       json_t *object)
{
	json_object_set_new(object, "verdict", json_string(uwf_verdict_name(result->verdict)));
	json_object_set_new(object, "signature", uwf_json_text(result->signature));
	json_object_set_new(object, "fault", fault_json(result));
	if (uwf_verdict_is_failure(result->verdict))
		json_object_set_new(object, "cause", uwf_describe_cause_json(&result->cause));
	if (result->stack_peak_size)
		json_object_set_new(object, "stack_peak",
				    json_integer((json_int_t)result->stack_peak_size));
	if (result->report)
		json_object_set_new(object, "report", uwf_json_text(result->report));
	if (result->verdict == UWF_VERDICT_WRONG && !snapshot->trace)
		json_object_update_new(
			object, json_pack("{sI ss}", "wrong_frame", (json_int_t)result->wrong_index,
					  "likelier_cause", result->subject ? "cfi" : "target"));
	if (result->verdict == UWF_VERDICT_OK && !snapshot->trace)
		return;
	UWF_AUTO(uwf_freep) char *detail = uwf_describe_outcome(snapshot, result);
	json_object_set_new(object, "detail", uwf_json_text(detail));
	json_t *stack = json_array();
	UWF_EACH(site, result->sites, result->site_count)
		json_array_append_new(stack, site_json(site));
	json_object_set_new(object, "target_stack", stack);
}

void uwf_describe_result_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			      json_t *object)
{
	uwf_describe_verdict_json(snapshot, result, object);
	json_object_set_new(object, "frames", uwf_frames_json(snapshot, result));
}
