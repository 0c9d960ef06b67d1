#include "cli/common/console.h"

#include "base/progress.h"
#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TERMINAL_STATUS_SECONDS 0.2
#define LOG_STATUS_SECONDS 2.0

static volatile sig_atomic_t interruption, interrupted_from_terminal, terminal_sharer;

static struct {
	bool is_terminal, status_shown, had_problem;
	double status_at;
	struct uwf_progress progress;
} console;

/** Whether it came from a key, which has sent it to the program that shares the terminal too. */
static bool is_for_sharer(int signal, const siginfo_t *info)
{
	int saved_errno = errno;
	bool is_shared = signal != SIGHUP && info->si_code == SI_KERNEL && terminal_sharer &&
			 getpgid(terminal_sharer) == getpgrp();
	errno = saved_errno;
	return is_shared;
}

static void on_quit(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (is_for_sharer(signal, info))
		return;
	sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	raise(signal);
}

static void on_interrupt(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (is_for_sharer(signal, info))
		return;
	interruption = signal;
	interrupted_from_terminal = info->si_code == SI_KERNEL;
	// A second Ctrl-C ends the program at once. timeout(1) sends its one signal twice.
	if (signal == SIGINT && interrupted_from_terminal)
		sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void on_file_too_large(int signal)
{
	(void)signal;
}

/** A signal that was ignored stays so, as nohup expects and a recorded program would see. */
static void catch_unless_ignored(int signal, const struct sigaction *action)
{
	struct sigaction old;
	if (sigaction(signal, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		sigaction(signal, action, NULL);
}

static bool is_terminal(FILE *stream)
{
	const char *term = getenv("TERM");
	return isatty(fileno(stream)) && term && *term && strcmp(term, "dumb") != 0;
}

const char *uwf_console_style(FILE *stream, enum uwf_style style)
{
	static const char *const sequences[] = {
		[UWF_STYLE_PLAIN] = "\033[0m",
		[UWF_STYLE_STRONG] = "\033[1m",
		[UWF_STYLE_ERROR] = "\033[1;31m",
	};
	const char *refusal = getenv("NO_COLOR");
	return is_terminal(stream) && !(refusal && *refusal) ? sequences[style] : "";
}

void uwf_console_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	static char buffer[64 << 10];
	setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof(buffer));
	console.is_terminal = is_terminal(stderr);
	console.status_at = uwf_clock_seconds();
	struct sigaction action = {.sa_sigaction = on_interrupt,
				   .sa_flags = SA_SIGINFO | SA_RESTART};
	catch_unless_ignored(SIGTERM, &action);
	catch_unless_ignored(SIGHUP, &action);
	catch_unless_ignored(SIGINT, &action);
	catch_unless_ignored(SIGXFSZ, &(struct sigaction){.sa_handler = on_file_too_large});
}

void uwf_console_share_terminal(pid_t pid)
{
	terminal_sharer = pid;
	catch_unless_ignored(SIGQUIT, &(struct sigaction){.sa_sigaction = on_quit,
							  .sa_flags = SA_SIGINFO | SA_RESTART});
}

void uwf_console_interrupt(void)
{
	interruption = SIGTERM;
}

int uwf_console_interruption(bool *from_terminal_out)
{
	*from_terminal_out = interrupted_from_terminal;
	return interruption;
}

static void clear_status(void)
{
	if (console.status_shown)
		fputs("\r\033[K", stderr);
	console.status_shown = false;
}

/** A program that shares our output may have gone back in the file, to finish a header. */
static void begin_line(FILE *stream)
{
	clear_status();
	if (terminal_sharer && stream == stdout)
		lseek(STDOUT_FILENO, 0, SEEK_END);
}

__attribute__((format(printf, 3, 0))) static void put_line(FILE *stream, const char *prefix,
							   const char *format, va_list args)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes escaped = {0};
	uwf_bytes_vprintf(&text, format, args);
	begin_line(stream);
	if (stream == stderr)
		fflush(stdout);
	fprintf(stream, "%s%s\n", prefix, uwf_text_escape(uwf_bytes_text(&text), &escaped));
}

void uwf_print_line(const char *format, ...)
{
	UWF_WITH_ARGS(format, put_line(stdout, "", format, args));
}

void uwf_print_heading(const char *heading)
{
	uwf_print_line("%s", "");
	if (heading)
		uwf_print_line("%s", heading);
}

__attribute__((format(printf, 1, 2))) static void notice(const char *format, ...)
{
	UWF_WITH_ARGS(format, put_line(stderr, "", format, args));
}

__attribute__((format(printf, 1, 2))) static void complain(const char *format, ...)
{
	UWF_FORMAT(prefix, "%sunwindfuzz:%s ", uwf_console_style(stderr, UWF_STYLE_ERROR),
		   uwf_console_style(stderr, UWF_STYLE_PLAIN));
	UWF_WITH_ARGS(format, put_line(stderr, prefix, format, args));
}

static void problem(struct uwf_error *err)
{
	if (!err)
		return;
	console.had_problem = true;
	complain("%s", err->message);
	if (err->hint)
		notice("  %s", err->hint);
	uwf_error_destroy(err);
}

bool uwf_console_had_problem(void)
{
	return console.had_problem;
}

void uwf_print_json(json_t *object)
{
	UWF_AUTO(uwf_freep)
	char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	begin_line(stdout);
	puts(text);
	json_decref(object);
}

void uwf_print_json_text(const struct uwf_bytes *text)
{
	begin_line(stdout);
	fwrite(text->data, 1, text->size, stdout);
	putchar('\n');
}

bool uwf_status_is_due(void)
{
	double now = uwf_clock_seconds();
	if (now - console.status_at <
	    (console.is_terminal ? TERMINAL_STATUS_SECONDS : LOG_STATUS_SECONDS))
		return false;
	console.status_at = now;
	return true;
}

void uwf_status_show(const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	if (!console.is_terminal) {
		notice("%s", uwf_bytes_text(&text));
		return;
	}
	// Cut the line to the window's width, since a wrapped line cannot be erased.
	struct winsize window = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes escaped = {0};
	fflush(stdout);
	fprintf(stderr, "\r\033[K%.*s", window.ws_col ? window.ws_col - 1 : 79,
		uwf_text_escape(uwf_bytes_text(&text), &escaped));
	console.status_shown = true;
}

static void progress(const char *unit, uint64_t done, uint64_t total)
{
	uwf_progress_note(&console.progress, unit, done, total, uwf_clock_seconds());
	if (!uwf_status_is_due())
		return;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_progress_describe(&console.progress, console.status_at, &text);
	uwf_status_show("%s", uwf_bytes_text(&text));
}

static bool interrupted(void)
{
	return interruption;
}

const struct uwf_observer uwf_console = {notice, problem, progress, interrupted};

void uwf_console_finish(void)
{
	clear_status();
	if (fflush(stdout) != 0 || ferror(stdout))
		problem(uwf_error_from_errno("cannot write to standard output"));
}
