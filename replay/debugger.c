#include "replay/debugger.h"

#include "core/text.h"
#include "replay/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum stop { STOP_ENTRY, STOP_SIGNAL, STOP_ABANDON, STOP_FRAME, STOP_CALL };

/** Nothing from a case may become a command of gdb's. */
static bool is_plain(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!strchr("/._+-", *at) && !(*at >= '0' && *at <= '9') &&
		    !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
			return false;
	return *text;
}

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

const char *uwf_debugger_stop_place(const struct uwf_result *result)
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

static void add_word(struct uwf_strings *argv, const char *word)
{
	uwf_strings_add(argv, uwf_alloc_string(word));
}

__attribute__((format(printf, 2, 3))) static void add_command(struct uwf_strings *argv,
							      const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	va_list args;
	va_start(args, format);
	uwf_bytes_vprintf(&text, format, args);
	va_end(args);
	add_word(argv, "-ex");
	add_word(argv, uwf_bytes_text(&text));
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
		add_command(argv, "%s", commands[i]);
}

static void add_run_to_stop(const struct uwf_result *result, struct uwf_strings *argv)
{
	const struct uwf_fault *fault = &result->fault;
	size_t frame = result->verdict == UWF_VERDICT_WRONG ? result->wrong_index : SIZE_MAX;
	switch (choose_stop(result)) {
	case STOP_ENTRY:
		return;
	case STOP_SIGNAL:
		add_command(argv, "catch signal %s", uwf_signal_format(fault->signal).text);
		if (fault->has_addr)
			add_command(argv,
				    "condition $bpnum (unsigned "
				    "long)$_siginfo._sifields._sigfault.si_addr "
				    "== 0x%" PRIx64,
				    fault->addr);
		else if (fault->code)
			add_command(argv, "condition $bpnum $_siginfo.si_code == %d",
				    (int)fault->code);
		break;
	case STOP_ABANDON:
		add_command(argv, "tbreak uwf_current_abandon");
		break;
	case STOP_FRAME:
		add_command(argv, "tbreak *uwf_frame_report");
		add_command(argv, "ignore $bpnum %" PRIu64,
			    uwf_min(frame, uwf_max(result->frame_count, 1) - 1));
		break;
	case STOP_CALL:
		// The worker traps there, to note the callers.
		break;
	}
	add_command(argv, "continue");
}

/** With them a backtrace goes on through the signal frame, into the recorded program. */
static void add_symbols(const struct uwf_layout *layout, const struct uwf_module_files *files,
			struct uwf_strings *argv)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].path && is_plain(files->items[i].path))
			add_command(argv, "add-symbol-file %s -o 0x%" PRIx64, files->items[i].path,
				    layout->placements[i].bias);
}

/** gdb passes on the descriptors that it was started with. As system() does, leaves it Ctrl-C. */
static struct uwf_error *run_in_foreground(char **argv, const int *fds, size_t fd_count)
{
	enum { SPARE_FD = 64 };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < (int)fd_count; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], SPARE_FD + i);
	for (int i = 0; i < (int)fd_count; i++) {
		posix_spawn_file_actions_adddup2(&actions, SPARE_FD + i, UWF_FD_MESSAGES + i);
		posix_spawn_file_actions_addclose(&actions, SPARE_FD + i);
	}
	pid_t pid;
	errno = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	if (errno) {
		struct uwf_error *err = uwf_error_from_errno("cannot run gdb");
		posix_spawn_file_actions_destroy(&actions);
		return uwf_error_hint(err, "Install it: 'apt install gdb'.");
	}
	posix_spawn_file_actions_destroy(&actions);
	struct sigaction old;
	sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &old);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	sigaction(SIGINT, &old, NULL);
	return NULL;
}

struct uwf_error *uwf_debugger_run(const struct uwf_target_spec *spec, struct uwf_case *kase,
				   const struct uwf_result *result,
				   const struct uwf_module_files *files)
{
	UWF_AUTO(uwf_supervisor_deinit) struct uwf_supervisor supervisor;
	UWF_TRY(uwf_supervisor_init(&supervisor, "worker", spec));
	if (supervisor.plugin.arch != uwf_arch_host() ||
	    uwf_plugin_other_build(&supervisor.plugin, spec, kase->snapshot->arch))
		return uwf_error_hint(
			uwf_error_create(
				"this case runs under qemu, where gdb would see only the emulator"),
			"Use --gdb on an %s machine.", kase->snapshot->arch->name);
	UWF_TRY(uwf_deck_fill(&supervisor.deck, &kase, 1));
	uwf_plugin_describe(&supervisor.plugin, spec, supervisor.control);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return uwf_error_from_errno("cannot make a socket for a worker");
	supervisor.socket_fd = ends[0];
	UWF_AUTO(uwf_fd_close) int worker_end = ends[1];
	// The worker finds its one job waiting, and ends after it.
	uwf_supervisor_send(&supervisor,
			    (struct uwf_message){UWF_MESSAGE_RUN, UWF_RUN_PATIENT, 0, 1});
	shutdown(supervisor.socket_fd, SHUT_WR);

	UWF_AUTO(uwf_strings_deinit) struct uwf_strings argv = {0};
	// A module from a case could hold a script for gdb.
	static const char *const start[] = {"gdb", "-q", "-iex", "set auto-load no"};
	for (size_t i = 0; i < UWF_COUNT(start); i++)
		add_word(&argv, start[i]);
	add_run_to_entry(&argv);
	add_run_to_stop(result, &argv);
	add_symbols(kase->snapshot->layout, files, &argv);
	add_word(&argv, "--args");
	UWF_TRY(uwf_launch_plan(&supervisor, &argv));
	uwf_strings_add(&argv, NULL);
	const int fds[] = {worker_end, supervisor.deck.modules_fd, supervisor.deck.cases_fd,
			   supervisor.control_fd};
	return run_in_foreground(argv.items, fds, UWF_COUNT(fds));
}
