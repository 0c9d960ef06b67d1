#include "core/result.h"

#include <stdlib.h>

static const struct uwf_member outcome_members[] = {UWF_MEMBER(uwf_result, fault.signal),
						    UWF_MEMBER(uwf_result, fault.code),
						    UWF_MEMBER(uwf_result, fault.has_addr),
						    UWF_MEMBER(uwf_result, fault.addr),
						    UWF_MEMBER(uwf_result, gap.found),
						    UWF_MEMBER(uwf_result, gap.addr),
						    UWF_MEMBER(uwf_result, gap.placement),
						    UWF_MEMBER(uwf_result, gap.file_off),
						    UWF_MEMBER(uwf_result, detail),
						    UWF_MEMBER(uwf_result, signature),
						    {0}};

static const struct uwf_member evidence_members[] = {UWF_MEMBER(uwf_result, stack_peak_size),
						     UWF_MEMBER(uwf_result, wrong_index),
						     UWF_MEMBER(uwf_result, subject),
						     UWF_MEMBER(uwf_result, report),
						     {0}};

static const struct uwf_member site_members[] = {UWF_MEMBER(uwf_site, offset),
						 UWF_MEMBER(uwf_site, function_offset),
						 UWF_MEMBER(uwf_site, module),
						 UWF_MEMBER(uwf_site, symbol),
						 {0}};

void uwf_result_deinit(struct uwf_result *result)
{
	UWF_EACH(site, result->sites, result->site_count) {
		free(site->module);
		free(site->symbol);
		free(site->code);
		free(site->path);
		free(site->build_id);
	}
	free(result->sites);
	free(result->frames);
	free(result->detail);
	free(result->subject);
	free(result->report);
	free(result->signature);
	uwf_cause_deinit(&result->cause);
	*result = (struct uwf_result){0};
}

struct uwf_result uwf_result_take(struct uwf_result *result)
{
	struct uwf_result taken = *result;
	*result = (struct uwf_result){0};
	return taken;
}

void uwf_results_deinit(struct uwf_results *results)
{
	UWF_EACH(result, results->items, results->count)
		uwf_result_deinit(result);
	free(results->items);
}

const char *uwf_verdict_name(enum uwf_verdict verdict)
{
	static const char *const names[UWF_VERDICT_COUNT] = {
		"ok",  "incomplete", "crash", "hang",	"loop",
		"oom", "wrong",	     "stack", "unsafe", "clobber",
	};
	return names[verdict];
}

static void drop_if_empty(char **text)
{
	if (*text && !**text)
		free(UWF_TAKE(*text));
}

static void decode_outcome(struct uwf_result *result, struct uwf_reader *body)
{
	uint8_t verdict = uwf_reader_u8(body);
	if (verdict < UWF_VERDICT_COUNT)
		result->verdict = verdict;
	else
		body->failed = true;
	uwf_members_read(body, outcome_members, result);
	drop_if_empty(&result->detail);
	drop_if_empty(&result->signature);
}

void uwf_result_encode(const struct uwf_result *result, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_OUTCOME);
	uwf_bytes_put_u8(out, (uint8_t)result->verdict);
	uwf_members_put(out, outcome_members, result);
	uwf_record_end(out, body_off);
	uwf_record_put_members(out, UWF_TAG_EVIDENCE, evidence_members, result);
	uwf_record_put(out, UWF_TAG_FRAMES, result->frames,
		       result->frame_count * sizeof(*result->frames));
	UWF_EACH(site, result->sites, result->site_count) {
		uwf_record_put_members(out, UWF_TAG_SITE, site_members, site);
		uwf_excerpt_encode(site->code, out);
	}
	uwf_cause_encode(&result->cause, out);
}

struct uwf_error *uwf_result_decode_record(void *context, struct uwf_record *record)
{
	struct uwf_result *result = context;
	struct uwf_reader *body = &record->body;
	if (record->tag == UWF_TAG_OUTCOME) {
		decode_outcome(result, body);
	} else if (record->tag == UWF_TAG_EVIDENCE) {
		uwf_members_read(body, evidence_members, result);
		drop_if_empty(&result->subject);
		drop_if_empty(&result->report);
	} else if (record->tag == UWF_TAG_FRAMES) {
		free(result->frames);
		result->frame_count = body->size / sizeof(*result->frames);
		result->frames =
			uwf_alloc_copy(body->data, result->frame_count * sizeof(*result->frames));
	} else if (record->tag == UWF_TAG_CAUSE) {
		uwf_cause_decode(body, &result->cause);
	} else if (record->tag == UWF_TAG_SITE) {
		uwf_members_read(body, site_members, UWF_APPEND(result->sites, result->site_count));
	} else if (record->tag == UWF_TAG_EXCERPT && result->site_count) {
		uwf_excerpt_decode(body, &result->sites[result->site_count - 1].code);
	} else {
		return uwf_record_skip(record);
	}
	return NULL;
}
