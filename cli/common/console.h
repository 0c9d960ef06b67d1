/** Standard output and standard error. Whatever passes through here cannot control a terminal. */
#pragma once

#include "base/bytes.h"
#include "base/observer.h"
#include "fuzz/output/json_value.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/types.h>

/** Sets up the locale, and makes SIGINT, SIGTERM and SIGHUP ask the work to wind up. */
void uwf_console_init(void);

extern const struct uwf_observer uwf_console;

/** Whether a problem has been reported, which makes the exit status 2. */
bool uwf_console_had_problem(void);

/** The signal that interrupted the work, or 0, and whether a terminal sent it to the whole job. */
int uwf_console_interruption(bool *from_terminal_out);

/**
 * Leaves Ctrl-C and Ctrl-\ to the child @pid, for as long as it lives and is in this process's job.
 * They end it, unless it handles them.
 */
void uwf_console_share_terminal(pid_t pid);

/** Does what SIGTERM would. Safe in a signal handler. */
void uwf_console_interrupt(void);

enum uwf_style { UWF_STYLE_PLAIN, UWF_STYLE_STRONG, UWF_STYLE_ERROR };

/** What switches @stream to @style: nothing unless it is a terminal and NO_COLOR is empty. */
const char *uwf_console_style(FILE *stream, enum uwf_style style);

/** Prints one line of results. Anything in it that is not printable is shown as \xNN. */
void uwf_print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Prints a blank line, and then @heading unless it is NULL. */
void uwf_print_heading(const char *heading);

/** Prints @object as one line, and releases it. */
void uwf_print_json(json_t *object);

void uwf_print_json_text(const struct uwf_bytes *text);

/** Whether to show progress again: often on a terminal, and seldom elsewhere. */
bool uwf_status_is_due(void);
void uwf_status_show(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Removes the progress line, and reports a failure to write the results. */
void uwf_console_finish(void);
