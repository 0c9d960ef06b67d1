
#include "cli/common/cases.h"
#include "cli/export/export.h"
#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "corpus/digest.h"

static struct uwf_error *check(const struct uwf_case *kase, bool needs_packets)
{
	const struct uwf_trace *trace = kase->snapshot->trace;
	struct uwf_id_text id = uwf_case_short_id(kase);
	if (!trace)
		return uwf_error_hint(
			uwf_error_create("case %s is a snapshot, not a branch trace", id.text),
			"'record --step FUNC --branches' makes a trace, and 'import' reads one.");
	if (needs_packets && !trace->packets.count)
		return uwf_error_hint(
			uwf_error_create("case %s has no Intel PT packets", id.text),
			"'record --step FUNC --branches' makes them, on x86-64 only. Imported text "
			"has none, and 'minimize' keeps only what its target reads.");
	if (!needs_packets && !trace->items.count && trace->packets.count)
		return uwf_error_hint(
			uwf_error_create("case %s has only Intel PT packets", id.text),
			"'export --format pt' writes them.");
	return NULL;
}

struct uwf_error *uwf_trace_export_text(const struct uwf_case *kase, struct uwf_bytes *out)
{
	UWF_TRY(check(kase, false));
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	uwf_edited_trace_make(&edited, kase->snapshot->trace, &kase->edits);
	uwf_edited_trace_write(&edited, out);
	return NULL;
}

static struct uwf_error *save(const struct uwf_export *export, const struct uwf_bytes *bytes,
			      const char *what)
{
	UWF_TRY(uwf_file_write(export->path, bytes->data, bytes->size));
	uwf_cases_announce(export->cli, export->kase, export->path, what);
	return NULL;
}

struct uwf_error *uwf_export_perf(const struct uwf_export *export)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_TRY(uwf_trace_export_text(export->kase, &text));
	return save(export, &text, "the 'perf script' text");
}

struct uwf_error *uwf_export_pt(const struct uwf_export *export)
{
	const struct uwf_case *kase = export->kase;
	UWF_TRY(check(kase, true));
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets edited = {0};
	uwf_edited_packets_make(&edited, &kase->snapshot->trace->packets, &kase->edits);
	return save(export, &edited.stream, "the Intel PT packets");
}

struct uwf_error *uwf_export_pt_code(const struct uwf_export *export)
{
	UWF_TRY(check(export->kase, true));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	uwf_code_write_elf(&export->kase->snapshot->memory, &file);
	return save(export, &file, "the traced code");
}
