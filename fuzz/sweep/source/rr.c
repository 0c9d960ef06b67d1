#include "fuzz/sweep/source/rr.h"

#include "base/text.h"
#include "capture/rr/events.h"
#include "capture/rr/gdb_regs.h"
#include "capture/rr/session.h"
#include "capture/stacks.h"
#include "process/pin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

// rr replaces a system call, and up to this much of the code after it, with a jump to its own.
enum { PATCH_JUMP_SIZE = 5, PATCH_MAX_SIZE = 16 };

struct breakpoint {
	struct uwf_id key;
	bool is_set;
};

/** The replay of one image. rr runs one thread at a time, so one visitor serves them all. */
struct replay {
	struct uwf_space space;
	struct uwf_visitor visitor;
	struct uwf_sweep *sweep;
	const struct uwf_rr_trace *trace;
	const struct uwf_rr_image *image;
	struct uwf_rr_session session;
	struct uwf_id_set breakpoints;
	struct uwf_bytes maps_text, xstate;
	/** The program has run since its mappings were read. */
	bool is_stale;
	/** How often the loader has said that the modules change. The second time, they are all
	 * there. */
	unsigned hook_count;
};

static void replay_deinit(struct replay *replay)
{
	uwf_visitor_deinit(&replay->visitor);
	uwf_space_deinit(&replay->space);
	uwf_rr_session_stop(&replay->session);
	uwf_id_set_clear(&replay->breakpoints, free);
	uwf_bytes_deinit(&replay->maps_text);
	uwf_bytes_deinit(&replay->xstate);
}

static size_t read_memory(void *replay, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_rr_session_read(&((struct replay *)replay)->session, addr, buf, size);
}

static int open_file(void *replay, const struct uwf_maps_entry *entry)
{
	const struct uwf_rr_file *file =
		uwf_rr_trace_find_file(((struct replay *)replay)->trace, entry, UINT64_MAX);
	return file ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/** A breakpoint there would end up inside the jump that rr writes when the call is first made. */
static bool may_be_patched(const struct replay *replay, uint64_t addr)
{
	const struct uwf_arch *arch = replay->image->arch;
	struct uwf_code_place place = uwf_space_locate(&replay->space, addr);
	for (uint64_t back = arch->syscall_size; place.module && back < PATCH_JUMP_SIZE; back++) {
		struct uwf_reader code = uwf_swept_module_code(place.module, place.offset - back);
		if (code.size > back && memcmp(code.data, arch->syscall, arch->syscall_size) == 0)
			return arch->syscall_size < PATCH_JUMP_SIZE - 1;
	}
	return false;
}

static void write_code(struct uwf_space *space, const struct uwf_breakpoint_change *changes,
		       size_t count, struct uwf_range range, const uint8_t *bytes)
{
	(void)range, (void)bytes;
	struct replay *replay = (struct replay *)space;
	UWF_EACH(change, changes, replay->sweep->err ? 0 : count) {
		struct breakpoint *breakpoint =
			uwf_id_set_get(&replay->breakpoints, uwf_id_of_number(change->addr),
				       sizeof(*breakpoint), NULL);
		if (breakpoint->is_set == change->is_planted ||
		    (change->is_planted && may_be_patched(replay, change->addr)))
			continue;
		breakpoint->is_set = change->is_planted;
		uwf_sweep_fail(replay->sweep,
			       uwf_rr_session_request(&replay->session, "%c0,%" PRIx64 ",%zx",
						      change->is_planted ? 'Z' : 'z', change->addr,
						      replay->image->arch->breakpoint_size));
	}
}

static struct uwf_error *refresh_layout(struct replay *replay)
{
	struct uwf_sweep *sweep = replay->sweep;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	replay->is_stale = false;
	UWF_TRY(uwf_rr_session_maps(&replay->session, replay->image->pid, &text));
	if (strcmp(uwf_bytes_text(&text), uwf_bytes_text(&replay->maps_text)) == 0)
		return NULL;
	replay->maps_text.size = 0;
	uwf_bytes_put(&replay->maps_text, text.data, text.size);
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = NULL;
	uwf_maps_add_text(&maps, uwf_bytes_text(&text));
	uwf_rr_trace_tidy_maps(replay->trace, replay->image, true, &maps);
	UWF_TRY(uwf_placer_build(&sweep->placer, &replay->space.process, &maps, &layout));
	if (uwf_layout_link(layout, &sweep->modules))
		uwf_space_update(&replay->space, layout);
	return NULL;
}

static struct uwf_snapshot *take(struct uwf_visitor *visitor, enum uwf_stack_extent extent)
{
	(void)extent;
	struct replay *replay = (struct replay *)visitor->thread.space;
	if (replay->is_stale)
		uwf_sweep_fail(replay->sweep, refresh_layout(replay));
	struct uwf_snapshot *snapshot = uwf_snapshot_create(replay->image->arch);
	snapshot->regs = visitor->thread.regs;
	snapshot->layout = uwf_layout_ref(replay->space.layout);
	uwf_bytes_put(&snapshot->xstate, replay->xstate.data, replay->xstate.size);
	uwf_stacks_capture(snapshot, &replay->space.process);
	// A failed read looks like unreadable memory.
	if (replay->sweep->err || replay->sweep->options->observer->interrupted())
		uwf_snapshot_unref(UWF_TAKE(snapshot));
	return snapshot;
}

static struct uwf_error *read_regs(struct replay *replay, struct uwf_regs *regs)
{
	const struct uwf_arch *arch = replay->image->arch;
	UWF_TRY(uwf_rr_session_request(&replay->session, "g"));
	struct uwf_reader reply =
		uwf_reader_over(replay->session.reply.data, replay->session.reply.size);
	if (!uwf_gdb_regs_read(arch, reply, regs))
		return uwf_error_hint(uwf_error_create("rr does not give the thread's registers"),
				      "See whether 'rr replay -a' fails too. If so, record again.");
	uwf_gdb_regs_read_thread_pointer(arch, reply, regs);
	replay->xstate.size = 0;
	uwf_gdb_regs_xstate(arch, reply, &replay->xstate);
	return NULL;
}

/** The thread comes back from rr's code at the end of the patch, wherever that is. */
static void plant_after_patch(struct replay *replay)
{
	struct uwf_code_place call = replay->visitor.thread.place, place = call;
	struct uwf_swept_code *code = replay->space.code;
	struct uwf_instruction instruction = replay->visitor.instruction;
	if (!call.module || !call.module->is_swept || instruction.kind != UWF_INSTRUCTION_SYSCALL ||
	    !(*uwf_marks_at(call.module, call.offset) & UWF_MARK_FOLLOWED))
		return;
	do {
		place.offset += instruction.size;
		instruction =
			uwf_swept_module_decode(place.module, code->disassembler, place.offset);
		if (instruction.size &&
		    !(*uwf_marks_at(place.module, place.offset) & UWF_MARK_VISITED))
			uwf_swept_code_plant(code, place);
	} while (instruction.size && instruction.kind == UWF_INSTRUCTION_PLAIN &&
		 place.offset - call.offset < PATCH_MAX_SIZE);
}

/** Gives whether the thread is to be stepped next. */
static struct uwf_error *handle_trap(struct replay *replay, bool was_stepped, bool *steps_out)
{
	struct uwf_regs regs = {0};
	UWF_TRY(read_regs(replay, &regs));
	uint64_t pc = regs.value[replay->image->arch->pc_reg];
	struct uwf_code_place place = uwf_space_locate(&replay->space, pc);
	bool is_hook =
		place.module && *uwf_marks_at(place.module, place.offset) & UWF_MARK_LOADER_HOOK;
	replay->hook_count += is_hook;
	replay->is_stale |= !was_stepped;
	// Until then, the loader runs code of the libraries that it has not announced yet.
	if (is_hook || (replay->is_stale && replay->hook_count == 1))
		UWF_TRY(refresh_layout(replay));
	*steps_out = uwf_visitor_arrive(&replay->visitor, &regs,
					was_stepped ? UWF_ARRIVAL_STEP : UWF_ARRIVAL_BREAKPOINT);
	plant_after_patch(replay);
	return NULL;
}

static struct uwf_error *follow(struct replay *replay)
{
	struct uwf_rr_session *session = &replay->session;
	UWF_AUTO(uwf_pin_release) struct uwf_pin pin = {0};
	uwf_pin_beside(&pin, session->rr.pid);
	UWF_TRY(uwf_rr_session_request(session, "?"));
	replay->visitor.tid = session->tid =
		uwf_remote_parse_thread(uwf_bytes_text(&session->reply));
	session->live_tid = -1;
	UWF_TRY(refresh_layout(replay));
	bool steps = false;
	UWF_TRY(handle_trap(replay, false, &steps));
	while (uwf_sweep_goes_on(replay->sweep)) {
		struct uwf_remote_stop stop;
		UWF_TRY(steps ? uwf_rr_session_step(session) : uwf_rr_session_resume(session));
		UWF_TRY(uwf_rr_session_await_stop(session, &stop));
		replay->sweep->stats->stop_count++;
		if (stop.ended)
			break;
		bool is_trap = uwf_text_starts(uwf_bytes_text(&session->reply), "T05");
		bool was_stepped = steps && is_trap && stop.tid == replay->visitor.tid;
		if (!was_stepped)
			uwf_visitor_interrupt(&replay->visitor);
		replay->visitor.tid = stop.tid;
		steps = false;
		if (is_trap)
			UWF_TRY(handle_trap(replay, was_stepped, &steps));
	}
	return NULL;
}

static struct uwf_error *sweep_image(struct uwf_sweep *sweep, const struct uwf_rr_tool *tool,
				     const struct uwf_rr_trace *trace,
				     const struct uwf_rr_image *image)
{
	UWF_AUTO(replay_deinit)
	struct replay replay = {
		.space = {&sweep->code,
			  {&replay, read_memory, open_file, UWF_DEFAULT_STACK_LIMIT,
			   image->initial_sp, false},
			  .write = write_code},
		.visitor = {&sweep->client, image->pid, .take = take,
			    .thread.space = &replay.space},
		.sweep = sweep,
		.trace = trace,
		.image = image,
		.session = UWF_RR_SESSION_INIT,
	};
	uwf_space_init(&replay.space, NULL);
	UWF_TRY(uwf_rr_session_start(&replay.session, tool, trace, image,
				     sweep->options->observer));
	return follow(&replay);
}

struct uwf_error *uwf_sweep_rr(struct uwf_sweep *sweep)
{
	const struct uwf_sweep_options *options = sweep->options;
	if (options->signal)
		return uwf_error_hint(
			uwf_error_create(
				"a recording does not tell where %s was blocked, so --handler "
				"needs a live program",
				uwf_signal_format(options->signal).text),
			"Sweep the program itself, or run 'fuzz --rr' on the signals that it did "
			"take.");
	UWF_AUTO(uwf_rr_trace_deinit) struct uwf_rr_trace trace = {0};
	struct uwf_rr_tool tool;
	UWF_TRY(uwf_rr_trace_open_for_replay(&trace, options->trace_path));
	UWF_TRY(uwf_rr_tool_find(&tool));
	sweep->origin = (struct uwf_origin){"sweep", uwf_alloc_string(uwf_path_name(trace.path)),
					    .run = trace.run};
	for (size_t i = 0; i < trace.image_count && uwf_sweep_goes_on(sweep); i++) {
		struct uwf_error *err =
			trace.images[i].arch == uwf_arch_host()
				? sweep_image(sweep, &tool, &trace, &trace.images[i])
				: NULL;
		if (err && !options->observer->interrupted())
			return err;
		uwf_error_destroy(err);
	}
	// A request that Ctrl-C has cut short is no failure.
	if (options->observer->interrupted())
		uwf_error_destroy(UWF_TAKE(sweep->err));
	return NULL;
}
