#include "replay/worker/hooks/probes.h"

#include "core/runtime/pages.h"
#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/hooks/identity.h"
#include "replay/worker/memory/space.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { TOUCHED_MAX_SIZE = 16 << 20 };

static uint32_t flags_at(uint64_t addr)
{
	return uwf_page_flags(&uwf_current.view, addr, (uint64_t)__builtin_frame_address(0));
}

/** Returns whether the page now has the recorded bytes. */
static bool touch_page(uint64_t addr)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	if (!uwf_view_is_mapped(view, addr))
		return false;
	if (uwf_space_fault_in(view, addr, false) || uwf_space_find(addr))
		return true;
	if (!uwf_space_is_own(addr))
		uwf_view_note_gap(view, addr);
	return false;
}

static void touch_as(const void *start, size_t size, bool is_remote)
{
	struct uwf_range range = {(uint64_t)start, uwf_min(size, TOUCHED_MAX_SIZE)};
	if (!uwf_current_is_replaying() || !uwf_range_is_valid(range))
		return;
	for (uint64_t addr = range.start; addr < uwf_range_end(range);
	     addr = uwf_page_floor(addr) + UWF_PAGE_SIZE)
		if ((is_remote && !uwf_current.view.layout->partial &&
		     uwf_page_test(UWF_TEST_REMOTE_READ, flags_at(addr))) ||
		    !touch_page(addr))
			return;
}

static void touch(const void *start, size_t size)
{
	touch_as(start, size, false);
}

/** Whether reading @addr here would not fault. The kernel tries that before it rejects `how`. */
static bool can_read(const void *addr)
{
	int saved_errno = errno;
	touch(addr, 1);
	syscall(SYS_rt_sigprocmask, ~0, (uint64_t)addr & -UWF_WORD_SIZE, NULL, UWF_WORD_SIZE);
	bool is_readable = (uint64_t)addr >= UWF_PAGE_SIZE && errno != EFAULT;
	errno = saved_errno;
	return is_readable;
}

static void touch_each(const struct iovec *parts, size_t count, bool is_remote)
{
	if (!uwf_current_is_replaying() || !count || count > IOV_MAX || !can_read(parts) ||
	    !can_read((const char *)(parts + count) - 1))
		return;
	UWF_EACH(part, parts, count)
		touch_as(part->iov_base, part->iov_len, is_remote);
}

bool uwf_probes_touch_path(const char *path)
{
	for (const char *at = path; uwf_current_is_replaying() && at - path < PATH_MAX;) {
		size_t size = UWF_PAGE_SIZE - (uint64_t)at % UWF_PAGE_SIZE;
		if (!can_read(at))
			return false;
		if (memchr(at, 0, size))
			break;
		at += size;
	}
	return true;
}

/** Whether the case has the answer. If not, the kernel has: the call is bad, or the memory new. */
static bool is_of_case(const void *start)
{
	return uwf_current_is_replaying() && (uint64_t)start % UWF_PAGE_SIZE == 0 &&
	       (uwf_space_find((uint64_t)start) || !uwf_space_is_own((uint64_t)start));
}

/** These need no bytes, so they are answered for uncaptured pages too. @resident may be NULL. */
static int test_pages(enum uwf_page_test test, const void *start, size_t size, uint8_t *resident)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	for (uint64_t off = 0; off < size; off += UWF_PAGE_SIZE) {
		uint64_t addr = (uint64_t)start + off;
		uint32_t flags = flags_at(addr);
		if (off >= TOUCHED_MAX_SIZE ||
		    (!flags && view->layout->partial && uwf_view_is_mapped(view, addr))) {
			uwf_view_note_gap(view, addr);
			break;
		}
		if (uwf_page_test(test, flags)) {
			errno = uwf_page_test(test, flags);
			return -1;
		}
		if (resident)
			*resident++ = uwf_page_is_resident(flags);
	}
	return 0;
}

static int probing_mincore(void *start, size_t size, unsigned char *vector)
{
	return is_of_case(start) ? test_pages(UWF_TEST_MAPPING, start, size, vector)
				 : mincore(start, size, vector);
}

static int probing_msync(void *start, size_t size, int flags)
{
	// With no pages, the kernel only checks the flags.
	return is_of_case(start) && msync(NULL, 0, flags) == 0
		       ? test_pages(UWF_TEST_MAPPING, start, size, NULL)
		       : msync(start, size, flags);
}

static int probing_madvise(void *start, size_t size, int advice)
{
	bool populates = advice == UWF_MADV_POPULATE_READ;
	bool is_hint = advice >= MADV_NORMAL && advice <= MADV_WILLNEED;
	return (populates || is_hint) && is_of_case(start)
		       ? test_pages(populates ? UWF_TEST_POPULATE : UWF_TEST_MAPPING, start, size,
				    NULL)
		       : madvise(start, size, advice);
}

static int probing_posix_madvise(void *start, size_t size, int advice)
{
	int saved_errno = errno;
	int status =
		advice != POSIX_MADV_DONTNEED && probing_madvise(start, size, advice) ? errno : 0;
	errno = saved_errno;
	return status;
}

static int probing_munlock(const void *start, size_t size)
{
	size_t off = (uint64_t)start % UWF_PAGE_SIZE;
	const char *page = (const char *)start - off;
	return is_of_case(page) ? test_pages(UWF_TEST_MAPPING, page, size + off, NULL)
				: munlock(start, size);
}

static int probing_mlock(const void *start, size_t size)
{
	touch(start, size);
	return mlock(start, size);
}

static ssize_t probing_write(int fd, const void *buf, size_t size)
{
	touch(buf, size);
	return write(fd, buf, size);
}

static ssize_t probing_pwrite(int fd, const void *buf, size_t size, off_t off)
{
	touch(buf, size);
	return pwrite(fd, buf, size, off);
}

static ssize_t probing_send(int fd, const void *buf, size_t size, int flags)
{
	touch(buf, size);
	return send(fd, buf, size, flags);
}

static ssize_t probing_writev(int fd, const struct iovec *parts, int count)
{
	touch_each(parts, (size_t)count, false);
	return writev(fd, parts, count);
}

static int probing_access(const char *path, int mode)
{
	uwf_probes_touch_path(path);
	return access(path, mode);
}

static int probing_faccessat(int folder_fd, const char *path, int mode, int flags)
{
	uwf_probes_touch_path(path);
	return faccessat(folder_fd, path, mode, flags);
}

static int probing_stat(const char *path, struct stat *status)
{
	uwf_probes_touch_path(path);
	return stat(path, status);
}

static ssize_t probing_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
			     const struct iovec *remote, unsigned long remote_count,
			     unsigned long flags)
{
	touch_each(remote, remote_count, true);
	return process_vm_readv(uwf_identity_real(pid), local, local_count, remote, remote_count,
				flags);
}

static void touch_arguments(long number, const long *args)
{
	switch (number) {
	case SYS_write:
	case SYS_pwrite64:
	case SYS_sendto:
		touch((void *)args[1], (size_t)args[2]);
		break;
	case SYS_writev:
		touch_each((void *)args[1], (size_t)args[2], false);
		break;
	case SYS_process_vm_readv:
		touch_each((void *)args[3], (size_t)args[4], true);
		break;
	case SYS_rt_sigprocmask:
		touch((void *)args[1], UWF_WORD_SIZE);
		break;
	case SYS_mlock:
		touch((void *)args[0], (size_t)args[1]);
		break;
	case SYS_futex:
		if ((args[1] & FUTEX_CMD_MASK) != FUTEX_WAKE)
			touch((void *)args[0], sizeof(uint32_t));
		break;
#ifdef SYS_access
	case SYS_access:
	case SYS_open:
	case SYS_stat:
		uwf_probes_touch_path((void *)args[0]);
		break;
#endif
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_openat:
	case SYS_newfstatat:
		uwf_probes_touch_path((void *)args[1]);
		break;
	default:
		break;
	}
}

static long probing_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_mincore:
		return probing_mincore((void *)a, (size_t)b, (void *)c);
	case SYS_msync:
		return probing_msync((void *)a, (size_t)b, (int)c);
	case SYS_madvise:
		return probing_madvise((void *)a, (size_t)b, (int)c);
	case SYS_munlock:
		return probing_munlock((void *)a, (size_t)b);
	default:
		touch_arguments(number, (const long[]){a, b, c, d, e});
		return uwf_identity_syscall(number, a, b, c, d, e, f);
	}
}

const struct uwf_hook uwf_probe_hooks[] = {
	{"mincore", probing_mincore},	  {"msync", probing_msync},
	{"madvise", probing_madvise},	  {"posix_madvise", probing_posix_madvise},
	{"munlock", probing_munlock},	  {"mlock", probing_mlock},
	{"write", probing_write},	  {"pwrite", probing_pwrite},
	{"pwrite64", probing_pwrite},	  {"send", probing_send},
	{"writev", probing_writev},	  {"access", probing_access},
	{"faccessat", probing_faccessat}, {"stat", probing_stat},
	{"stat64", probing_stat},	  {"process_vm_readv", probing_readv},
	{"syscall", probing_syscall},	  {0},
};
