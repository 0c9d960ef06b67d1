// This stands between the ordinary run and its sandbox, so calls and faults are handled as ever.
// Breakpoints are found by stepping: the code stays as it is, and may not be loaded yet.
#include "replay/in_place/gdb/run.h"

#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "replay/in_place/copy/execute.h"
#include "replay/in_place/gdb/server.h"

enum { STEPS_A_POLL = 1024 };

struct debugged {
	/** What the run is given. It has the same process as `real`. */
	struct uwf_sandbox front;
	struct uwf_sandbox *real;
	struct uwf_gdb_server server;
	/** Where the handler was resumed last, and whether it has run an instruction since. */
	uint64_t resumed_pc, step_count;
	bool has_stepped, is_interrupted;
	/** The last halt, if it was a fault. */
	struct uwf_fault fault;
	struct uwf_regs fault_regs;
};

static struct uwf_halt pass_on(struct debugged *debugged, enum uwf_sandbox_mode mode)
{
	struct uwf_sandbox *front = &debugged->front, *real = debugged->real;
	if (front->err)
		return (struct uwf_halt){UWF_HALT_LOST, {0}};
	real->regs = front->regs;
	struct uwf_halt halt = real->resume(real, mode);
	front->regs = real->regs;
	front->err = UWF_TAKE(real->err);
	return halt;
}

static bool is_in_stub(const struct uwf_sandbox *sandbox)
{
	return sandbox->regs.value[UWF_RIP] - sandbox->stubs_addr < UWF_STUBS_SIZE;
}

static bool needs_steps(const struct uwf_gdb_server *server)
{
	return server->wish != UWF_GDB_CONTINUE || server->breakpoint_count;
}

/** Gives gdb its turn, if it has one here. */
static void stop_if_due(struct debugged *debugged)
{
	struct uwf_gdb_server *server = &debugged->server;
	struct uwf_sandbox *front = &debugged->front;
	uint64_t pc = front->regs.value[UWF_RIP];
	uint32_t signal = debugged->fault.signal;
	debugged->fault.signal = 0;
	// Most faults are ours. One that starts a handler of the program is real.
	if (signal && pc == uwf_stub_addr(front, UWF_STUB_ENTER)) {
		uwf_gdb_server_stop(server, uwf_gdb_signal_of(signal), &debugged->fault_regs);
		return;
	}
	bool has_moved = debugged->has_stepped || pc != debugged->resumed_pc;
	bool is_wanted = server->wish != UWF_GDB_CONTINUE || uwf_gdb_server_breaks_at(server, pc);
	if (is_in_stub(front) || !(debugged->is_interrupted || (has_moved && is_wanted)))
		return;
	uwf_gdb_server_stop(server, debugged->is_interrupted ? UWF_GDB_SIGINT : UWF_GDB_SIGTRAP,
			    &front->regs);
	debugged->is_interrupted = false;
}

static struct uwf_halt resume(struct uwf_sandbox *front, enum uwf_sandbox_mode mode)
{
	struct debugged *debugged = (struct debugged *)front;
	struct uwf_gdb_server *server = &debugged->server;
	if (mode == UWF_SANDBOX_TRUSTED)
		return pass_on(debugged, mode);
	for (;;) {
		stop_if_due(debugged);
		if (server->wish == UWF_GDB_GONE)
			return (struct uwf_halt){UWF_HALT_LOST, {0}};
		bool steps = needs_steps(server);
		debugged->resumed_pc = front->regs.value[UWF_RIP];
		struct uwf_halt halt = pass_on(debugged, steps ? UWF_SANDBOX_STEP : mode);
		debugged->has_stepped = halt.kind == UWF_HALT_STEPPED;
		debugged->fault = halt.kind == UWF_HALT_FAULT ? halt.fault : (struct uwf_fault){0};
		debugged->fault_regs = front->regs;
		if (halt.kind == UWF_HALT_TICK || ++debugged->step_count % STEPS_A_POLL == 0)
			debugged->is_interrupted |= uwf_gdb_server_is_interrupted(server);
		// The time that stepping takes is not the handler's.
		bool is_ours = steps && (halt.kind == UWF_HALT_TICK ||
					 (debugged->has_stepped && mode == UWF_SANDBOX_RUN));
		if (!is_ours)
			return halt;
	}
}

static unsigned signal_for(const struct uwf_result *result)
{
	return result->fault.signal		     ? uwf_gdb_signal_of(result->fault.signal)
	       : result->verdict == UWF_VERDICT_HANG ? UWF_GDB_SIGXCPU
						     : UWF_GDB_SIGTRAP;
}

/** A run that was cut short stays open for a look at where that was. */
static void finish(struct debugged *debugged, const struct uwf_result *result)
{
	struct uwf_gdb_server *server = &debugged->server;
	if (server->wish == UWF_GDB_GONE)
		return;
	if (server->wish != UWF_GDB_CONNECTING) {
		UWF_FORMAT(text, "The run has ended as '%s'%s%s\n",
			   uwf_verdict_name(result->verdict), result->detail ? ": " : "",
			   result->detail ? result->detail : "");
		uwf_gdb_server_print(server, text);
	}
	if (result->abandoned)
		uwf_gdb_server_stop(server, signal_for(result), &debugged->front.regs);
	uwf_gdb_server_exit(server);
}

struct uwf_error *uwf_gdb_run(struct uwf_copy *copy, const struct uwf_edits *edits,
			      const struct uwf_target_spec *limits, int fd)
{
	struct debugged debugged = {*copy->sandbox, copy->sandbox,
				    .server = {.fd = fd, .pages = &copy->pages}};
	debugged.front.resume = resume;
	copy->sandbox = copy->pages.sandbox = &debugged.front;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	struct uwf_error *err = uwf_copy_run(copy, edits, limits, UWF_CARE_PATIENT, 0, &attempt);
	if (!err)
		finish(&debugged, &attempt.result);
	copy->sandbox = copy->pages.sandbox = debugged.real;
	copy->sandbox->err = debugged.front.err;
	uwf_gdb_server_deinit(&debugged.server);
	return err;
}
