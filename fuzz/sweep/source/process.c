#include "fuzz/sweep/source/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/** The file stays with the memory that it was opened for, even when the process calls exec. */
static size_t read_memory(void *context, uint64_t addr, uint8_t *buf, size_t size)
{
	ssize_t done = addr <= INT64_MAX ? pread(((struct uwf_live_process *)context)->memory_fd,
						 buf, size, (off_t)addr)
					 : -1;
	return done > 0 ? (size_t)done : 0;
}

static void write_code(struct uwf_space *space, const struct uwf_breakpoint_change *changes,
		       size_t count, struct uwf_range range, const uint8_t *bytes)
{
	(void)changes, (void)count;
	struct uwf_live_process *process = (struct uwf_live_process *)space;
	uint8_t byte;
	if (bytes && !uwf_fd_write_at(process->memory_fd, bytes, range.size, range.start) &&
	    read_memory(process, range.start, &byte, 1))
		uwf_sweep_fail(
			process->sweep,
			uwf_error_hint(uwf_error_create("cannot plant a breakpoint in process %d",
							process->pid),
				       "The kernel must not have proc_mem.force_override=never."));
}

struct uwf_live_process *uwf_live_process_create(struct uwf_sweep *sweep, pid_t pid,
						 const struct uwf_live_process *parent)
{
	struct uwf_live_process *process = uwf_alloc(1, sizeof(*process));
	process->space = (struct uwf_space){
		&sweep->code, {process, .read = read_memory}, .write = write_code};
	process->sweep = sweep;
	process->pid = process->tid = pid;
	process->is_stale = true;
	process->memory_fd = uwf_proc_open(pid, "mem", O_RDWR);
	if (process->memory_fd < 0 && errno != ENOENT && errno != ESRCH &&
	    !(parent && parent->space.is_released)) {
		if (errno == EMFILE)
			uwf_sweep_fail(sweep,
				       uwf_error_from_errno("cannot follow process %d", pid));
		else
			sweep->options->observer->notice(
				"leaving out process %d, which cannot be read", pid);
	}
	if (parent)
		process->signals = parent->signals;
	uwf_space_init(&process->space, parent ? &parent->space : NULL);
	return process;
}

void uwf_live_process_destroy(struct uwf_live_process *process)
{
	uwf_space_deinit(&process->space);
	uwf_fd_close(&process->memory_fd);
	uwf_live_layout_deinit(&process->cache);
	uwf_proc_file_close(&process->maps_file);
	free(process);
}

void uwf_live_process_refresh(struct uwf_live_process *process)
{
	struct uwf_sweep *sweep = process->sweep;
	process->is_stale = false;
	uwf_sweep_fail(sweep, uwf_live_layout_refresh(&sweep->placer, process->tid,
						      &process->maps_file, &process->cache));
	uwf_proc_file_close(&process->maps_file);
	if (process->cache.layout && uwf_layout_link(process->cache.layout, &sweep->modules))
		uwf_space_update(&process->space, process->cache.layout);
}

void uwf_live_process_before_call(struct uwf_live_process *process, const struct uwf_syscall *call)
{
	// Only root could then take the breakpoints out of its children.
	if (call->number != SYS_prctl || call->arguments[0] != PR_SET_DUMPABLE ||
	    call->arguments[1] || !geteuid() || process->space.is_released)
		return;
	uwf_space_release(&process->space);
	process->sweep->options->observer->notice(
		"process %d has made itself undumpable, so only root can sweep the rest of it",
		process->pid);
}

void uwf_live_process_after_call(struct uwf_live_process *process, const struct uwf_syscall *call)
{
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_munmap:
	case SYS_mremap:
		break;
	case SYS_brk:
	case SYS_madvise:
	case SYS_shmat:
	case SYS_shmdt:
		process->is_stale = true;
		return;
	default:
		return;
	}
	process->is_stale = true;
	const struct uwf_layout *layout = process->space.layout;
	bool is_of_file = call->number == SYS_mmap
				  ? !(arguments[3] & MAP_ANONYMOUS)
				  : layout && uwf_layout_find_placement(layout, arguments[0]);
	if ((is_of_file && arguments[2] & PROT_EXEC) ||
	    uwf_space_has_code_in(&process->space, (struct uwf_range){arguments[0], arguments[1]}))
		uwf_live_process_refresh(process);
}

struct uwf_snapshot *uwf_live_process_snapshot(struct uwf_live_process *process,
					       const struct uwf_regs *regs,
					       enum uwf_stack_extent extent)
{
	// The main stack grows with no system call.
	const struct uwf_arch *arch = uwf_arch_host();
	uint64_t lowest_addr = regs->value[arch->sp_reg] - arch->red_zone_size;
	if (process->is_stale || !process->cache.layout ||
	    !uwf_layout_find_mapping(process->cache.layout, lowest_addr))
		uwf_live_process_refresh(process);
	return process->sweep->err
		       ? NULL
		       : uwf_live_snapshot_in(&process->cache, process->tid, regs, extent);
}
