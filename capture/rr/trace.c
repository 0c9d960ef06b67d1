#include "capture/rr/trace.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/rr/capnp.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

enum { TRACE_VERSION = 85, VERSION_FILE_MAX_SIZE = 1 << 20 };

static bool has_file(const char *path, const char *name)
{
	UWF_FORMAT(file, "%s/%s", path, name);
	return uwf_path_exists(file);
}

bool uwf_rr_trace_recognize(const char *path)
{
	return has_file(path, "events") + has_file(path, "mmaps") + has_file(path, "tasks") >= 2;
}

static bool is_whole_message(const void *start, const void *end)
{
	struct uwf_rr_stream stream = UWF_RR_STREAM_INIT;
	stream.rest = uwf_reader_over(start, (size_t)((const char *)end - (const char *)start));
	UWF_AUTO(uwf_capnp_message_deinit) struct uwf_capnp_message message = {0};
	struct uwf_capnp_struct root;
	return uwf_capnp_read(&stream, &message, &root);
}

static struct uwf_error *read_version(struct uwf_rr_trace *trace)
{
	if (!has_file(trace->path, "version") && has_file(trace->path, "incomplete"))
		return uwf_error_hint(
			uwf_error_create(
				"the trace is cut off: rr is still recording it, or was killed"),
			"Let rr finish, or record again and end rr with SIGTERM, not SIGKILL.");
	UWF_FORMAT(path, "%s/version", trace->path);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	struct uwf_error *err = uwf_file_read(path, VERSION_FILE_MAX_SIZE, &file);
	if (err)
		return uwf_error_hint(err,
				      "Check that the whole trace folder is there, and readable.");
	char *end;
	long version = strtol(uwf_bytes_text(&file), &end, 10);
	if (*end != '\n' ||
	    (version == TRACE_VERSION && !is_whole_message(end + 1, file.data + file.size)))
		return uwf_error_hint(uwf_error_create("the trace's 'version' file is damaged"),
				      "Copy the trace again, or record it again.");
	if (version != TRACE_VERSION)
		return uwf_error_hint(uwf_error_create("the trace has format version %ld, not %d",
						       version, TRACE_VERSION),
				      "Record it with rr 5.0 or a later 5.x release.");
	// The header that follows holds a random id.
	struct uwf_id digest = uwf_digest(file.data, file.size);
	trace->run = uwf_id_key(&digest);
	return NULL;
}

bool uwf_rr_signal_read_frame(const struct uwf_rr_signal *signal, const struct uwf_arch *arch,
			      struct uwf_rr_stream *data, struct uwf_bytes *bytes,
			      struct uwf_signal_frame *frame_out)
{
	size_t size = uwf_min(signal->frame.size, UWF_XSTATE_MAX_SIZE);
	return size && uwf_rr_stream_seek(data, signal->frame_data_off) &&
	       uwf_rr_stream_read(data, uwf_bytes_extend(bytes, size), size) &&
	       arch->parse_signal_frame(uwf_reader_over(bytes->data, size), signal->frame.start,
					frame_out);
}

struct uwf_error *uwf_rr_trace_init(struct uwf_rr_trace *trace, const char *path)
{
	// rr takes a relative path without a slash for the name of a trace in its own folder.
	*trace = (struct uwf_rr_trace){.path = realpath(path, NULL)};
	if (!trace->path)
		return uwf_error_from_errno("cannot resolve the path");
	return read_version(trace);
}

void uwf_rr_trace_deinit(struct uwf_rr_trace *trace)
{
	UWF_EACH(file, trace->files, trace->file_count)
		free(file->path);
	free(trace->path);
	free(trace->signals);
	free(trace->images);
	free(trace->files);
	free(trace->signal_stacks);
	free(trace->actions);
	free(trace->scratches);
	uwf_rr_changes_deinit(&trace->changes);
	uwf_error_destroy(trace->damage);
}

struct uwf_error *uwf_rr_trace_snapshot(const struct uwf_rr_trace *trace,
					const struct uwf_rr_signal *signal,
					struct uwf_rr_stream *data,
					struct uwf_snapshot **snapshot_out)
{
	const struct uwf_arch *arch = trace->images[signal->image].arch;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	arch->parse_user_regs(uwf_reader_over(signal->regs, signal->regs_size), &snapshot->regs);
	snapshot->signal = uwf_rr_signal_number(signal);
	snapshot->has_siginfo = true;
	memcpy(snapshot->siginfo, signal->siginfo, UWF_SIGINFO_SIZE);
	snapshot->knows_signal_stack = trace->signal_stacks[signal->signal_stack].known;
	snapshot->signal_stack = trace->signal_stacks[signal->signal_stack].range;

	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	struct uwf_signal_frame frame;
	if (uwf_rr_signal_read_frame(signal, arch, data, &bytes, &frame))
		uwf_snapshot_take_signal_frame(snapshot, &frame);
	UWF_TRY(uwf_rr_stream_error(data));
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

struct uwf_origin uwf_rr_trace_origin(const struct uwf_rr_trace *trace,
				      const struct uwf_rr_signal *signal)
{
	return (struct uwf_origin){
		.source = "rr",
		.name = (char *)uwf_path_name(trace->path),
		.run = trace->run,
		.event = signal->event,
		.pid = trace->images[signal->image].pid,
		.tid = signal->tid,
	};
}

const struct uwf_rr_file *uwf_rr_trace_find_file(const struct uwf_rr_trace *trace,
						 const struct uwf_maps_entry *entry, uint64_t event)
{
	for (size_t i = trace->file_count; i--;) {
		const struct uwf_rr_file *file = &trace->files[i];
		if (file->event <= event && file->inode == entry->inode &&
		    file->device == entry->device)
			return file;
	}
	return NULL;
}

bool uwf_rr_is_own_library(const struct uwf_mapping *mapping)
{
	const char *name = uwf_path_name(mapping->name);
	return uwf_text_starts(name, "librrp") || uwf_text_starts(name, "rr_page_");
}

static bool is_rrs_own(const struct uwf_rr_trace *trace, const struct uwf_mapping *mapping)
{
	if (uwf_rr_is_own_library(mapping) ||
	    uwf_text_starts(uwf_path_name(mapping->name), "rr-shared-"))
		return true;
	bool may_be_scratch =
		!*mapping->name && mapping->flags & UWF_MAP_EXEC && mapping->flags & UWF_MAP_WRITE;
	for (size_t i = 0; may_be_scratch && i < trace->scratch_count; i++)
		if (uwf_range_has(trace->scratches[i], mapping->range.start))
			return true;
	return false;
}

/** rr lists what the main stack has grown by as nameless mappings below it. */
static bool is_stack_growth(const struct uwf_mapping *mapping, const struct uwf_mapping *above)
{
	return strcmp(above->name, "[stack]") == 0 && mapping->flags == above->flags &&
	       uwf_range_end(mapping->range) == above->range.start &&
	       (!*mapping->name || strcmp(mapping->name, above->name) == 0);
}

/** rr calls a thread's stack "[stack]" too, and its shared memory has a new name in each replay. */
static bool is_misnamed(const struct uwf_rr_image *image, const struct uwf_mapping *mapping)
{
	if (strcmp(mapping->name, "[stack]") == 0)
		return !uwf_range_has(mapping->range, image->initial_sp);
	return uwf_text_starts(uwf_path_name(mapping->name), "rr-shared-");
}

void uwf_rr_trace_tidy_maps(const struct uwf_rr_trace *trace, const struct uwf_rr_image *image,
			    bool with_rr, struct uwf_maps *maps)
{
	for (size_t i = maps->count; i--;) {
		struct uwf_mapping *mapping = &maps->entries[i].mapping;
		if (i + 1 < maps->count &&
		    is_stack_growth(mapping, &maps->entries[i + 1].mapping)) {
			struct uwf_mapping *above = &maps->entries[i + 1].mapping;
			above->range = uwf_range_between(mapping->range.start,
							 uwf_range_end(above->range));
			uwf_maps_remove(maps, i);
		} else if (!with_rr && is_rrs_own(trace, mapping)) {
			uwf_maps_remove(maps, i);
		} else if (is_misnamed(image, mapping)) {
			mapping->name[0] = '\0';
		}
	}
}
