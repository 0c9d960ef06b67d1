// A native target: unwindfuzz calls it as a signal handler. Put your own walk in place of this one.
#define _GNU_SOURCE 1
#include "unwindfuzz.h"
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!context)
		return;
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t record[2] = {(uint64_t)regs[REG_RBP], (uint64_t)regs[REG_RIP]}, fp = 0;
	int saved_errno = errno;
	struct iovec to = {record, sizeof(record)}, from = to;
	while (uwf_frame_report(record[1], 0) && record[0] > fp) {
		from.iov_base = (void *)(fp = record[0]);
		if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != sizeof(record))
			break;
	}
	errno = saved_errno;
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .flags = UWF_TARGET_NEEDS_FRAME_POINTERS, .handler = handler};
