#include "capture/rr/unreplayed.h"

#include "base/text.h"
#include "capture/maps_edit.h"
#include "capture/placer.h"
#include "corpus/digest.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/** An address space's layouts without and with rr's own mappings, each built when first needed. */
struct layouts {
	struct uwf_layout *by_rr[2];
};

struct import {
	const struct uwf_rr_trace *trace;
	struct uwf_placer placer;
	struct uwf_rr_stream data;
	/** Both have an item for each image. */
	struct uwf_maps *spaces;
	struct layouts *layouts;
	size_t applied_count;
	const struct uwf_rr_signal *signal;
	/** Hashes of the names of the files that the user has been told about. */
	struct uwf_id_set named;
};

static void forget_layouts(struct layouts *layouts)
{
	uwf_layout_unref(UWF_TAKE(layouts->by_rr[false]));
	uwf_layout_unref(UWF_TAKE(layouts->by_rr[true]));
}

static void import_deinit(struct import *import)
{
	for (size_t i = 0; i < import->trace->image_count; i++) {
		uwf_maps_deinit(&import->spaces[i]);
		forget_layouts(&import->layouts[i]);
	}
	free(import->spaces);
	free(import->layouts);
	uwf_id_set_clear(&import->named, free);
	uwf_rr_stream_close(&import->data);
	uwf_placer_deinit(&import->placer);
}

/** rr does not copy every file: it links to some, or only names them, and a replay checks those. */
static bool is_unchanged(const struct uwf_rr_trace *trace, const struct uwf_rr_file *file)
{
	struct stat status;
	if (stat(file->path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	// Copying a trace gives its files new dates.
	bool is_copy = uwf_text_starts(file->path, trace->path) && status.st_ino != file->inode;
	return !file->size || ((uint64_t)status.st_size == file->size &&
			       (is_copy || (uint64_t)status.st_mtime == file->modified));
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	struct import *import = context;
	const struct uwf_rr_file *file =
		uwf_rr_trace_find_file(import->trace, entry, import->signal->event);
	if (file && is_unchanged(import->trace, file))
		return open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct uwf_id key = uwf_digest(entry->mapping.name, strlen(entry->mapping.name));
	if (uwf_id_set_note(&import->named, &key))
		import->placer.capture->observer->notice(
			"%s %s, so its code is uncaptured", entry->mapping.name,
			file ? "is gone or has changed since the recording"
			     : "has no copy in the trace");
	return -1;
}

static void catch_up(struct import *import, uint64_t event)
{
	const struct uwf_rr_changes *changes = &import->trace->changes;
	for (; import->applied_count < changes->count; import->applied_count++) {
		const struct uwf_rr_change *change = &changes->items[import->applied_count];
		if (change->moment.event > event)
			return;
		uwf_rr_change_apply(change, import->spaces);
		forget_layouts(&import->layouts[change->moment.space]);
	}
}

static struct uwf_error *set_layout(struct import *import, bool with_rr,
				    struct uwf_snapshot *snapshot)
{
	const struct uwf_rr_image *image = &import->trace->images[import->signal->image];
	struct uwf_layout **layout = &import->layouts[image->space].by_rr[with_rr];
	if (!*layout) {
		struct uwf_process process = {.context = import,
					      .read = uwf_process_read_nothing,
					      .open_file = open_file,
					      .stack_limit = UWF_DEFAULT_STACK_LIMIT,
					      .initial_sp = image->initial_sp};
		UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
		uwf_maps_copy(&maps, &import->spaces[image->space]);
		uwf_rr_trace_tidy_maps(import->trace, image, with_rr, &maps);
		UWF_TRY(uwf_placer_build(&import->placer, &process, &maps, layout));
	}
	uwf_layout_unref(snapshot->layout);
	snapshot->layout = uwf_layout_ref(*layout);
	return NULL;
}

static struct uwf_error *take_snapshot(struct import *import, const struct uwf_rr_signal *signal)
{
	import->signal = signal;
	catch_up(import, signal->event);
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_rr_trace_snapshot(import->trace, signal, &import->data, &snapshot));
	UWF_TRY(set_layout(import, false, snapshot));
	// With its syscall buffer, rr runs its own code in the program, on its own stack.
	if (!uwf_layout_find_mapping(snapshot->layout, uwf_snapshot_pc(snapshot)) ||
	    !uwf_layout_find_mapping(snapshot->layout, uwf_snapshot_sp(snapshot)))
		UWF_TRY(set_layout(import, true, snapshot));
	struct uwf_origin origin = uwf_rr_trace_origin(import->trace, signal);
	return uwf_capture_add(import->placer.capture, snapshot, &origin);
}

struct uwf_error *uwf_rr_unreplayed_import(struct uwf_capture *capture,
					   const struct uwf_rr_trace *trace, const bool *wanted)
{
	UWF_AUTO(import_deinit)
	struct import import = {
		.trace = trace,
		.placer.capture = capture,
		.data = UWF_RR_STREAM_INIT,
		.spaces = uwf_alloc(trace->image_count, sizeof(*import.spaces)),
		.layouts = uwf_alloc(trace->image_count, sizeof(*import.layouts)),
	};
	UWF_TRY(uwf_rr_stream_open(&import.data, trace->path, "data"));
	for (size_t i = 0; i < trace->signal_count && !capture->observer->interrupted(); i++) {
		if (wanted[i])
			UWF_TRY(take_snapshot(&import, &trace->signals[i]));
		capture->observer->progress("signals", i + 1, trace->signal_count);
	}
	return NULL;
}
