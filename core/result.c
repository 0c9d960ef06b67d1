#include "core/result.h"

#include <stdlib.h>

void uwf_result_deinit(struct uwf_result *result)
{
	for (size_t i = 0; i < result->site_count; i++) {
		free(result->sites[i].module);
		free(result->sites[i].symbol);
		free(result->sites[i].code);
	}
	free(result->sites);
	free(result->frames);
	free(result->detail);
	free(result->subject);
	free(result->report);
	free(result->signature);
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
	for (size_t i = 0; i < results->count; i++)
		uwf_result_deinit(&results->items[i]);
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

static void encode_outcome(const struct uwf_result *result, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_OUTCOME);
	uwf_bytes_put_u8(out, (uint8_t)result->verdict);
	uwf_bytes_put_u32(out, result->fault.signal);
	uwf_bytes_put_u32(out, (uint32_t)result->fault.code);
	uwf_bytes_put_u8(out, result->fault.has_addr);
	uwf_bytes_put_u64(out, result->fault.addr);
	uwf_bytes_put_u8(out, result->gap.found);
	uwf_bytes_put_u64(out, result->gap.addr);
	uwf_bytes_put_u32(out, result->gap.placement);
	uwf_bytes_put_u64(out, result->gap.file_off);
	uwf_bytes_put_string(out, result->detail);
	uwf_bytes_put_string(out, result->signature);
	uwf_record_end(out, body_off);
}

static void read_optional_string(struct uwf_reader *body, char **text)
{
	free(*text);
	*text = uwf_reader_string(body);
	if (!**text)
		free(UWF_TAKE(*text));
}

static void decode_outcome(struct uwf_result *result, struct uwf_reader *body)
{
	uint8_t verdict = uwf_reader_u8(body);
	if (verdict < UWF_VERDICT_COUNT)
		result->verdict = verdict;
	else
		body->failed = true;
	result->fault.signal = uwf_reader_u32(body);
	result->fault.code = (int32_t)uwf_reader_u32(body);
	result->fault.has_addr = uwf_reader_u8(body);
	result->fault.addr = uwf_reader_u64(body);
	result->gap.found = uwf_reader_u8(body);
	result->gap.addr = uwf_reader_u64(body);
	result->gap.placement = uwf_reader_u32(body);
	result->gap.file_off = uwf_reader_u64(body);
	read_optional_string(body, &result->detail);
	read_optional_string(body, &result->signature);
}

void uwf_result_encode(const struct uwf_result *result, struct uwf_bytes *out)
{
	encode_outcome(result, out);
	size_t body_off = uwf_record_begin(out, UWF_TAG_EVIDENCE);
	uwf_bytes_put_u64(out, result->stack_peak_size);
	uwf_bytes_put_u32(out, result->wrong_index);
	uwf_bytes_put_string(out, result->subject);
	uwf_bytes_put_string(out, result->report);
	uwf_record_end(out, body_off);
	body_off = uwf_record_begin(out, UWF_TAG_FRAMES);
	for (size_t i = 0; i < result->frame_count; i++) {
		uwf_bytes_put_u64(out, result->frames[i].pc);
		uwf_bytes_put_u64(out, result->frames[i].sp);
	}
	uwf_record_end(out, body_off);
	for (size_t i = 0; i < result->site_count; i++) {
		body_off = uwf_record_begin(out, UWF_TAG_SITE);
		uwf_bytes_put_u64(out, result->sites[i].offset);
		uwf_bytes_put_u64(out, result->sites[i].function_offset);
		uwf_bytes_put_string(out, result->sites[i].module);
		uwf_bytes_put_string(out, result->sites[i].symbol);
		uwf_record_end(out, body_off);
		uwf_excerpt_encode(result->sites[i].code, out);
	}
}

static void decode_evidence(struct uwf_result *result, struct uwf_reader *body)
{
	result->stack_peak_size = uwf_reader_u64(body);
	result->wrong_index = uwf_reader_u32(body);
	read_optional_string(body, &result->subject);
	read_optional_string(body, &result->report);
}

static void decode_frames(struct uwf_result *result, struct uwf_reader *body)
{
	result->frame_count = body->size / (2 * UWF_WORD_SIZE);
	result->frames =
		uwf_alloc_resize(result->frames, result->frame_count, sizeof(*result->frames));
	for (size_t i = 0; i < result->frame_count; i++) {
		result->frames[i].pc = uwf_reader_u64(body);
		result->frames[i].sp = uwf_reader_u64(body);
	}
}

static void decode_site(struct uwf_result *result, struct uwf_reader *body)
{
	struct uwf_site *site = UWF_APPEND(result->sites, result->site_count);
	site->offset = uwf_reader_u64(body);
	site->function_offset = uwf_reader_u64(body);
	site->module = uwf_reader_string(body);
	site->symbol = uwf_reader_string(body);
}

static void decode_excerpt(struct uwf_result *result, struct uwf_reader *body)
{
	if (result->site_count)
		uwf_excerpt_decode(body, &result->sites[result->site_count - 1].code);
}

struct uwf_error *uwf_result_decode_record(void *result, struct uwf_record *record)
{
	if (record->tag == UWF_TAG_OUTCOME)
		decode_outcome(result, &record->body);
	else if (record->tag == UWF_TAG_EVIDENCE)
		decode_evidence(result, &record->body);
	else if (record->tag == UWF_TAG_FRAMES)
		decode_frames(result, &record->body);
	else if (record->tag == UWF_TAG_SITE)
		decode_site(result, &record->body);
	else if (record->tag == UWF_TAG_EXCERPT)
		decode_excerpt(result, &record->body);
	else
		return uwf_record_skip(record);
	return NULL;
}
