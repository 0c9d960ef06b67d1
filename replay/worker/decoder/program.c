#include "replay/worker/decoder/program.h"

#include "base/file.h"
#include "base/text.h"
#include "core/branch/edited_packets.h"
#include "process/child.h"
#include "process/program.h"
#include "replay/program_end.h"
#include "replay/worker/channel.h"
#include "replay/worker/current.h"
#include "replay/worker/decoder/decoding.h"
#include "replay/worker/decoder/program_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { MESSAGES_KEPT_SIZE = 64 << 10 };

enum file { FILE_TRACE, FILE_OUTPUT, FILE_MESSAGES, FILE_CODE, FILE_COUNT };

static struct {
	char *path, **argv;
	int fds[FILE_COUNT];
	bool reads_packets;
	struct uwf_bytes buffer;
} program;

static void fill(enum file file, const struct uwf_bytes *bytes)
{
	if (ftruncate(program.fds[file], 0) != 0 || lseek(program.fds[file], 0, SEEK_SET) != 0 ||
	    !uwf_fd_write_at(program.fds[file], bytes->data, bytes->size, 0))
		uwf_channel_fail("cannot write the program's input: %s", strerror(errno));
}

static size_t size_of(enum file file)
{
	off_t size = lseek(program.fds[file], 0, SEEK_END);
	return size < 0 ? 0 : (size_t)size;
}

/** The last @max_size bytes at most, as text. */
static char *read_back(enum file file, size_t max_size)
{
	size_t size = size_of(file), kept_size = uwf_min(size, max_size);
	program.buffer.size = 0;
	if (!uwf_fd_read_at(program.fds[file], uwf_bytes_extend(&program.buffer, kept_size),
			    kept_size, size - kept_size))
		program.buffer.size = 0;
	return uwf_bytes_text(&program.buffer);
}

static pid_t start(void)
{
	// The worker's own descriptors follow the standard ones, and are closed.
	const int fds[] = {program.fds[FILE_TRACE],
			   program.fds[FILE_OUTPUT],
			   program.fds[FILE_MESSAGES],
			   -1,
			   -1,
			   -1,
			   -1};
	struct uwf_launch launch = {.argv = (const char *const *)program.argv,
				    .role = UWF_LAUNCH_HELPER,
				    .fds = fds,
				    .fd_count = UWF_COUNT(fds)};
	pid_t pid = 0;
	struct uwf_error *err = uwf_launch(&launch, &pid);
	if (err)
		uwf_channel_fail("%s", err->message);
	return pid;
}

/** Waits for the program's end, or notes the limit that it has gone past. */
static void watch(pid_t pid, size_t input_size, struct uwf_observation *seen)
{
	struct uwf_control *control = uwf_current.control;
	UWF_AUTO(uwf_fd_close) int end_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct uwf_watchdog watchdog = {
		.watches_group = true, .pid = pid, .checked_at = uwf_clock_seconds()};
	// A long trace is no hang, so each MiB gets the time limit once more.
	uint64_t limit_ms = control->timeout_ms * (1 + (input_size >> 20));
	while (!seen->ending) {
		poll(&(struct pollfd){end_fd, POLLIN, 0}, 1, 2 * UWF_WATCHDOG_TICK_MS);
		control->beat++;
		if (uwf_pid_has_ended(pid))
			return;
		uwf_watchdog_update(&watchdog, pid, 0);
		uwf_program_check_limits(&watchdog, size_of(FILE_OUTPUT) + size_of(FILE_MESSAGES),
					 control->memory_limit_size, limit_ms, seen);
	}
}

static void run_program(const struct uwf_snapshot *view)
{
	// Nothing of the target runs in this process, and its time is watched from here.
	uwf_current.armed = false;
	uwf_current.control->limit_ms = 0;
	const struct uwf_bytes *input = uwf_decoding_begin();
	fill(FILE_TRACE, input);
	program.buffer.size = 0;
	fill(FILE_OUTPUT, &program.buffer);
	fill(FILE_MESSAGES, &program.buffer);
	if (program.reads_packets) {
		uwf_code_write_elf(&view->memory, &program.buffer);
		fill(FILE_CODE, &program.buffer);
	}
	struct uwf_observation *seen = &uwf_current.seen;
	pid_t pid = start();
	watch(pid, input->size, seen);
	int status = uwf_pid_kill(pid);
	if (seen->ending)
		return;
	if (uwf_program_is_allowed(status, uwf_current.control->allowed_calls)) {
		seen->site_key = 1;
		uwf_observation_describe(seen, "it refused the trace, with status %d",
					 WEXITSTATUS(status));
	} else if (status) {
		uwf_program_note_failure(status, read_back(FILE_MESSAGES, MESSAGES_KEPT_SIZE),
					 seen);
	} else {
		const char *output =
			read_back(FILE_OUTPUT, 2 * (size_t)UWF_PROGRAM_OUTPUT_MAX_SIZE);
		uwf_decoding_compare(uwf_program_report_output(output, program.buffer.size));
	}
}

/** Replaces the first @mark in @word with a path that opens @file in any child. */
static bool substitute(char **word, const char *mark, enum file file)
{
	char *at = strstr(*word, mark);
	if (at)
		*word = uwf_alloc_format("%.*s/proc/%d/fd/%d%s", (int)(at - *word), *word, getpid(),
					 program.fds[file], at + strlen(mark));
	return at;
}

struct uwf_target uwf_program_load(const char *command, struct uwf_control *control)
{
	static wordexp_t words;
	if (wordexp(command, &words, WRDE_NOCMD) != 0 || !words.we_wordc)
		uwf_channel_fail(
			"it is not one plain command: put pipes and redirections in a script");
	for (size_t i = 0; i < FILE_COUNT; i++)
		if ((program.fds[i] = memfd_create("uwf-program", MFD_CLOEXEC)) < 0)
			uwf_channel_fail("cannot make a file in memory: %s", strerror(errno));
	fcntl(program.fds[FILE_OUTPUT], F_SETFL, O_APPEND);
	fcntl(program.fds[FILE_MESSAGES], F_SETFL, O_APPEND);
	program.argv = words.we_wordv;
	program.path = uwf_program_find(program.argv[0]);
	if (!program.path || uwf_path_is_folder(program.path))
		uwf_channel_fail("there is no program %s that can be run", program.argv[0]);
	for (char **word = program.argv + 1; *word; word++) {
		substitute(word, "@@", FILE_TRACE);
		program.reads_packets |= substitute(word, "@pt@", FILE_TRACE);
		program.reads_packets |= substitute(word, "@code@", FILE_CODE);
	}
	control->flags = UWF_TARGET_STATELESS |
			 (program.reads_packets ? UWF_TARGET_READS_PACKETS : UWF_TARGET_READS_TEXT);
	snprintf(control->name, sizeof(control->name), "%s", uwf_path_name(program.path));
	snprintf(control->library_path, sizeof(control->library_path), "%s", program.path);
	return (struct uwf_target){.flags = control->flags, .unwind = run_program};
}
