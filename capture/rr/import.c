#include "capture/rr/import.h"

#include "base/text.h"
#include "capture/jit/jit.h"
#include "capture/maps_edit.h"
#include "capture/placer.h"
#include "capture/rr/events.h"
#include "capture/rr/gdb_regs.h"
#include "capture/rr/session.h"
#include "capture/rr/unreplayed.h"
#include "capture/stacks.h"
#include "capture/walk.h"
#include "process/pin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

// How many recorded signals a stop may pass over, and how many stops in a row may match none.
enum { LOOKAHEAD_MAX = 64, STRAY_STOPS_MAX = 64 };

struct import {
	struct uwf_capture *capture;
	struct uwf_rr_tool tool;
	struct uwf_rr_trace trace;
	struct uwf_placer placer;
	struct uwf_jit jit;
	/** For each signal, whether the filter selects it and it is yet to be taken. */
	bool *wanted;
	uint64_t wanted_count, done_count;
	/** rr cannot replay anything here. */
	bool machine_is_unfit;
};

/** The replay of one image. */
struct replay {
	struct import *import;
	const struct uwf_rr_image *image;
	struct uwf_rr_session session;
	struct uwf_rr_stream data;
	struct uwf_process process;
	const struct uwf_rr_signal *signal;

	uint64_t maps_version;
	struct uwf_maps maps;
	/** Of `maps`, without and with rr's own mappings. Each is built when first needed. */
	struct uwf_layout *layouts[2];
	/** Built when first needed, for the layout with this id. */
	struct uwf_stack_walker *walker;
	struct uwf_id walker_layout_id;
};

static void forget_layouts(struct replay *replay)
{
	uwf_layout_unref(UWF_TAKE(replay->layouts[false]));
	uwf_layout_unref(UWF_TAKE(replay->layouts[true]));
}

static void replay_deinit(struct replay *replay)
{
	uwf_rr_session_stop(&replay->session);
	uwf_rr_stream_close(&replay->data);
	uwf_maps_deinit(&replay->maps);
	uwf_stack_walker_destroy(replay->walker);
	forget_layouts(replay);
}

static size_t read_memory(void *replay, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_rr_session_read(&((struct replay *)replay)->session, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	const struct replay *replay = context;
	const struct uwf_rr_file *file =
		uwf_rr_trace_find_file(&replay->import->trace, entry, replay->signal->event);
	return file ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static struct uwf_error *set_layout(struct replay *replay, bool with_rr,
				    struct uwf_snapshot *snapshot)
{
	if (!replay->maps.count || replay->maps_version != replay->signal->maps_version) {
		forget_layouts(replay);
		replay->maps_version = replay->signal->maps_version;
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
		UWF_TRY(uwf_rr_session_maps(&replay->session, replay->image->pid, &text));
		uwf_maps_deinit(&replay->maps);
		uwf_maps_add_text(&replay->maps, uwf_bytes_text(&text));
	}
	if (!replay->layouts[with_rr]) {
		UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
		uwf_maps_copy(&maps, &replay->maps);
		uwf_rr_trace_tidy_maps(&replay->import->trace, replay->image, with_rr, &maps);
		UWF_TRY(uwf_placer_build(&replay->import->placer, &replay->process, &maps,
					 &replay->layouts[with_rr]));
	}
	uwf_layout_unref(snapshot->layout);
	snapshot->layout = uwf_layout_ref(replay->layouts[with_rr]);
	return NULL;
}

struct outside_search {
	const struct uwf_snapshot *snapshot;
	bool found;
};

static void check_context(void *context, const struct uwf_signal_frame *frame)
{
	struct outside_search *search = context;
	const struct uwf_layout *layout = search->snapshot->layout;
	const struct uwf_arch *arch = search->snapshot->arch;
	search->found |= !uwf_layout_find_mapping(layout, frame->regs.value[arch->pc_reg]) ||
			 !uwf_layout_find_mapping(layout, frame->regs.value[arch->sp_reg]);
}

/** With its syscall buffer, and in place of the vdso, rr runs its own code in the program. */
static bool may_be_inside_rr(const struct uwf_snapshot *snapshot)
{
	struct outside_search search = {snapshot, false};
	check_context(&search, &(struct uwf_signal_frame){.regs = snapshot->regs});
	for (size_t i = 0; i < snapshot->memory.count && !search.found; i++)
		uwf_stacks_each_signal_frame(snapshot->arch, snapshot->memory.regions[i],
					     check_context, &search);
	return search.found;
}

static bool go_on(void *context, uint64_t pc, uint64_t sp)
{
	(void)context, (void)pc, (void)sp;
	return true;
}

static bool unwinds_to_the_end(struct replay *replay, const struct uwf_snapshot *snapshot)
{
	if (!replay->walker || uwf_id_compare(&replay->walker_layout_id, &snapshot->layout->id)) {
		uwf_stack_walker_destroy(replay->walker);
		replay->walker = uwf_stack_walker_create(snapshot->arch, &replay->process,
							 &replay->maps, snapshot->layout);
		replay->walker_layout_id = snapshot->layout->id;
	}
	return uwf_stack_walk(replay->walker, &snapshot->regs, go_on, NULL);
}

/**
 * rr's library wraps some functions of libc, and so is their caller. Most addresses of it on a
 * stack are left over from finished calls, which shows when the stack unwinds without that library.
 */
static bool may_return_to_rr(struct replay *replay, const struct uwf_snapshot *snapshot)
{
	UWF_EACH(entry, replay->maps.entries, replay->maps.count)
		if (entry->mapping.flags & UWF_MAP_EXEC && uwf_rr_is_own_library(&entry->mapping) &&
		    uwf_stacks_may_return_to(snapshot, entry->mapping.range))
			return !unwinds_to_the_end(replay, snapshot);
	return false;
}

static struct uwf_error *take_memory(struct replay *replay, struct uwf_snapshot *snapshot)
{
	UWF_TRY(set_layout(replay, false, snapshot));
	uwf_stacks_capture(snapshot, &replay->process);
	if (!may_be_inside_rr(snapshot) && !may_return_to_rr(replay, snapshot))
		return NULL;
	UWF_TRY(set_layout(replay, true, snapshot));
	uwf_memory_deinit(&snapshot->memory);
	uwf_stacks_capture(snapshot, &replay->process);
	return NULL;
}

static struct uwf_reader last_reply(const struct replay *replay)
{
	return uwf_reader_over(replay->session.reply.data, replay->session.reply.size);
}

/** The last reply holds the registers. */
static struct uwf_error *take_snapshot(struct replay *replay, const struct uwf_rr_signal *signal,
				       struct uwf_snapshot **snapshot_out)
{
	struct import *import = replay->import;
	replay->signal = signal;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_rr_trace_snapshot(&import->trace, signal, &replay->data, &snapshot));
	if (!snapshot->xstate.size)
		uwf_gdb_regs_xstate(snapshot->arch, last_reply(replay), &snapshot->xstate);
	UWF_TRY(take_memory(replay, snapshot));
	uwf_jit_capture(&import->jit, snapshot, &replay->process, (pid_t)replay->image->pid);
	// A failed read looks like unreadable memory, so a snapshot that was cut short is dropped.
	if (!replay->session.rr.pid || import->capture->observer->interrupted())
		return uwf_rr_session_request(&replay->session, "?");
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

static struct uwf_error *keep(struct import *import, const struct uwf_rr_signal *signal,
			      struct uwf_snapshot *snapshot)
{
	struct uwf_origin origin = uwf_rr_trace_origin(&import->trace, signal);
	import->wanted[signal - import->trace.signals] = false;
	UWF_TRY(uwf_capture_add(import->capture, snapshot, &origin));
	import->capture->observer->progress("signals", ++import->done_count, import->wanted_count);
	return NULL;
}

/** Which of @indices the replay has stopped at, or @count if it is none of the next few. */
static size_t match_stop(const struct replay *replay, const size_t *indices, size_t count)
{
	for (size_t i = 0; i < uwf_min(count, LOOKAHEAD_MAX); i++) {
		const struct uwf_rr_signal *signal = &replay->import->trace.signals[indices[i]];
		const struct uwf_arch *arch = replay->image->arch;
		struct uwf_regs regs;
		if (signal->tid == replay->session.tid &&
		    arch->parse_user_regs(uwf_reader_over(signal->regs, signal->regs_size),
					  &regs) &&
		    uwf_gdb_regs_match(arch, last_reply(replay), &regs))
			return i;
	}
	return count;
}

static struct uwf_error *follow(struct replay *replay, const size_t *indices, size_t count)
{
	struct import *import = replay->import;
	UWF_AUTO(uwf_pin_release) struct uwf_pin pin = {0};
	uwf_pin_beside(&pin, replay->session.rr.pid);
	UWF_TRY(uwf_rr_session_resume(&replay->session));
	for (size_t next = 0, stray_count = 0; next < count && stray_count < STRAY_STOPS_MAX;) {
		struct uwf_remote_stop stop;
		UWF_TRY(uwf_rr_session_await_stop(&replay->session, &stop));
		if (stop.ended)
			break;
		UWF_TRY(uwf_rr_session_request(&replay->session, "g"));
		size_t matched = next + match_stop(replay, indices + next, count - next);
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
		if (matched < count && import->wanted[indices[matched]])
			UWF_TRY(take_snapshot(replay, &import->trace.signals[indices[matched]],
					      &snapshot));
		next = matched < count ? matched + 1 : next;
		stray_count = matched < count ? 0 : stray_count + 1;
		// Hashing and compressing wait until rr is running again.
		struct uwf_error *err = next < count && stray_count < STRAY_STOPS_MAX
						? uwf_rr_session_resume(&replay->session)
						: NULL;
		UWF_TRY(uwf_error_first(snapshot ? keep(import, replay->signal, snapshot) : NULL,
					err));
	}
	return NULL;
}

/** @indices are those of the image's signals, up to the last one that is wanted. */
static struct uwf_error *import_image(struct import *import, const struct uwf_rr_image *image,
				      const size_t *indices, size_t count)
{
	UWF_AUTO(replay_deinit)
	struct replay replay = {
		.import = import,
		.image = image,
		.session = UWF_RR_SESSION_INIT,
		.data = UWF_RR_STREAM_INIT,
		.process = {&replay, read_memory, open_file, UWF_DEFAULT_STACK_LIMIT,
			    image->initial_sp, false},
	};
	UWF_TRY(uwf_rr_stream_open(&replay.data, import->trace.path, "data"));
	struct uwf_error *err = uwf_rr_session_start(&replay.session, &import->tool, &import->trace,
						     image, import->capture->observer);
	if (!err)
		err = follow(&replay, indices, count);
	import->machine_is_unfit =
		err && !import->done_count && uwf_rr_tool_blames_machine(&replay.session.rr);
	return err;
}

static void select_signals(struct import *import)
{
	const struct uwf_rr_trace *trace = &import->trace;
	const struct uwf_capture *capture = import->capture;
	uint64_t room = capture->filter.max_count ? capture->filter.max_count - capture->added_count
						  : UINT64_MAX;
	uint64_t foreign_count = 0;
	import->wanted = uwf_alloc(trace->signal_count, sizeof(*import->wanted));
	for (size_t i = 0; i < trace->signal_count && import->wanted_count < room; i++) {
		const struct uwf_rr_signal *signal = &trace->signals[i];
		const struct uwf_rr_image *image = &trace->images[signal->image];
		if (!uwf_capture_wants(capture, uwf_rr_signal_number(signal), image->pid,
				       signal->tid))
			continue;
		import->wanted[i] = image->arch;
		import->wanted_count += !!image->arch;
		foreign_count += !image->arch;
	}
	if (foreign_count)
		capture->observer->notice("leaving out %" PRIu64
					  " signal%s to code of an unsupported "
					  "architecture, such as 32-bit x86",
					  foreign_count, uwf_plural(foreign_count));
	else if (!import->wanted_count && !trace->damage)
		capture->observer->notice(trace->signal_count ? "no signal in %s passes the filter"
							      : "%s holds no signals",
					  uwf_path_name(trace->path));
}

static struct uwf_error *import_images(struct import *import)
{
	const struct uwf_rr_trace *trace = &import->trace;
	UWF_AUTO(uwf_freep) size_t *indices = uwf_alloc(trace->signal_count, sizeof(*indices));
	struct uwf_error *err = NULL;
	// Go on after a failure: another image may end before the damage.
	for (size_t image = 0; image < trace->image_count && !import->machine_is_unfit; image++) {
		size_t count = 0, needed_count = 0;
		for (size_t i = 0; i < trace->signal_count; i++) {
			if (trace->signals[i].image != image)
				continue;
			indices[count++] = i;
			needed_count = import->wanted[i] ? count : needed_count;
		}
		if (needed_count && !uwf_capture_is_done(import->capture))
			err = uwf_error_first(err, import_image(import, &trace->images[image],
								indices, needed_count));
	}
	if (err || import->done_count == import->wanted_count)
		return err;
	return uwf_error_hint(
		uwf_error_create("the replay diverged: it did not reach %" PRIu64 " of %" PRIu64
				 " signals with the recorded registers",
				 import->wanted_count - import->done_count, import->wanted_count),
		"See whether 'rr replay -a' fails too. If so, record again.");
}

static void import_deinit(struct import *import)
{
	uwf_rr_trace_deinit(&import->trace);
	uwf_placer_deinit(&import->placer);
	uwf_jit_deinit(&import->jit);
	free(import->wanted);
}

static struct uwf_error *replay_or_fall_back(struct import *import)
{
	const struct uwf_observer *observer = import->capture->observer;
	struct uwf_error *err = uwf_rr_stream_check_sizes(import->trace.path);
	if (!err)
		err = uwf_rr_tool_find(&import->tool);
	if (!err)
		err = import_images(import);
	if (!err || import->capture->cannot_save || observer->interrupted())
		return err;
	if (!import->machine_is_unfit) {
		UWF_AUTO(uwf_freep) char *hint = UWF_TAKE(err->hint);
		return uwf_error_hint(
			err,
			"%s%sWith --no-replay, 'import' takes the signals without their stacks.",
			hint ? hint : "", hint ? " " : "");
	}
	observer->notice("cannot replay %s on this machine: %s", uwf_path_name(import->trace.path),
			 err->message);
	observer->notice(
		"taking registers, mappings and modules only, so stacks are uncaptured. %s",
		err->hint ? err->hint : "");
	uwf_error_destroy(err);
	return uwf_rr_unreplayed_import(import->capture, &import->trace, import->wanted);
}

/** rr replays only on a CPU like the one that recorded. */
static bool is_foreign(const struct import *import)
{
	const struct uwf_rr_trace *trace = &import->trace;
	const struct uwf_arch *arch = trace->image_count ? trace->images[0].arch : NULL;
	if (!arch || arch == uwf_arch_host())
		return false;
	import->capture->observer->notice(
		"cannot replay an %s trace on this machine: taking registers, mappings and modules "
		"only, so stacks are uncaptured",
		arch->name);
	return true;
}

static struct uwf_error *import_trace(struct uwf_capture *capture, const char *path)
{
	UWF_AUTO(import_deinit)
	struct import import = {
		.capture = capture, .placer.capture = capture, .jit.observer = capture->observer};
	UWF_TRY(uwf_rr_trace_load(&import.trace, path));
	select_signals(&import);
	struct uwf_error *err =
		capture->no_replay || is_foreign(&import)
			? uwf_rr_unreplayed_import(capture, &import.trace, import.wanted)
			: replay_or_fall_back(&import);
	// Where a trace is damaged, rr's failure is only the consequence.
	return uwf_error_first(UWF_TAKE(import.trace.damage), err);
}

const struct uwf_importer uwf_rr_importer = {
	.description = "the folder of an rr trace, such as ~/.local/share/rr/latest-trace",
	.recognizes = uwf_rr_trace_recognize,
	.import = import_trace,
};
