#include "cli/print/replayed.h"

#include "cli/common/console.h"
#include "cli/print/result.h"
#include "corpus/digest.h"
#include "report/builds.h"
#include "report/describe/json.h"
#include "verdict/confirm.h"
#include "verdict/tested.h"

#include <stdlib.h>
#include <string.h>

static void tell_of_change(const struct uwf_case *kase, const struct uwf_result *now)
{
	const struct uwf_result *saved = &kase->finding->result;
	if (uwf_result_has_signature(now, saved->signature))
		return;
	const char *how =
		now->verdict == UWF_VERDICT_OK		 ? "passes now"
		: now->verdict == UWF_VERDICT_INCOMPLETE ? "is incomplete now, which shows no fix"
		: uwf_failures_are_alike(saved, now) ? "still fails that way, at another place: "
						     : "fails in another way now: ";
	uwf_console.notice("case %s was saved as %s, and %s%s", uwf_case_short_id(kase).text,
			   saved->signature, how, now->signature ? now->signature : "");
}

void uwf_replayed_compare_with_finding(const struct uwf_replayed *replayed)
{
	const struct uwf_finding *finding = replayed->kase->finding;
	for (size_t i = 0; finding && i < replayed->count; i++) {
		const struct uwf_target_info *target = replayed->targets[i];
		if (strcmp(finding->target, target->name) != 0)
			continue;
		if (replayed->path && replayed->results[i]->verdict == UWF_VERDICT_INCOMPLETE)
			uwf_console.notice(
				"warning: %s tests nothing, since it lacks what %s reads now",
				replayed->path, target->name);
		if (*finding->build_id && strcmp(finding->build_id, target->build_id) != 0)
			uwf_console.notice("warning: case %s was found with another build of %s "
					   "(build-id %s, now %s)",
					   uwf_case_short_id(replayed->kase).text, target->name,
					   finding->build_id, target->build_id);
		tell_of_change(replayed->kase, replayed->results[i]);
	}
}

static void print_verdict(const struct uwf_replayed *replayed, const char *const *known_reasons,
			  size_t index)
{
	const struct uwf_result *result = replayed->results[index];
	const char *name = result->signature	 ? result->signature
			   : replayed->count > 1 ? replayed->targets[index]->name
						 : "";
	uwf_print_line("%s  %s%s%s", uwf_case_short_id(replayed->kase).text,
		       uwf_verdict_name(result->verdict), *name ? "  " : "", name);
	if (replayed->path && result->verdict != UWF_VERDICT_OK)
		uwf_print_line("  file: %s", replayed->path);
	if (known_reasons[index])
		uwf_print_line("  known: %s", known_reasons[index]);
	if (result->verdict != UWF_VERDICT_OK || replayed->kase->snapshot->trace)
		uwf_print_failure(replayed->kase->snapshot, result);
}

void uwf_replayed_print(const struct uwf_replayed *replayed, const char *const *known_reasons)
{
	bool disagree = replayed->has_disagreement;
	const struct uwf_result *longest = replayed->results[0];
	for (size_t i = 0; i < replayed->count; i++) {
		print_verdict(replayed, known_reasons, i);
		if (disagree)
			uwf_print_frames(replayed->kase->snapshot, replayed->results[i]);
		if (replayed->results[i]->frame_count > longest->frame_count)
			longest = replayed->results[i];
	}
	if (!disagree)
		uwf_print_frames(replayed->kase->snapshot, longest);
	for (size_t i = 0, index; i < replayed->count; i++)
		for (size_t j = i + 1; j < replayed->count; j++)
			if (uwf_results_frames_differ(replayed->results[i], replayed->results[j],
						      &index))
				uwf_print_line("  %s and %s disagree from frame #%zu on",
					       replayed->targets[i]->name,
					       replayed->targets[j]->name, index);
}

static json_t *disagreements_json(const struct uwf_replayed *replayed, size_t own)
{
	json_t *list = json_array();
	for (size_t i = 0, index; i < replayed->count; i++)
		if (uwf_results_frames_differ(replayed->results[own], replayed->results[i], &index))
			json_array_append_new(list,
					      json_pack("{so sI}", "target",
							uwf_json_text(replayed->targets[i]->name),
							"frame", (json_int_t)index));
	return list;
}

void uwf_replay_printer_deinit(struct uwf_replay_printer *printer)
{
	uwf_frames_memo_destroy(printer->frames);
	json_decref(printer->members);
	free(printer->members_text);
	uwf_bytes_deinit(&printer->line);
}

/** All but `id` and `frames`, as text. Most cases of a corpus have the same as the one before. */
static const char *other_members(const struct uwf_replayed *replayed,
				 const char *const *known_reasons, size_t index,
				 struct uwf_replay_printer *printer)
{
	json_t *object = json_pack("{so}", "target", uwf_json_text(replayed->targets[index]->name));
	const struct uwf_result *result = replayed->results[index];
	uwf_describe_verdict_json(replayed->kase->snapshot, result, object);
	if (!replayed->kase->snapshot->trace)
		json_object_update_new(object,
				       json_pack("{sb ss}", "judged",
						 result->walk_check == UWF_WALK_JUDGED, "walk",
						 uwf_walk_check_name(result->walk_check)));
	if (result->verdict == UWF_VERDICT_OK && result->subject)
		json_object_set_new(object, "unsafe_call", uwf_json_text(result->subject));
	json_object_set_new(object, "unconfirmed", json_boolean(result->is_unconfirmed));
	if (known_reasons[index])
		json_object_set_new(object, "known", uwf_json_text(known_reasons[index]));
	if (replayed->count > 1)
		json_object_set_new(object, "disagreements", disagreements_json(replayed, index));
	if (!json_equal(object, printer->members)) {
		free(printer->members_text);
		printer->members_text =
			json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
	}
	json_decref(printer->members);
	printer->members = object;
	return printer->members_text;
}

void uwf_replayed_print_json(const struct uwf_replayed *replayed, const char *const *known_reasons,
			     struct uwf_replay_printer *printer)
{
	struct uwf_bytes *line = &printer->line;
	if (!printer->frames)
		printer->frames = uwf_frames_memo_create();
	struct uwf_id id = uwf_case_id(replayed->kase);
	struct uwf_id_text hex = uwf_id_format(&id);
	for (size_t i = 0; i < replayed->count; i++) {
		const char *parts[] = {"{\"id\":\"", hex.text, "\",",
				       other_members(replayed, known_reasons, i, printer),
				       ",\"frames\":"};
		line->size = 0;
		for (size_t part = 0; part < UWF_COUNT(parts); part++)
			uwf_bytes_put(line, parts[part], strlen(parts[part]));
		uwf_frames_json_put(printer->frames, replayed->kase->snapshot, replayed->results[i],
				    line);
		uwf_bytes_put_u8(line, '}');
		uwf_print_json_text(line);
	}
}
