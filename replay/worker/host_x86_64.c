#include "replay/worker/host.h"

#include "core/arch_x86_64.h"

#include <ucontext.h>

struct uwf_frame uwf_host_interrupted(const void *context)
{
	const greg_t *regs = ((const ucontext_t *)context)->uc_mcontext.gregs;
	return (struct uwf_frame){(uint64_t)regs[REG_RIP], (uint64_t)regs[REG_RSP]};
}

struct uwf_delivery uwf_host_build_frame(const struct uwf_snapshot *view, uint8_t *top,
					 void *restorer)
{
	struct uwf_signal_frame frame = {
		.regs = view->regs,
		.signal_stack = view->signal_stack,
		.xstate = uwf_reader_over(view->xstate.data, view->xstate.size),
	};
	uint8_t *xstate = top - (uwf_x86_64_signal_frame_size(&frame) - UWF_X86_64_FRAME_SIZE);
	uint8_t *bytes = xstate - (uintptr_t)xstate % 64 - UWF_X86_64_FRAME_SIZE;
	uwf_x86_64_build_signal_frame(&frame, (uint64_t)bytes, bytes);
	uwf_le_store(bytes, (uint64_t)restorer, UWF_WORD_SIZE);
	return (struct uwf_delivery){bytes, (siginfo_t *)(void *)(bytes + UWF_X86_64_FRAME_SIGINFO),
				     bytes + UWF_X86_64_FRAME_UCONTEXT};
}

void uwf_host_enter(void *sp, void (*entry)(void))
{
	__asm__ volatile("mov %0, %%rsp\n\tjmp *%1" : : "r"(sp), "r"(entry) : "memory");
	__builtin_unreachable();
}
