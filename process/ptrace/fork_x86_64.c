#include "process/ptrace/fork.h"

#include "base/file.h"
#include "process/image.h"
#include "process/maps.h"
#include "process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// In the signal frame: mcontext_t's reserved words, which nothing reads.
enum { FRAME_SPARE_OFF = 240, USER_CS = 0x33 };

/** The trampoline that the handler returns to has one, and is executable. 0 if it is not found. */
static uint64_t find_syscall(pid_t tid, uint64_t sp)
{
	uint64_t restorer = uwf_thread_read_word(tid, sp);
	uint8_t code[16];
	const uint8_t *found =
		memmem(code, uwf_thread_read(tid, restorer, code, sizeof(code)), "\x0f\x05", 2);
	return found ? restorer + (uint64_t)(found - code) : 0;
}

static bool inherits_orphans(struct uwf_tracee *thread, uint32_t pid)
{
	uint64_t addr = thread->regs.rsp + FRAME_SPARE_OFF;
	long old = ptrace(PTRACE_PEEKDATA, thread->tid, addr, NULL);
	bool is_known = UWF_TRACEE_CALL(thread, SYS_prctl, PR_GET_CHILD_SUBREAPER, addr) == 0;
	bool is_reaper = (uint32_t)ptrace(PTRACE_PEEKDATA, thread->tid, addr, NULL);
	ptrace(PTRACE_POKEDATA, thread->tid, addr, old);
	return pid == 1 || !is_known || is_reaper;
}

/** The child has no exit signal, so its parent gets no SIGCHLD and wait() does not see it. */
static int64_t start_child(struct uwf_tracee *parent, uint64_t flags, struct uwf_tracee *child)
{
	int64_t result = UWF_TRACEE_CALL(parent, SYS_clone, flags);
	if (!parent->child)
		return result < 0 ? result : -ECHILD;
	if (uwf_traced_adopt(parent->child, parent->skips_filter) &&
	    uwf_tracee_init(child, parent->child, parent->syscall_addr)) {
		child->skips_filter = parent->skips_filter;
		return result;
	}
	uwf_traced_end(parent->child);
	return -ESRCH;
}

/** Through a go-between that ends at once, so that the program is left with no child at all. */
static int64_t start_orphan(struct uwf_tracee *thread, struct uwf_tracee *orphan)
{
	struct uwf_tracee between;
	int64_t id = start_child(thread, CLONE_VM | CLONE_FILES, &between);
	if (id < 0)
		return id;
	int64_t result = start_child(&between, 0, orphan);
	uwf_traced_end(between.tid);
	UWF_TRACEE_CALL(thread, SYS_wait4, (uint64_t)id, 0, (unsigned)(__WCLONE | WNOHANG));
	return result;
}

/** A fork leaves out what is marked MADV_DONTFORK, as V8's heap is. */
static void supply_unforked(pid_t tid, struct uwf_tracee *copy)
{
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps whole = {0};
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps forked = {0};
	UWF_AUTO(uwf_fd_close) int memory_fd = uwf_proc_open(copy->tid, "mem", O_WRONLY);
	uwf_maps_add_thread(&whole, tid);
	uwf_maps_add_thread(&forked, copy->tid);
	UWF_EACH(entry, whole.entries, whole.count) {
		const struct uwf_mapping *mapping = &entry->mapping;
		struct uwf_range range = mapping->range;
		size_t next = uwf_range_search(forked.entries, forked.count,
					       sizeof(*forked.entries), range.start);
		if (next < forked.count &&
		    forked.entries[next].mapping.range.start < uwf_range_end(range))
			continue;
		uint64_t protection = (mapping->flags & UWF_MAP_READ ? PROT_READ : 0) |
				      (mapping->flags & UWF_MAP_WRITE ? PROT_WRITE : 0) |
				      (mapping->flags & UWF_MAP_EXEC ? PROT_EXEC : 0);
		int64_t addr = UWF_TRACEE_CALL(copy, SYS_mmap, range.start, range.size, protection,
					       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE |
						       MAP_NORESERVE,
					       UINT64_MAX);
		if ((uint64_t)addr == range.start && protection & PROT_READ)
			uwf_image_copy_range(tid, range, true, memory_fd);
	}
}

static struct uwf_error *fork_tracee(struct uwf_tracee *thread, struct uwf_fork *fork)
{
	int64_t result = inherits_orphans(thread, fork->pid)
				 ? start_child(thread, 0, &fork->process)
				 : start_orphan(thread, &fork->process);
	if (result < 0) {
		errno = (int)-result;
		return uwf_error_from_errno("cannot fork the program");
	}
	// Until this is done, the copy holds the program's pipes open and its locks held.
	uwf_traced_isolate(&fork->process);
	supply_unforked(thread->tid, &fork->process);
	return NULL;
}

struct uwf_error *uwf_fork_read_thread(pid_t tid, struct uwf_fork *fork)
{
	if (ptrace(PTRACE_GETREGS, tid, NULL, &fork->regs) != 0 ||
	    !uwf_ptrace_read_mask(tid, &fork->mask))
		return uwf_error_from_errno("cannot read the thread's state");
	if (fork->regs.cs != USER_CS || !find_syscall(tid, fork->regs.rsp))
		return uwf_error_hint(
			uwf_error_create("the handler does not return to an x86-64 trampoline"),
			"Only 64-bit programs can be fuzzed in place.");
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *status = uwf_proc_read(tid, "status", &text);
	uint64_t pid = 0;
	uwf_status_number(status, "Tgid", 10, &pid);
	fork->pid = (uint32_t)uwf_status_inner_id(status, "NStgid", (pid_t)pid);
	fork->tid = (uint32_t)uwf_status_inner_id(status, "NSpid", tid);
	return NULL;
}

struct uwf_error *uwf_fork_create(pid_t pid, pid_t tid, bool skips_filter,
				  struct uwf_fork *fork_out)
{
	struct uwf_fork fork = {0};
	struct uwf_tracee thread;
	UWF_TRY(uwf_fork_read_thread(tid, &fork));
	uint64_t syscall_addr = find_syscall(tid, fork.regs.rsp);
	if (!uwf_tracee_init(&thread, tid, syscall_addr))
		return uwf_error_from_errno("cannot hold the thread's signals back");
	thread.skips_filter = skips_filter;
	struct uwf_error *err = fork_tracee(&thread, &fork);
	ptrace(PTRACE_SETREGS, tid, NULL, &fork.regs);
	uwf_ptrace_write_mask(tid, fork.mask);
	if (thread.was_stopped && !thread.is_gone)
		kill(pid, SIGSTOP);
	if (!err)
		*fork_out = fork;
	return err;
}
