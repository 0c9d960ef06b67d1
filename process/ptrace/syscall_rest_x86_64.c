#include "process/ptrace/syscall_rest.h"

#include "base/range.h"
#include "base/text.h"
#include "process/proc.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

// The kernel's MAX_RW_COUNT, and the numbers of /dev/zero, /dev/full, /dev/random and /dev/urandom.
enum { TRANSFER_MAX_SIZE = 0x7ffff000, MEMORY_MAJOR = 1 };
enum { ENDLESS_MINORS = 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9 };

/** A call whose first argument is a descriptor, and whose second leads to the bytes. */
static const struct transfer {
	unsigned number;
	/** The call that does the same with one buffer. */
	unsigned plain_number;
	enum { BUFFER, VECTOR, MESSAGE } form;
} transfers[] = {
	{SYS_write, SYS_write, BUFFER},	      {SYS_writev, SYS_write, VECTOR},
	{SYS_sendto, SYS_sendto, BUFFER},     {SYS_sendmsg, SYS_sendto, MESSAGE},
	{SYS_recvfrom, SYS_recvfrom, BUFFER}, {SYS_recvmsg, SYS_recvfrom, MESSAGE},
	{SYS_read, SYS_read, BUFFER},	      {SYS_readv, SYS_read, VECTOR},
	{SYS_pread64, SYS_read, BUFFER},      {SYS_preadv, SYS_read, VECTOR},
	{SYS_preadv2, SYS_read, VECTOR},
};

static char *descriptor_path(pid_t tid, uint64_t fd)
{
	UWF_FORMAT(name, "fd/%u", (unsigned)fd);
	return uwf_proc_path(tid, name);
}

static struct stat examine(pid_t tid, uint64_t fd)
{
	UWF_AUTO(uwf_freep) char *path = descriptor_path(tid, fd);
	struct stat status;
	return stat(path, &status) == 0 ? status : (struct stat){0};
}

/** Only a fatal signal cuts the read of a file short, and pipes and sockets give what they have. */
static bool is_endless_device(pid_t tid, uint64_t fd)
{
	struct stat status = examine(tid, fd);
	return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_MAJOR &&
	       minor(status.st_rdev) < 32 && ENDLESS_MINORS >> minor(status.st_rdev) & 1;
}

/** MSG_WAITALL has no effect on other sockets, where a second call would take another message. */
static bool is_stream_socket(pid_t tid, uint64_t fd)
{
	UWF_AUTO(uwf_freep) char *path = descriptor_path(tid, fd);
	char protocol[32] = "";
	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0);
}

/** What follows the first @done_size bytes, in the buffer where they end. Empty after the last. */
static struct uwf_range rest_of_vector(pid_t tid, uint64_t addr, uint64_t count, uint64_t done_size)
{
	struct iovec buffers[IOV_MAX];
	count = uwf_thread_read(tid, addr, (uint8_t *)buffers,
				uwf_min(count, IOV_MAX) * sizeof(*buffers)) /
		sizeof(*buffers);
	UWF_EACH(buffer, buffers, count) {
		if (done_size < buffer->iov_len)
			return (struct uwf_range){(uint64_t)buffer->iov_base + done_size,
						  buffer->iov_len - done_size};
		done_size -= buffer->iov_len;
	}
	return (struct uwf_range){0};
}

static struct uwf_range rest_of_buffers(pid_t tid, const struct transfer *transfer,
					const struct user_regs_struct *regs)
{
	if (transfer->form == BUFFER)
		return uwf_range_between(regs->rsi + regs->rax, regs->rsi + regs->rdx);
	if (transfer->form == VECTOR)
		return rest_of_vector(tid, regs->rsi, regs->rdx, regs->rax);
	// The kernel has overwritten the size of the room for control messages, so more would be
	// lost.
	struct msghdr message;
	if (uwf_thread_read(tid, regs->rsi, (uint8_t *)&message, sizeof(message)) !=
		    sizeof(message) ||
	    (transfer->number == SYS_recvmsg && message.msg_control))
		return (struct uwf_range){0};
	return rest_of_vector(tid, (uint64_t)message.msg_iov, message.msg_iovlen, regs->rax);
}

static void continue_transfer(pid_t tid, const struct transfer *transfer,
			      struct uwf_syscall_rest *rest)
{
	struct user_regs_struct *regs = &rest->regs;
	struct uwf_range left = rest_of_buffers(tid, transfer, regs);
	uint64_t flags = transfer->form == MESSAGE ? regs->rdx : regs->r10;
	bool receives = transfer->plain_number == SYS_recvfrom;
	if (!left.size ||
	    (receives && !(flags & MSG_WAITALL && is_stream_socket(tid, regs->rdi))) ||
	    (transfer->plain_number == SYS_read && !is_endless_device(tid, regs->rdi)))
		return;
	rest->size = left.size;
	rest->starts_over = receives && flags & MSG_PEEK;
	regs->orig_rax = transfer->plain_number;
	regs->rsi = left.start;
	regs->rdx = left.size;
	// The first call has dealt with the peer's address. read() and write() ignore these.
	regs->r10 = flags;
	regs->r8 = regs->r9 = 0;
}

static uint64_t reduce(unsigned long long *size, uint64_t done_size)
{
	return *size -= uwf_min(*size, done_size);
}

bool uwf_syscall_find_rest(pid_t tid, const struct user_regs_struct *returned,
			   struct uwf_syscall_rest *rest_out)
{
	uint64_t number = returned->orig_rax, done_size = returned->rax;
	if (!done_size || done_size >= TRANSFER_MAX_SIZE)
		return false;
	struct uwf_syscall_rest rest = {.regs = *returned};
	const struct transfer *transfer =
		UWF_FIND(item, transfers, UWF_COUNT(transfers), item->number == number);
	if (transfer) {
		continue_transfer(tid, transfer, &rest);
	} else if (number == SYS_getrandom) {
		rest.regs.rdi += done_size;
		rest.size = reduce(&rest.regs.rsi, done_size);
	} else if (number == SYS_copy_file_range) {
		// The kernel has moved the offsets, as it has for sendfile().
		rest.size = reduce(&rest.regs.r8, done_size);
	} else if (number == SYS_sendfile && !S_ISFIFO(examine(tid, returned->rdi).st_mode)) {
		rest.size = reduce(&rest.regs.r10, done_size);
	}
	if (rest.size)
		*rest_out = rest;
	return rest.size;
}
