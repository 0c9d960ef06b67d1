#include "replay/worker/hooks/probes.h"

#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/memory/space.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { TOUCHED_MAX_SIZE = 16 << 20 };

static void touch(const void *start, size_t size)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	struct uwf_range range = {(uint64_t)start, uwf_min(size, TOUCHED_MAX_SIZE)};
	if (!uwf_current_is_replaying() || !uwf_range_is_valid(range))
		return;
	for (uint64_t addr = range.start;
	     addr < uwf_range_end(range) && uwf_view_is_mapped(view, addr);
	     addr = uwf_page_floor(addr) + UWF_PAGE_SIZE)
		if (!uwf_space_fault_in(view, addr, false) && !uwf_space_find(addr) &&
		    !uwf_space_is_own(addr))
			uwf_view_note_gap(view, addr);
}

static void touch_each(const struct iovec *parts, unsigned long count)
{
	for (unsigned long i = 0; parts && i < count; i++)
		touch(parts[i].iov_base, parts[i].iov_len);
}

static ssize_t probing_write(int fd, const void *buf, size_t size)
{
	touch(buf, size);
	return write(fd, buf, size);
}

static int probing_mincore(void *start, size_t size, unsigned char *vector)
{
	touch(start, size);
	return mincore(start, size, vector);
}

static int probing_msync(void *start, size_t size, int flags)
{
	touch(start, size);
	return msync(start, size, flags);
}

static int probing_access(const char *path, int mode)
{
	touch(path, 1);
	return access(path, mode);
}

static ssize_t probing_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
			     const struct iovec *remote, unsigned long remote_count,
			     unsigned long flags)
{
	touch_each(remote, remote_count);
	return process_vm_readv(pid, local, local_count, remote, remote_count, flags);
}

static long probing_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_write)
		touch((void *)b, (size_t)c);
	else if (number == SYS_mincore || number == SYS_msync)
		touch((void *)a, (size_t)b);
	else if (number == SYS_rt_sigprocmask)
		touch((void *)b, (size_t)d);
	else if (number == SYS_process_vm_readv)
		touch_each((void *)d, (unsigned long)e);
	return syscall(number, a, b, c, d, e, f);
}

const struct uwf_hook uwf_probe_hooks[] = {
	{"write", probing_write},
	{"mincore", probing_mincore},
	{"msync", probing_msync},
	{"access", probing_access},
	{"process_vm_readv", probing_readv},
	{"syscall", probing_syscall},
	{0},
};
