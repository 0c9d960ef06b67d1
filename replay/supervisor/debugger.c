#include "replay/supervisor/debugger.h"

#include "base/text.h"
#include "replay/gdb_command.h"
#include "replay/input_kind.h"
#include "replay/supervisor/command.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

enum stop { STOP_ENTRY, STOP_SIGNAL, STOP_ABANDON, STOP_FRAME, STOP_CALL };

static enum stop choose_stop(const struct uwf_result *result)
{
	switch (result->verdict) {
	case UWF_VERDICT_CRASH:
		return result->fault.signal ? STOP_SIGNAL : STOP_ENTRY;
	case UWF_VERDICT_STACK:
		return result->site_count ? STOP_ABANDON : STOP_ENTRY;
	case UWF_VERDICT_OOM:
		return STOP_ABANDON;
	case UWF_VERDICT_LOOP:
		return STOP_FRAME;
	case UWF_VERDICT_WRONG:
		return result->frame_count ? STOP_FRAME : STOP_ENTRY;
	case UWF_VERDICT_UNSAFE:
		return result->site_count ? STOP_CALL : STOP_ENTRY;
	default:
		return STOP_ENTRY;
	}
}

static const char *stop_place(const struct uwf_result *result)
{
	static const char *const places[] = {
		[STOP_ENTRY] = "at the target's first instruction",
		[STOP_SIGNAL] = "at the fault",
		[STOP_ABANDON] = "where the worker ends the run, with the target's frames above",
		[STOP_FRAME] = "where the target reports the frame that shows it",
		[STOP_CALL] = "in the worker's check of the unsafe call, with the caller above",
	};
	return places[choose_stop(result)];
}

static void add_run_to_entry(struct uwf_strings *argv)
{
	static const char *const commands[] = {
		// Recorded addresses are free only in a random address space.
		"set disable-randomization off",
		"set breakpoint pending on",
		"set confirm off",
		"set print inferior-events off",
		// A worker takes faults of its own to map pages, and forks for a target with state.
		"handle SIGSEGV SIGBUS SIGUSR1 nostop noprint pass",
		"set follow-fork-mode child",
		"tbreak uwf_debugger_ready",
		"run",
		"set $unwindfuzz_entry = *(void **)&uwf_debugger_entry",
		"tbreak *$unwindfuzz_entry",
		"continue",
		"set follow-fork-mode parent",
	};
	for (size_t i = 0; i < UWF_COUNT(commands); i++)
		uwf_gdb_command_add(argv, "%s", commands[i]);
}

static void add_run_to_stop(const struct uwf_result *result, struct uwf_strings *argv)
{
	const struct uwf_fault *fault = &result->fault;
	size_t frame = result->verdict == UWF_VERDICT_WRONG ? result->wrong_index : SIZE_MAX;
	switch (choose_stop(result)) {
	case STOP_ENTRY:
		return;
	case STOP_SIGNAL:
		uwf_gdb_command_add(argv, "catch signal %s", uwf_signal_format(fault->signal).text);
		if (fault->has_addr)
			uwf_gdb_command_add(argv,
					    "condition $bpnum (unsigned "
					    "long)$_siginfo._sifields._sigfault.si_addr "
					    "== 0x%" PRIx64,
					    fault->addr);
		else if (fault->code)
			uwf_gdb_command_add(argv, "condition $bpnum $_siginfo.si_code == %d",
					    (int)fault->code);
		break;
	case STOP_ABANDON:
		uwf_gdb_command_add(argv, "tbreak uwf_current_abandon");
		break;
	case STOP_FRAME:
		uwf_gdb_command_add(argv, "tbreak *uwf_frame_report");
		uwf_gdb_command_add(argv, "ignore $bpnum %" PRIu64,
				    uwf_min(frame, uwf_max(result->frame_count, 1) - 1));
		break;
	case STOP_CALL:
		// The worker traps there, to note the callers.
		break;
	}
	uwf_gdb_command_add(argv, "continue");
}

static struct uwf_error *run_gdb(const struct uwf_plugin *plugin,
				 const struct uwf_target_spec *spec, struct uwf_case *kase,
				 const struct uwf_result *result,
				 const struct uwf_module_files *files)
{
	UWF_AUTO(uwf_supervisor_deinit) struct uwf_supervisor supervisor;
	int fds[UWF_WORKER_FD_COUNT] = {0}, status;
	UWF_TRY(uwf_supervisor_init(&supervisor, spec));
	UWF_TRY(uwf_batch_fill(&supervisor.batch, &kase, 1));
	UWF_TRY(uwf_supervisor_connect(&supervisor, fds));
	UWF_AUTO(uwf_fd_close) __attribute__((unused)) int worker_end = fds[0];
	// The worker finds its one job waiting, and ends after it.
	uwf_supervisor_send(&supervisor,
			    (struct uwf_message){UWF_MESSAGE_RUN, UWF_RUN_PATIENT, 0, 1});
	shutdown(supervisor.socket_fd, SHUT_WR);

	UWF_AUTO(uwf_strings_deinit) struct uwf_strings argv = {0};
	uwf_gdb_command_begin(&argv);
	add_run_to_entry(&argv);
	add_run_to_stop(result, &argv);
	// With them a backtrace goes on through the signal frame, into the recorded program.
	uwf_gdb_command_add_symbols(&argv, kase->snapshot->layout, files);
	uwf_strings_add_copy(&argv, "--args");
	UWF_TRY(uwf_command_plan_worker(plugin, &supervisor, &argv));
	uwf_strings_add(&argv, NULL);
	// gdb passes on the descriptors that it was started with.
	struct uwf_launch gdb = {.argv = (const char *const *)argv.items,
				 .fds = fds,
				 .fd_count = UWF_COUNT(fds),
				 .first_fd = UWF_FD_MESSAGES};
	spec->observer->notice("gdb stops %s", stop_place(result));
	struct uwf_error *err = uwf_launch_in_foreground(&gdb, &status);
	return err ? uwf_error_hint(err, "Install it: 'apt install gdb'.") : NULL;
}

struct uwf_error *uwf_debugger_run(const struct uwf_plugin *plugin,
				   const struct uwf_target_spec *spec, bool is_native,
				   struct uwf_case *kase, const struct uwf_result *result)
{
	if (uwf_text_starts(spec->name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(
			uwf_error_create("--gdb cannot follow a program target"),
			"Run gdb on it yourself, with what 'export --format perf' writes.");
	const struct uwf_arch *arch =
		is_native && plugin->arch == uwf_arch_host() ? kase->snapshot->arch : plugin->arch;
	if (arch != uwf_arch_host())
		return uwf_error_hint(
			uwf_error_create("--gdb cannot run a native target on %s cases here",
					 arch->name),
			"Use a machine of that architecture, or 'export --format core'.");
	UWF_AUTO(uwf_freep) char *scratch = NULL;
	UWF_TRY(uwf_scratch_folder_create(&scratch));
	UWF_AUTO(uwf_module_files_deinit) struct uwf_module_files files = {0};
	struct uwf_error *err =
		is_native ? uwf_module_files_init(&files, kase, scratch, spec->observer) : NULL;
	if (!err)
		err = run_gdb(plugin, spec, kase, result, &files);
	uwf_scratch_folder_remove(scratch);
	return err;
}
