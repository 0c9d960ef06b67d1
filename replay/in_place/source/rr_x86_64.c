#include "replay/in_place/source/rr.h"

#include "base/text.h"
#include "capture/rr/events.h"
#include "core/arch/arch_x86_64.h"
#include "corpus/digest.h"
#include "replay/in_place/source/diversion.h"
#include "replay/in_place/source/handler_case.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct uwf_error *uwf_rr_source_create(const char *path, const struct uwf_observer *observer,
				       struct uwf_rr_source **source_out)
{
	UWF_AUTO(uwf_rr_source_destroyp)
	struct uwf_rr_source *source = uwf_alloc(1, sizeof(*source));
	source->observer = observer;
	source->session = UWF_RR_SESSION_INIT;
	UWF_TRY(uwf_rr_trace_open_for_replay(&source->trace, path));
	UWF_TRY(uwf_rr_tool_find(&source->tool));
	*source_out = UWF_TAKE(source);
	return NULL;
}

void uwf_rr_source_destroy(struct uwf_rr_source *source)
{
	if (!source)
		return;
	uwf_rr_session_stop(&source->session);
	uwf_rr_trace_deinit(&source->trace);
	free(source);
}

/** To just before @event, which is of a thread of @image. */
static struct uwf_error *go_to(struct uwf_rr_source *source, size_t image_index, uint64_t event)
{
	const struct uwf_rr_image *image = &source->trace.images[image_index];
	if (image != source->image) {
		uwf_rr_session_stop(&source->session);
		source->image = NULL;
		UWF_TRY(uwf_rr_session_start(&source->session, &source->tool, &source->trace, image,
					     source->observer));
		source->image = image;
	}
	return uwf_rr_session_seek(&source->session, event);
}

/** rr diverts the thread that it last ran, so the last steps are that thread's. */
static struct uwf_error *enter(struct uwf_rr_source *source, const struct uwf_rr_signal *signal,
			       struct uwf_regs *regs)
{
	struct uwf_rr_session *session = &source->session;
	struct uwf_remote_stop stop;
	UWF_TRY(go_to(source, signal->image, signal->event));
	UWF_TRY(uwf_rr_session_continue(session, &stop));
	// gdb continues after a `run` unasked, so rr answers that with a stop where it stands.
	if (uwf_text_starts(uwf_bytes_text(&session->reply), "T00"))
		UWF_TRY(uwf_rr_session_continue(session, &stop));
	if (!stop.ended) {
		UWF_TRY(uwf_rr_session_request(session, "vCont;s"));
		UWF_TRY(uwf_diversion_read_regs(session, regs));
	}
	if (stop.ended || stop.tid != signal->tid || regs->value[UWF_RSP] != signal->frame.start)
		return uwf_error_hint(
			uwf_error_create("the replay did not reach the handler of event %" PRIu64,
					 signal->event),
			"See whether 'rr replay -a' fails too. If so, record again.");
	return NULL;
}

const struct uwf_rr_signal *uwf_rr_source_find(const struct uwf_rr_source *source,
					       const struct uwf_handler_entry *entry)
{
	const struct uwf_rr_trace *trace = &source->trace;
	for (size_t i = 0; trace->run == entry->run && i < trace->signal_count; i++)
		if (trace->signals[i].event == entry->event && trace->signals[i].frame.size)
			return &trace->signals[i];
	return NULL;
}

struct uwf_error *uwf_rr_source_mismatch(const struct uwf_rr_source *source)
{
	return uwf_error_hint(uwf_error_create("%s is not the recording that the case was found in",
					       source->trace.path),
			      "Give that one's folder with --rr.");
}

struct uwf_error *uwf_rr_source_divert(struct uwf_rr_source *source,
				       const struct uwf_handler_entry *entry, uint64_t stubs_addr,
				       struct uwf_sandbox **sandbox_out)
{
	const struct uwf_rr_signal *signal = uwf_rr_source_find(source, entry);
	if (!signal)
		return uwf_rr_source_mismatch(source);
	struct uwf_regs regs = {0};
	// A replay has to stay on the CPU that it was recorded on. A diversion does not, so each
	// job has rr and the diversion beside it.
	uwf_pin_return(&source->pin, source->session.rr.pid);
	UWF_TRY(enter(source, signal, &regs));
	UWF_TRY(uwf_diversion_create(&source->session, stubs_addr, sandbox_out));
	if (source->follows_caller) {
		uwf_pin_borrow(&source->pin, source->session.rr.pid);
		uwf_pin_share((*sandbox_out)->pid);
	}
	return NULL;
}

struct collection {
	struct uwf_rr_source *source;
	struct uwf_handler_cases cases;
	const struct uwf_rr_signal *signal;
	/** What each of the trace's calls of sigaction() set, once it has been read. */
	struct {
		bool known;
		struct uwf_action action;
	} * actions;
	struct uwf_layout *layout;
	size_t layout_image;
	uint64_t maps_version;
	/** The hashes of the pcs that have been taken. */
	struct uwf_id_set pcs;
};

static void collection_deinit(struct collection *collection)
{
	uwf_handler_cases_deinit(&collection->cases);
	uwf_layout_unref(collection->layout);
	free(collection->actions);
	uwf_id_set_clear(&collection->pcs, free);
}

/** A replay installs no handlers and a trace has no input of a call, so rr is taken to the call. */
static struct uwf_error *read_action(struct collection *collection, uint64_t number,
				     struct uwf_action *action_out)
{
	struct uwf_rr_source *source = collection->source;
	const struct uwf_rr_trace *trace = &source->trace;
	size_t next = trace->images[collection->signal->image].last_action;
	while (next && (trace->actions[next - 1].signal != number ||
			trace->actions[next - 1].event > collection->signal->event))
		next = trace->actions[next - 1].previous;
	*action_out = (struct uwf_action){0};
	if (!next)
		return NULL;
	const struct uwf_rr_action *call = &trace->actions[next - 1];
	struct uwf_action *action = &collection->actions[next - 1].action;
	if (!collection->actions[next - 1].known) {
		struct uwf_regs regs = {0};
		UWF_TRY(go_to(source, call->image, call->event));
		UWF_TRY(uwf_diversion_read_regs(&source->session, &regs));
		if (regs.value[UWF_RSI] != call->addr ||
		    uwf_rr_session_read(&source->session, call->addr, (uint8_t *)action,
					sizeof(*action)) != sizeof(*action))
			*action = (struct uwf_action){.handler_addr = UWF_HANDLER_UNKNOWN};
		collection->actions[next - 1].known = true;
	}
	*action_out = *action;
	return NULL;
}

static size_t read_memory(void *collection, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_rr_session_read(&((struct collection *)collection)->source->session, addr, buf,
				   size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	const struct collection *collection = context;
	const struct uwf_rr_file *file = uwf_rr_trace_find_file(&collection->source->trace, entry,
								collection->signal->event);
	return file ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/** rr's own mappings stay, since the handler's calls to libc may go through them. */
static struct uwf_error *refresh_layout(struct collection *collection,
					const struct uwf_process *process)
{
	struct uwf_rr_source *source = collection->source;
	const struct uwf_rr_signal *signal = collection->signal;
	if (collection->layout && collection->layout_image == signal->image &&
	    collection->maps_version == signal->maps_version)
		return NULL;
	uwf_layout_unref(UWF_TAKE(collection->layout));
	collection->layout_image = signal->image;
	collection->maps_version = signal->maps_version;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	UWF_TRY(uwf_rr_session_maps(&source->session, source->image->pid, &text));
	uwf_maps_add_text(&maps, uwf_bytes_text(&text));
	uwf_rr_trace_tidy_maps(&source->trace, source->image, true, &maps);
	return uwf_placer_build(&collection->cases.placer, process, &maps, &collection->layout);
}

static struct uwf_error *count_threads(struct uwf_rr_session *session, uint32_t *count_out)
{
	UWF_TRY(uwf_rr_session_request(session, "qfThreadInfo"));
	*count_out = 1;
	for (size_t i = 0; i < session->reply.size; i++)
		*count_out += session->reply.data[i] == ',';
	return NULL;
}

static struct uwf_error *take(struct collection *collection, struct uwf_case **case_out)
{
	struct uwf_rr_source *source = collection->source;
	const struct uwf_rr_signal *signal = collection->signal;
	const struct uwf_rr_image *image = &source->trace.images[signal->image];
	struct uwf_origin origin = uwf_rr_trace_origin(&source->trace, signal);
	struct uwf_handler_entry entry = {origin.run, origin.event, origin.pid, .tid = origin.tid};
	snprintf(entry.trace_path, sizeof(entry.trace_path), "%s", source->trace.path);
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(image->arch);
	image->arch->parse_user_regs(uwf_reader_over(signal->regs, signal->regs_size),
				     &snapshot->regs);
	snapshot->signal = uwf_rr_signal_number(signal);
	snapshot->has_siginfo = true;
	memcpy(snapshot->siginfo, signal->siginfo, UWF_SIGINFO_SIZE);
	struct uwf_action own;
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		UWF_TRY(read_action(collection, (uint64_t)uwf_fault_signals[i],
				    &entry.fault_actions[i]));
	UWF_TRY(read_action(collection, snapshot->signal, &own));
	entry.stays_installed =
		own.handler_addr != UWF_HANDLER_UNKNOWN && !(own.flags & SA_RESETHAND);

	struct uwf_regs regs = {0};
	struct uwf_process process = {collection,	 read_memory,
				      open_file,	 UWF_DEFAULT_STACK_LIMIT,
				      image->initial_sp, false};
	UWF_TRY(enter(source, signal, &regs));
	UWF_TRY(refresh_layout(collection, &process));
	snapshot->layout = uwf_layout_ref(collection->layout);
	bool has_frame = uwf_handler_cases_read(&collection->cases, &process, regs.value[UWF_RIP],
						regs.value[UWF_RSP], snapshot, &entry);
	UWF_TRY(count_threads(&source->session, &entry.thread_count));
	if (!has_frame)
		return uwf_error_hint(
			uwf_error_create("event %" PRIu64 " has no signal frame", signal->event),
			"See whether 'rr replay -a' fails too. If so, record again.");
	entry.mask = entry.interrupted_mask | own.mask |
		     (own.flags & SA_NODEFER ? 0 : uwf_signal_bit(snapshot->signal));
	*case_out = uwf_handler_cases_finish(snapshot, &entry, &origin);
	return NULL;
}

struct candidate {
	const struct uwf_rr_signal *signal;
	uint64_t pc;
};

/** Image by image, since a replay follows only one. The caller frees the list. */
static size_t list_candidates(const struct uwf_rr_trace *trace,
			      const struct uwf_signal_selection *wanted,
			      struct candidate **candidates)
{
	size_t count = 0;
	for (size_t image = 0; image < trace->image_count; image++) {
		UWF_EACH(signal, trace->signals, trace->signal_count) {
			if (signal->image != image || !signal->frame.size ||
			    (wanted->after_seconds > 0 &&
			     signal->seconds < wanted->after_seconds) ||
			    trace->images[image].arch != &uwf_arch_x86_64 ||
			    !(wanted->signals & uwf_signal_bit(uwf_rr_signal_number(signal))))
				continue;
			struct uwf_regs regs = {0};
			uwf_arch_x86_64.parse_user_regs(
				uwf_reader_over(signal->regs, signal->regs_size), &regs);
			*UWF_APPEND(*candidates, count) =
				(struct candidate){signal, regs.value[UWF_RIP]};
		}
	}
	return count;
}

/** From the middle of @part on, the first at a pc that is not in @pcs yet. Else the middle one. */
static const struct uwf_rr_signal *choose(const struct candidate *part, size_t count,
					  struct uwf_id_set *pcs)
{
	for (size_t i = 0; i < count; i++) {
		const struct candidate *candidate = &part[(count / 2 + i) % count];
		struct uwf_id hash = uwf_digest(&candidate->pc, sizeof(candidate->pc));
		if (uwf_id_set_note(pcs, &hash))
			return candidate->signal;
	}
	return part[count / 2].signal;
}

struct uwf_error *uwf_rr_source_collect(struct uwf_rr_source *source,
					const struct uwf_signal_selection *wanted)
{
	const struct uwf_rr_trace *trace = &source->trace;
	UWF_AUTO(collection_deinit) struct collection collection = {.source = source};
	uwf_handler_cases_init(&collection.cases, wanted->frames_option);
	collection.actions = uwf_alloc(trace->action_count, sizeof(*collection.actions));
	UWF_AUTO(uwf_freep) struct candidate *candidates = NULL;
	uint64_t total = list_candidates(trace, wanted, &candidates);
	uint64_t count = uwf_min(wanted->max_count, total);
	if (count < total)
		source->observer->notice("taking %" PRIu64 " of the %" PRIu64
					 " handled signals, spread evenly: --max N takes more",
					 count, total);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t first = i * total / count, end = (i + 1) * total / count;
		collection.signal = choose(candidates + first, end - first, &collection.pcs);
		struct uwf_case *kase = NULL;
		UWF_TRY(take(&collection, &kase));
		wanted->offer(wanted->context, kase);
		source->observer->progress("signals", i + 1, count);
	}
	return NULL;
}
