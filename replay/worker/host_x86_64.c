#include "replay/worker/host.h"

#include "core/arch/arch_x86_64.h"

#include <elf.h>
#include <string.h>
#include <ucontext.h>

const uint64_t uwf_host_reach_size = UWF_WORD_SIZE;

struct uwf_frame uwf_host_interrupted(const void *context)
{
	const greg_t *regs = ((const ucontext_t *)context)->uc_mcontext.gregs;
	return (struct uwf_frame){(uint64_t)regs[REG_RIP], (uint64_t)regs[REG_RSP]};
}

uint64_t uwf_host_fault_addr(const siginfo_t *info, const void *context)
{
	(void)context;
	return (uint64_t)info->si_addr;
}

uint64_t uwf_host_thread_at(uint64_t thread_pointer)
{
	return thread_pointer;
}

uint64_t uwf_host_unknown_bits(void)
{
	return 0;
}

void uwf_host_adapt_code(void *code, size_t size)
{
	(void)code, (void)size;
}

size_t uwf_host_frame_size(const struct uwf_snapshot *view)
{
	struct uwf_signal_frame frame = {.xstate.size = view->xstate.size};
	return uwf_x86_64_signal_frame_size(&frame) + 63;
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
				     bytes + UWF_X86_64_FRAME_UCONTEXT,
				     bytes + uwf_x86_64_signal_frame_size(&frame)};
}

struct uwf_delivery uwf_host_build_call(uint8_t *top)
{
	return (struct uwf_delivery){.sp = memset(top - UWF_WORD_SIZE, 0, UWF_WORD_SIZE),
				     .end = top};
}

void uwf_host_enter(const struct uwf_delivery *delivery, void (*entry)(void))
{
	__asm__ volatile("mov %0, %%rsp\n\tjmp *%1" : : "r"(delivery->sp), "r"(entry) : "memory");
	__builtin_unreachable();
}

void uwf_host_end_walks_at(uint64_t entry_sp)
{
	uwf_le_store((uint8_t *)entry_sp, 0, UWF_WORD_SIZE);
}

void uwf_host_trap(void)
{
	__asm__ volatile("int3" : : : "memory");
}

void uwf_host_pass_trap(void *context)
{
	// The saved pc is past the instruction already.
	(void)context;
}

bool uwf_host_is_import(uint32_t relocation_type)
{
	return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

#define TEXT(macro) #macro
#define EXPANDED(macro) TEXT(macro)

enum { THUNK_SIZE = 16 };
extern uint8_t thunks[] __attribute__((visibility("hidden")));

// r11 is free at a call. rax counts the vector arguments of a variadic one.
__asm__(".pushsection .text\n"
	".p2align 4\n"
	"thunks:\n"
	".cfi_startproc\n"
	".set thunk_index, 0\n"
	".rept " EXPANDED(UWF_THUNK_COUNT) "\n"
					   "	mov $thunk_index, %r11d\n"
					   "	jmp 1f\n"
					   "	.p2align 4\n"
					   "	.set thunk_index, thunk_index + 1\n"
					   ".endr\n"
					   "1:\n"
					   ".irp reg, rdi, rsi, rdx, rcx, r8, r9, rax\n"
					   "	push %\\reg\n"
					   "	.cfi_adjust_cfa_offset 8\n"
					   ".endr\n"
					   "	sub $128, %rsp\n"
					   "	.cfi_adjust_cfa_offset 128\n"
					   ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
					   "	movups %xmm\\n, 16 * \\n(%rsp)\n"
					   ".endr\n"
					   "	mov %rdi, %rcx\n"
					   "	mov %rsi, %r8\n"
					   "	mov %r11d, %edi\n"
					   "	lea 184(%rsp), %rdx\n"
					   "	mov (%rdx), %rsi\n"
					   "	call uwf_imports_note\n"
					   "	mov %rax, %r11\n"
					   ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
					   "	movups 16 * \\n(%rsp), %xmm\\n\n"
					   ".endr\n"
					   "	add $128, %rsp\n"
					   "	.cfi_adjust_cfa_offset -128\n"
					   ".irp reg, rax, r9, r8, rcx, rdx, rsi, rdi\n"
					   "	pop %\\reg\n"
					   "	.cfi_adjust_cfa_offset -8\n"
					   ".endr\n"
					   "	jmp *%r11\n"
					   ".cfi_endproc\n"
					   ".popsection");

void *uwf_host_thunk(uint32_t index)
{
	return thunks + (size_t)index * THUNK_SIZE;
}
