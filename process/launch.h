/** Starts processes and waits for their end. No other file calls fork() or exec(). */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** As fork(). Unless @death_signal is 0, the child gets that signal when this process ends. */
pid_t uwf_launch_fork(int death_signal);

enum uwf_launch_role {
	/** The user's program. It inherits all of this process's settings, and may outlive it. */
	UWF_LAUNCH_PROGRAM,
	/** The same, but it is killed when this process ends. */
	UWF_LAUNCH_COMPANION,
	/**
	 * A companion that leads its own process group. It has no blocked signals, writes no core,
	 * and gets a random address space.
	 */
	UWF_LAUNCH_HELPER,
};

enum { UWF_LAUNCH_MAX_FDS = 12 };

struct uwf_launch {
	/** Ends with NULL. The first word is looked up in PATH. */
	const char *const *argv;
	enum uwf_launch_role role;
	/** As for uwf_fds_place(). */
	const int *fds;
	size_t fd_count;
	int first_fd;
	/** If set, it is called in the child, just before the exec. */
	void (*prepare)(void *context);
	void *context;
};

/** Returns once the exec has succeeded. */
UWF_CHECKED struct uwf_error *uwf_launch(const struct uwf_launch *launch, pid_t *pid_out);
/**
 * Returns at once. The pipe at @failure_fd_out is closed by the exec, and holds errno, as an int,
 * if the exec fails. The caller closes it.
 */
UWF_CHECKED struct uwf_error *uwf_launch_begin(const struct uwf_launch *launch, pid_t *pid_out,
					       int *failure_fd_out);
/** Runs an interactive program to its end. As with system(), Ctrl-C reaches only the program. */
UWF_CHECKED struct uwf_error *uwf_launch_in_foreground(const struct uwf_launch *launch,
						       int *status_out);

/** What has become of a program that the user had us start. `{0}` stands for no such program. */
struct uwf_program_end {
	/** 0 once it has ended. */
	pid_t running_pid;
	/** Whether it has, and then its status as waitpid() gives it. */
	bool has_status;
	int status;
};

/** Updates @end without waiting. Returns whether the program is still running. */
bool uwf_program_is_running(struct uwf_program_end *end);

/** Whether Ctrl-C has ended it. Whoever watches it stops too, even if its children live on. */
bool uwf_program_was_interrupted(const struct uwf_program_end *end);

/** Copies @fds to the descriptors from @first_fd on. Where one is -1, that descriptor is closed. */
bool uwf_fds_place(const int *fds, size_t count, int first_fd);

/** Does not reap the child, so that its id and its group's cannot be reused yet. */
bool uwf_pid_has_ended(pid_t pid);
/** Waits for a child's end, and returns its status as waitpid() gives it. */
int uwf_pid_reap(pid_t pid);
/** The same, after killing the child and the process group that it leads, if any. */
int uwf_pid_kill(pid_t pid);

/** Ends this process in the way that a child with this status ended. */
void uwf_status_exit(int status) __attribute__((noreturn));
/** "exited with status 3" or "was killed by SIGSEGV". The caller frees it. */
char *uwf_status_describe(int status);

/** Runs this program anew with that limit on its stack. Returns if it has that one, or cannot. */
void uwf_launch_again_with_stack(const char *path, char *const *argv, uint64_t limit_size);
