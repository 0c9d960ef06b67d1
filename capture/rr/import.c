#include "capture/rr/import.h"

#include "base/text.h"
#include "capture/jit/jit.h"
#include "capture/rr/events.h"
#include "capture/rr/gdb_regs.h"
#include "capture/rr/memory.h"
#include "capture/rr/unreplayed.h"
#include "process/pin.h"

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

/** What a replay keeps from one signal of an image to the next. */
struct replayed_image {
	struct uwf_rr_memory memory;
	/** The real thread that replayed the latest, as the session has it. */
	pid_t live_tid;
};

struct replay {
	struct import *import;
	struct uwf_rr_session session;
	struct uwf_rr_stream data;
	struct uwf_pin pin;
	/** One for each image of the trace, or NULL. */
	struct replayed_image **images;
};

static void forget_image(struct replay *replay, size_t index)
{
	if (replay->images[index])
		uwf_rr_memory_deinit(&replay->images[index]->memory);
	free(UWF_TAKE(replay->images[index]));
}

static struct replayed_image *learn_image(struct replay *replay, size_t index)
{
	struct import *import = replay->import;
	if (!replay->images[index])
		replay->images[index] = uwf_alloc_copy(
			&(struct replayed_image){.memory = {.trace = &import->trace,
							    .session = &replay->session,
							    .placer = &import->placer}},
			sizeof(struct replayed_image));
	return replay->images[index];
}

/** Needs replay_deinit() even on failure. */
static struct uwf_error *replay_init(struct replay *replay, struct import *import,
				     const struct uwf_rr_image *followed)
{
	*replay = (struct replay){
		.import = import,
		.session = UWF_RR_SESSION_INIT,
		.data = UWF_RR_STREAM_INIT,
		.images = uwf_alloc(import->trace.image_count, sizeof(struct replayed_image *)),
	};
	UWF_TRY(uwf_rr_stream_open(&replay->data, import->trace.path, "data"));
	UWF_TRY(uwf_rr_session_start(&replay->session, &import->tool, &import->trace, followed,
				     import->capture->observer));
	uwf_pin_beside(&replay->pin, replay->session.rr.pid);
	return NULL;
}

static void replay_deinit(struct replay *replay)
{
	uwf_pin_release(&replay->pin);
	uwf_rr_session_stop(&replay->session);
	uwf_rr_stream_close(&replay->data);
	for (size_t i = 0; i < replay->import->trace.image_count; i++)
		forget_image(replay, i);
	free(replay->images);
}

static struct uwf_reader last_reply(const struct replay *replay)
{
	return uwf_reader_over(replay->session.reply.data, replay->session.reply.size);
}

static struct uwf_error *take_snapshot(struct replay *replay, const struct uwf_rr_signal *signal,
				       struct uwf_snapshot **snapshot_out)
{
	struct import *import = replay->import;
	struct uwf_rr_memory *memory = &learn_image(replay, signal->image)->memory;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_rr_trace_snapshot(&import->trace, signal, &replay->data, &snapshot));
	if (!snapshot->xstate.size) {
		UWF_TRY(uwf_rr_session_request(&replay->session, "g"));
		uwf_gdb_regs_xstate(snapshot->arch, last_reply(replay), &snapshot->xstate);
	}
	UWF_TRY(uwf_rr_memory_take(memory, signal, snapshot));
	uwf_jit_capture(&import->jit, snapshot, &memory->process, (pid_t)memory->image->pid);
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

/** The last reply holds the registers. */
static bool has_regs_of(const struct replay *replay, const struct uwf_rr_signal *signal)
{
	const struct uwf_arch *arch = replay->import->trace.images[signal->image].arch;
	struct uwf_regs regs;
	return signal->tid == replay->session.tid &&
	       arch->parse_user_regs(uwf_reader_over(signal->regs, signal->regs_size), &regs) &&
	       uwf_gdb_regs_match(arch, last_reply(replay), &regs);
}

/** Which of @indices the replay has stopped at, or @count if it is none of the next few. */
static struct uwf_error *match_stop(struct replay *replay, const size_t *indices, size_t count,
				    size_t *matched_out)
{
	const struct uwf_rr_signal *signals = replay->import->trace.signals;
	struct uwf_rr_session *session = &replay->session;
	// rr is slow to print registers, so they count only where the event's number does not tell.
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = uwf_rr_session_ask_event(session);
	if (!err && session->done_event == signals[*indices].event &&
	    session->tid == signals[*indices].tid) {
		*matched_out = 0;
		return NULL;
	}
	if (err && !session->rr.pid)
		return UWF_TAKE(err);
	UWF_TRY(uwf_rr_session_request(session, "g"));
	const size_t *found = UWF_FIND(index, indices, uwf_min(count, LOOKAHEAD_MAX),
				       has_regs_of(replay, &signals[*index]));
	*matched_out = found ? (size_t)(found - indices) : count;
	return NULL;
}

static struct uwf_error *follow(struct replay *replay, const size_t *indices, size_t count)
{
	struct import *import = replay->import;
	UWF_TRY(uwf_rr_session_resume(&replay->session));
	for (size_t next = 0, stray_count = 0; next < count && stray_count < STRAY_STOPS_MAX;) {
		struct uwf_remote_stop stop;
		UWF_TRY(uwf_rr_session_await_stop(&replay->session, &stop));
		if (stop.ended)
			break;
		size_t matched = 0;
		UWF_TRY(match_stop(replay, indices + next, count - next, &matched));
		matched += next;
		const struct uwf_rr_signal *signal =
			matched < count && import->wanted[indices[matched]]
				? &import->trace.signals[indices[matched]]
				: NULL;
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
		if (signal)
			UWF_TRY(take_snapshot(replay, signal, &snapshot));
		next = matched < count ? matched + 1 : next;
		stray_count = matched < count ? 0 : stray_count + 1;
		// Hashing and compressing wait until rr is running again.
		struct uwf_error *err = next < count && stray_count < STRAY_STOPS_MAX
						? uwf_rr_session_resume(&replay->session)
						: NULL;
		UWF_TRY(uwf_error_first(snapshot ? keep(import, signal, snapshot) : NULL, err));
	}
	return NULL;
}

static void note_failure(struct replay *replay)
{
	struct import *import = replay->import;
	import->machine_is_unfit =
		!import->done_count && uwf_rr_tool_blames_machine(&replay->session.rr);
}

/** @indices are those of the image's signals, up to the last one that is wanted. */
static struct uwf_error *import_image(struct import *import, const struct uwf_rr_image *image,
				      const size_t *indices, size_t count)
{
	UWF_AUTO(replay_deinit) struct replay replay;
	struct uwf_error *err = replay_init(&replay, import, image);
	if (!err)
		err = follow(&replay, indices, count);
	if (err)
		note_failure(&replay);
	return err;
}

/** Leaves the signal wanted if the replay misses it. */
static struct uwf_error *visit(struct replay *replay, const struct uwf_rr_signal *signal)
{
	struct uwf_rr_session *session = &replay->session;
	struct replayed_image *image = learn_image(replay, signal->image);
	bool is_known = image->memory.signal && image->memory.signal->tid == signal->tid,
	     is_reached;
	UWF_TRY(uwf_rr_session_run_to(
		session, (struct uwf_rr_goal){signal->event, signal->tid, is_known}, &is_reached));
	if (!is_reached)
		return NULL;
	if (is_known) {
		session->live_tid = image->live_tid;
	} else {
		UWF_TRY(uwf_rr_session_request(session, "g"));
		if (!has_regs_of(replay, signal))
			return NULL;
	}
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(take_snapshot(replay, signal, &snapshot));
	image->live_tid = session->live_tid;
	return keep(replay->import, signal, snapshot);
}

/** Takes the wanted signals from @first up to @end, whichever images they belong to. */
static struct uwf_error *import_span(struct import *import, const struct uwf_rr_image *followed,
				     size_t first, size_t end)
{
	UWF_AUTO(replay_deinit) struct replay replay;
	struct uwf_error *err = replay_init(&replay, import, followed);
	for (size_t i = first; i < end && !err; i++) {
		const struct uwf_rr_signal *signal = &import->trace.signals[i];
		if (import->wanted[i])
			err = visit(&replay, signal);
		if (import->trace.images[signal->image].last_signal == i)
			forget_image(&replay, signal->image);
	}
	if (err)
		note_failure(&replay);
	return err;
}

/** Of the images that exist at @signal, the one that lasts longest. */
static const struct uwf_rr_image *find_lasting(const struct uwf_rr_trace *trace,
					       const struct uwf_rr_signal *signal)
{
	const struct uwf_rr_image *best = &trace->images[signal->image];
	UWF_EACH(image, trace->images, trace->image_count)
		if (image->arch && image->start_event < signal->event &&
		    image->last_event > best->last_event)
			best = image;
	return best;
}

/**
 * A replay starts from the beginning of the trace, and lasts as long as the image that it follows.
 * So one that follows a shell, say, can serve all of that shell's children. What it misses is left
 * to a replay of the signal's own image, which also reports any failure of rr.
 */
static struct uwf_error *import_spans(struct import *import)
{
	const struct uwf_rr_trace *trace = &import->trace;
	for (size_t first = 0, end; first < trace->signal_count; first = end) {
		end = first + 1;
		if (!import->wanted[first])
			continue;
		const struct uwf_rr_image *followed = find_lasting(trace, &trace->signals[first]);
		bool is_shared = false;
		for (;
		     end < trace->signal_count && trace->signals[end].event <= followed->last_event;
		     end++)
			is_shared |= import->wanted[end] &&
				     trace->signals[end].image != trace->signals[first].image;
		struct uwf_error *err =
			is_shared ? import_span(import, followed, first, end) : NULL;
		if (err && (import->machine_is_unfit || uwf_capture_is_done(import->capture)))
			return err;
		uwf_error_destroy(err);
	}
	return NULL;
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
	struct uwf_error *err = import_spans(import);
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
