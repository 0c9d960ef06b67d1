/** A seccomp filter may kill a program for a system call that it never makes by itself. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Whether the thread has a filter that this process is not known to have too. */
bool uwf_seccomp_has_own_filter(pid_t tid);
