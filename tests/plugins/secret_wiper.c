// A native target that zeroes the interrupted code's xmm5 if r12 is 1, and its r14 if r12 is 2.
#include "unwindfuzz.h"

#include <string.h>
#include <ucontext.h>

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	uwf_frame_report((uint64_t)saved->gregs[REG_RIP], (uint64_t)saved->gregs[REG_RSP]);
	if (saved->gregs[REG_R12] == 1)
		memset(&saved->fpregs->_xmm[5], 0, sizeof(saved->fpregs->_xmm[5]));
	if (saved->gregs[REG_R12] == 2)
		saved->gregs[REG_R14] = 0;
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "secret_wiper", .handler = handler};
