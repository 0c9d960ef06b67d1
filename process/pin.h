/**
 * Keeps processes that only ever run in turn on one CPU. Waking a process on another, idle CPU can
 * take longer than its turn does, most of all in a virtual machine.
 */
#pragma once

#include <sched.h>
#include <sys/types.h>

/** `{0}` is not pinned. */
struct uwf_pin {
	cpu_set_t before;
};

/** Pins this thread to the one CPU that @pid is bound to, if any. With 0, to the one it is on. */
void uwf_pin_beside(struct uwf_pin *pin, pid_t pid);

/** Pins this thread to number @index of the CPUs that it may use, counting round. */
void uwf_pin_to_nth(struct uwf_pin *pin, size_t index);

/** Moves this thread to the CPU that @tid last ran on, if it may use that. Neither is pinned. */
void uwf_pin_move_beside(pid_t tid);

/** Gives this thread its CPUs back. */
void uwf_pin_release(struct uwf_pin *pin);

/** Has @pid, a process of ours, run where this thread may: pinned or released. */
void uwf_pin_share(pid_t pid);

/** The same, until uwf_pin_return() gives it the CPUs that it had. */
void uwf_pin_borrow(struct uwf_pin *pin, pid_t pid);
void uwf_pin_return(struct uwf_pin *pin, pid_t pid);
