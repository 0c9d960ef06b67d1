#include "replay/worker/host.h"

#include "core/arch/arch_aarch64.h"

#include <elf.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { INSTRUCTION_SIZE = 4, STACK_ALIGNMENT = 16 };

// A store of a pair of vectors that moves sp down first.
const uint64_t uwf_host_reach_size = 1024;

static void *handler_return_addr;

struct uwf_frame uwf_host_interrupted(const void *context)
{
	const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
	return (struct uwf_frame){saved->pc, saved->sp};
}

uint64_t uwf_host_fault_addr(const siginfo_t *info, const void *context)
{
	const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
	// An x86-64 CPU does not say which address was beyond its 47 bits, so qemu gives 0.
	if (info->si_addr || !saved->pc)
		return (uint64_t)info->si_addr;
	struct uwf_regs regs = {.value[UWF_AARCH64_SP] = saved->sp};
	memcpy(regs.value, saved->regs, sizeof(saved->regs));
	return uwf_aarch64_access_addr(*(const uint32_t *)saved->pc, &regs);
}

uint64_t uwf_host_thread_at(uint64_t thread_pointer)
{
	// glibc's control block ends where the thread pointer is.
	return thread_pointer - ((uint64_t)__builtin_thread_pointer() - pthread_self());
}

static struct uwf_signal_frame frame_of(const struct uwf_snapshot *view)
{
	return (struct uwf_signal_frame){
		.regs = view->regs,
		.signal_stack = view->signal_stack,
		.xstate = uwf_reader_over(view->xstate.data, view->xstate.size),
	};
}

size_t uwf_host_frame_size(const struct uwf_snapshot *view)
{
	struct uwf_signal_frame frame = frame_of(view);
	return uwf_aarch64_signal_frame_size(&frame) + STACK_ALIGNMENT - 1;
}

struct uwf_delivery uwf_host_build_frame(const struct uwf_snapshot *view, uint8_t *top,
					 void *restorer)
{
	struct uwf_signal_frame frame = frame_of(view);
	uint8_t *end = top - (uintptr_t)top % STACK_ALIGNMENT;
	uint8_t *bytes = end - uwf_aarch64_signal_frame_size(&frame);
	uwf_aarch64_build_signal_frame(&frame, (uint64_t)bytes, bytes);
	handler_return_addr = restorer;
	return (struct uwf_delivery){.sp = bytes,
				     .info = (siginfo_t *)(void *)bytes,
				     .context = bytes + UWF_AARCH64_FRAME_UCONTEXT,
				     .end = end};
}

struct uwf_delivery uwf_host_build_call(uint8_t *top)
{
	handler_return_addr = NULL;
	return (struct uwf_delivery){.sp = memset(top - STACK_ALIGNMENT, 0, STACK_ALIGNMENT),
				     .end = top};
}

void uwf_host_enter(const struct uwf_delivery *delivery, void (*entry)(void))
{
	// A branch through x16 may land wherever a call may.
	register void *sp __asm__("x0") = delivery->sp;
	register void *record __asm__("x1") = delivery->end - UWF_AARCH64_FRAME_RECORD_SIZE;
	register void *return_addr __asm__("x2") = handler_return_addr;
	register void (*target)(void) __asm__("x16") = entry;
	__asm__ volatile("mov sp, x0\n\tmov x29, x1\n\tmov x30, x2\n\tbr x16"
			 :
			 : "r"(sp), "r"(record), "r"(return_addr), "r"(target)
			 : "memory");
	__builtin_unreachable();
}

void uwf_host_end_walks_at(uint64_t entry_sp)
{
	enum { ENTRY_MAX_WORDS = 16 };
	uint64_t *word = (uint64_t *)entry_sp;
	for (size_t i = 0; i < ENTRY_MAX_WORDS; i++) {
		if ((*--word & ~UWF_AARCH64_SIGNATURE_MASK) != (uint64_t)handler_return_addr)
			continue;
		// The caller's frame pointer lies just below the return address.
		word[0] = word[-1] = 0;
		return;
	}
}

void uwf_host_trap(void)
{
	__asm__ volatile("brk #0" : : : "memory");
}

void uwf_host_pass_trap(void *context)
{
	((ucontext_t *)context)->uc_mcontext.pc += INSTRUCTION_SIZE;
}

bool uwf_host_is_import(uint32_t relocation_type)
{
	return relocation_type == R_AARCH64_JUMP_SLOT || relocation_type == R_AARCH64_GLOB_DAT;
}

/**
 * libgcc and LLVM check a signed return address with these two instructions, which nothing but an
 * unwinder uses. The keys that signed it died with the recorded process, so here the check passes.
 */
void uwf_host_adapt_code(void *code, size_t size)
{
	const uint32_t autia1716 = 0xd503219f, autib1716 = 0xd50321df, xpaci_x17 = 0xdac143f1;
	uintptr_t page_size = (uintptr_t)getpagesize();
	uint32_t *word = code, *end = word + size / INSTRUCTION_SIZE;
	for (bool has_keys = getauxval(AT_HWCAP) & HWCAP_PACA; has_keys && word < end; word++) {
		void *page = (void *)((uintptr_t)word & -page_size);
		if ((*word != autia1716 && *word != autib1716) ||
		    mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
			continue;
		*word = xpaci_x17;
		__builtin___clear_cache((char *)word, (char *)(word + 1));
		mprotect(page, page_size, PROT_READ | PROT_EXEC);
	}
}

uint64_t uwf_host_unknown_bits(void)
{
	return getauxval(AT_HWCAP) & HWCAP_PACA ? 0 : UWF_AARCH64_SIGNATURE_MASK;
}

#define TEXT(macro) #macro
#define EXPANDED(macro) TEXT(macro)

enum { THUNK_SIZE = 3 * INSTRUCTION_SIZE };
extern uint8_t thunks[] __attribute__((visibility("hidden")));

// x16 and x17 are free at a call. x8 points at a large result. Hint 34 is `bti c`.
// clang-format off
__asm__(".pushsection .text\n"
	".p2align 4\n"
	"thunks:\n"
	".cfi_startproc\n"
	".set thunk_index, 0\n"
	".rept " EXPANDED(UWF_THUNK_COUNT) "\n"
	"	hint 34\n"
	"	mov w17, #thunk_index\n"
	"	b 1f\n"
	"	.set thunk_index, thunk_index + 1\n"
	".endr\n"
	"1:	stp x29, x30, [sp, #-224]!\n"
	"	.cfi_def_cfa_offset 224\n"
	"	.cfi_offset 29, -224\n"
	"	.cfi_offset 30, -216\n"
	"	mov x29, sp\n"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	"	str x\\n, [sp, #16 + 8 * \\n]\n"
	"	str q\\n, [sp, #96 + 16 * \\n]\n"
	".endr\n"
	"	str x8, [sp, #80]\n"
	"	mov x3, x0\n"
	"	mov x4, x1\n"
	"	mov w0, w17\n"
	"	mov x1, x30\n"
	"	add x2, sp, #224\n"
	"	bl uwf_imports_note\n"
	"	mov x16, x0\n"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	"	ldr x\\n, [sp, #16 + 8 * \\n]\n"
	"	ldr q\\n, [sp, #96 + 16 * \\n]\n"
	".endr\n"
	"	ldr x8, [sp, #80]\n"
	"	ldp x29, x30, [sp], #224\n"
	"	.cfi_restore 29\n"
	"	.cfi_restore 30\n"
	"	.cfi_def_cfa_offset 0\n"
	"	br x16\n"
	".cfi_endproc\n"
	".popsection");
// clang-format on

void *uwf_host_thunk(uint32_t index)
{
	return thunks + (size_t)index * THUNK_SIZE;
}
