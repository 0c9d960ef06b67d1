#include "corpus/case_file.h"

#include "base/file.h"
#include "corpus/container.h"
#include "corpus/stored.h"

#include <stdlib.h>

enum { MODULES_MAX = 1 << 14, ORIGINS_MAX = UWF_RECORDS_MAX / 2 };

static struct uwf_error *too_many_modules(void)
{
	return uwf_error_hint(uwf_error_create("it is over the limit of %d modules", MODULES_MAX),
			      "Keep such a case in a corpus, or capture a smaller process.");
}

static void encode_modules(const struct uwf_layout *layout, struct uwf_bytes *out)
{
	struct uwf_id_set written = {0};
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		if (!uwf_id_set_note(&written, &placement->module_id))
			continue;
		size_t body_off = uwf_record_begin(out, UWF_TAG_MODULE);
		uwf_module_encode(placement->module, out);
		uwf_record_end(out, body_off);
	}
	uwf_id_set_clear(&written, free);
}

void uwf_case_encode(const struct uwf_case *kase, struct uwf_bytes *out)
{
	encode_modules(kase->snapshot->layout, out);
	uwf_layout_put(kase->snapshot->layout, out);
	uwf_case_put_body(kase, out);
	UWF_EACH(origin, kase->origins.items, uwf_min(kase->origins.count, ORIGINS_MAX))
		uwf_origin_encode(origin, out);
	if (kase->finding) {
		size_t body_off = uwf_record_begin(out, UWF_TAG_FINDING);
		uwf_finding_encode(kase->finding, out);
		uwf_record_end(out, body_off);
	}
}

struct decoding {
	struct uwf_id_set modules, layouts;
	size_t module_count;
	struct uwf_case *kase;
};

static void decoding_deinit(struct decoding *decoding)
{
	uwf_module_set_deinit(&decoding->modules);
	uwf_layout_set_deinit(&decoding->layouts);
	uwf_case_destroy(decoding->kase);
}

static struct uwf_error *decode_before_snapshot(struct decoding *decoding,
						struct uwf_record *record)
{
	if (record->tag == UWF_TAG_LAYOUT)
		return uwf_stored_layout(record->body, &decoding->layouts);
	if (record->tag == UWF_TAG_MODULE) {
		if (++decoding->module_count > MODULES_MAX)
			return too_many_modules();
		UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
		UWF_TRY(uwf_stored_module(record->body, &module));
		if (!uwf_id_set_find(&decoding->modules, &module->id))
			uwf_id_set_add(&decoding->modules, UWF_TAKE(module));
		return NULL;
	}
	if (record->tag != UWF_TAG_SNAPSHOT)
		return uwf_record_skip(record);
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_stored_snapshot(record->body, &decoding->layouts, &snapshot));
	if (!uwf_layout_link(snapshot->layout, &decoding->modules))
		return uwf_error_create("one of its modules is missing");
	decoding->kase = uwf_case_create(snapshot);
	return NULL;
}

static struct uwf_error *decode_edits(struct uwf_case *kase, struct uwf_reader body)
{
	UWF_TRY(uwf_edits_decode(body, kase->snapshot->arch, &kase->edits));
	for (size_t i = 0; i < kase->edits.count; i++) {
		const struct uwf_edit *edit = &kase->edits.items[i];
		bool is_of_trace = uwf_edit_is_of_records(edit) || uwf_edit_is_of_packets(edit);
		if (is_of_trace != (kase->snapshot->trace != NULL))
			return uwf_error_create("edit %zu is for another kind of case", i + 1);
	}
	return NULL;
}

static struct uwf_error *decode_record(void *context, struct uwf_record *record)
{
	struct uwf_case *kase = ((struct decoding *)context)->kase;
	if (!kase)
		return decode_before_snapshot(context, record);
	if (record->tag == UWF_TAG_EDITS)
		return decode_edits(kase, record->body);
	if (record->tag == UWF_TAG_FINDING && !kase->finding)
		return uwf_finding_decode(record->body, &kase->finding);
	if (record->tag == UWF_TAG_ORIGIN)
		uwf_origins_decode_one(&kase->origins, &record->body);
	return uwf_record_skip(record);
}

struct uwf_error *uwf_case_decode(struct uwf_reader content, struct uwf_case **case_out)
{
	UWF_AUTO(decoding_deinit) struct decoding decoding = {0};
	UWF_TRY(uwf_record_each(content, decode_record, &decoding));
	if (!decoding.kase)
		return uwf_error_create("it holds no snapshot");
	*case_out = UWF_TAKE(decoding.kase);
	return NULL;
}

struct uwf_error *uwf_case_save(const struct uwf_case *kase, const char *path)
{
	if (kase->snapshot->layout->placement_count > MODULES_MAX)
		return uwf_error_wrap(too_many_modules(), "cannot write %s", path);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	uwf_case_encode(kase, &content);
	return uwf_container_write(&uwf_case_kind, path, &content);
}

struct uwf_error *uwf_case_load(const char *path, struct uwf_case **case_out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	UWF_TRY(uwf_file_read(path, UWF_FILE_MAX_SIZE, &file));
	struct uwf_error *err = uwf_container_unpack(
		&uwf_case_kind, uwf_reader_over(file.data, file.size), &content);
	if (!err)
		err = uwf_case_decode(uwf_reader_over(content.data, content.size), case_out);
	return uwf_file_kind_blame(&uwf_case_kind, path, err);
}
