#include "replay/worker/program.h"

#include "core/branch/edited_packets.h"
#include "core/child.h"
#include "core/file.h"
#include "core/observer.h"
#include "core/random.h"
#include "core/text.h"
#include "replay/worker/current.h"
#include "replay/worker/decoding.h"
#include "replay/worker/link.h"
#include "replay/worker/program_output.h"
#include "replay/worker/program_usage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { TICK_MS = 20, OUTPUT_MAX_SIZE = 128 << 20, MESSAGES_KEPT_SIZE = 64 << 10 };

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
		uwf_link_fail("cannot write the program's input: %s", strerror(errno));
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

static void become(pid_t parent)
{
	setpgid(0, 0);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(program.fds[fd], fd);
	for (int fd = UWF_FD_MESSAGES; fd <= UWF_FD_CONTROL; fd++)
		close(fd);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
		execv(program.path, program.argv);
}

static pid_t start(void)
{
	int failure[2], number = 0;
	pid_t parent = getpid(), pid = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
	if (pid < 0)
		uwf_link_fail("cannot start %s: %s", program.path, strerror(errno));
	if (pid == 0) {
		become(parent);
		number = errno;
		_exit(write(failure[1], &number, sizeof(number)) > 0 ? 127 : 126);
	}
	close(failure[1]);
	if (TEMP_FAILURE_RETRY(read(failure[0], &number, sizeof(number))) > 0)
		uwf_link_fail("cannot run %s: %s", program.path, strerror(number));
	close(failure[0]);
	return pid;
}

/** Leaving it unreaped keeps its id, and so its group's, from being reused. */
static bool has_ended(pid_t pid)
{
	siginfo_t info = {0};
	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/** Waits for the program's end, or judges it for going past a limit. */
static void watch(pid_t pid, size_t input_size)
{
	struct uwf_control *control = uwf_current.control;
	UWF_AUTO(uwf_fd_close) int end_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct uwf_program_usage usage = {.group = pid, .checked_at = uwf_clock_seconds()};
	// A long trace is no hang, so each MiB gets the time limit once more.
	uint64_t limit_ms = control->timeout_ms * (1 + (input_size >> 20));
	while (uwf_current.outcome.verdict == UWF_VERDICT_OK) {
		poll(&(struct pollfd){end_fd, POLLIN, 0}, 1, end_fd < 0 ? 1 : TICK_MS);
		control->beat++;
		if (has_ended(pid))
			return;
		uwf_program_usage_update(&usage);
		if (usage.memory_size > control->memory_limit_size)
			uwf_current_judge(UWF_VERDICT_OOM, 0,
					  "its memory grew past the limit of %" PRIu64 " MiB",
					  control->memory_limit_size >> 20);
		else if (size_of(FILE_OUTPUT) + size_of(FILE_MESSAGES) > OUTPUT_MAX_SIZE)
			uwf_current_judge(UWF_VERDICT_LOOP, 0, "it printed more than %d MiB",
					  OUTPUT_MAX_SIZE >> 20);
		else if (usage.seconds * 1000 >= (double)limit_ms)
			uwf_current_judge(UWF_VERDICT_HANG, 0, "it did not end in time");
	}
}

static bool is_allowed(int exit_status)
{
	char wanted[16], list[sizeof(uwf_current.control->allowed_calls) + 2];
	snprintf(wanted, sizeof(wanted), ",%d,", exit_status);
	snprintf(list, sizeof(list), ",%s,", uwf_current.control->allowed_calls);
	return strstr(list, wanted) || strstr(list, ",all,");
}

static void judge_failure(int status)
{
	static char subject[160];
	const char *messages = read_back(FILE_MESSAGES, MESSAGES_KEPT_SIZE);
	UWF_AUTO(uwf_freep) char *place = uwf_program_failure_place(messages);
	UWF_AUTO(uwf_freep) char *last_words = uwf_program_last_words(messages);
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	uint32_t signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
	int length =
		signal ? snprintf(subject, sizeof(subject), "%s", uwf_signal_format(signal).text)
		       : snprintf(subject, sizeof(subject), "exit-%d", WEXITSTATUS(status));
	if (place)
		snprintf(subject + length, sizeof(subject) - (size_t)length, ":%s", place);
	uint64_t key = 0;
	for (const char *letter = subject; *letter; letter++)
		key = uwf_mix(key, (uint8_t)*letter);
	uwf_current.outcome.subject = subject;
	uwf_current.outcome.fault.signal = signal;
	uwf_current_judge(UWF_VERDICT_CRASH, key, "the program %s%s%s", end,
			  *last_words ? ", after saying: " : "", last_words);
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
	pid_t pid = start();
	watch(pid, input->size);
	int status = 0;
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (uwf_current.outcome.verdict != UWF_VERDICT_OK)
		return;
	if (WIFEXITED(status) && WEXITSTATUS(status) && is_allowed(WEXITSTATUS(status))) {
		uwf_current_judge(UWF_VERDICT_OK, 1, "it refused the trace, with status %d",
				  WEXITSTATUS(status));
	} else if (status) {
		judge_failure(status);
	} else {
		const char *output = read_back(FILE_OUTPUT, 2 * (size_t)OUTPUT_MAX_SIZE);
		uwf_decoding_judge(uwf_program_report_output(output, program.buffer.size));
	}
}

/** Replaces the first @mark in @word by a path to @file, which the program's children can open too.
 */
static bool substitute(char **word, const char *mark, enum file file)
{
	char *at = strstr(*word, mark);
	if (at)
		*word = uwf_alloc_format("%.*s/proc/%d/fd/%d%s", (int)(at - *word), *word, getpid(),
					 program.fds[file], at + strlen(mark));
	return at;
}

static char *find_program(const char *name)
{
	const char *folders = getenv("PATH");
	UWF_AUTO(uwf_freep) char *list = uwf_alloc_string(folders ? folders : "/usr/bin:/bin");
	for (char *rest = list; rest;) {
		const char *folder = strsep(&rest, ":");
		UWF_AUTO(uwf_freep)
		char *path = strchr(name, '/')
				     ? uwf_alloc_string(name)
				     : uwf_alloc_format("%s/%s", *folder ? folder : ".", name);
		if (access(path, X_OK) == 0 && !uwf_path_is_folder(path))
			return UWF_TAKE(path);
	}
	uwf_link_fail("there is no program %s that can be run", name);
}

struct uwf_target uwf_program_load(const char *command, struct uwf_control *control)
{
	static wordexp_t words;
	if (wordexp(command, &words, WRDE_NOCMD) != 0 || !words.we_wordc)
		uwf_link_fail(
			"it is not one plain command: put pipes and redirections in a script");
	for (size_t i = 0; i < FILE_COUNT; i++)
		if ((program.fds[i] = memfd_create("uwf-program", MFD_CLOEXEC)) < 0)
			uwf_link_fail("cannot make a file in memory: %s", strerror(errno));
	fcntl(program.fds[FILE_OUTPUT], F_SETFL, O_APPEND);
	fcntl(program.fds[FILE_MESSAGES], F_SETFL, O_APPEND);
	program.argv = words.we_wordv;
	program.path = find_program(program.argv[0]);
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
