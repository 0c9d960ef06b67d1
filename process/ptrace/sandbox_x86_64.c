#include "process/ptrace/sandbox.h"

#include "base/file.h"
#include "core/arch/arch_x86_64.h"
#include "process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { PLACE_COUNT = 32, XSAVE_X87_SSE_AVX = 7, XSAVE_UP_TO_AVX512 = 0xe7 };
enum { STASH_OFF = UWF_STUBS_SCRATCH + UWF_PAGE_SIZE };
#define FIRST_PLACE_ADDR UINT64_C(0x660000000000)

extern const uint8_t uwf_stubs_code[] __attribute__((visibility("hidden")));
extern const uint8_t uwf_stubs_code_end[] __attribute__((visibility("hidden")));

// A stub ends in hlt, which faults where it stands. rr would take an int3 for a breakpoint.
// The offsets are those of sandbox.h.
// clang-format off
__asm__(".pushsection .rodata\n"
	".p2align 7\n"
	"uwf_stubs_code:\n"
	"0:	syscall\n"
	"	hlt\n"
	".p2align 7, 0xf4\n"
	"	fxrstor64 0b + 0x1000(%rip)\n"
	"	jmp *%r11\n"
	".p2align 7, 0xf4\n"
	"	xsave64 (%rdi)\n"
	"	hlt\n"
	".p2align 7, 0xf4\n"
	"	xrstor64 (%rdi)\n"
	"	hlt\n"
	".p2align 7, 0xf4\n"
	// uc_mcontext.fpregs, and the components that the kernel says it saved there.
	"	mov 224(%rdx), %rcx\n"
	"	mov 472(%rcx), %eax\n"
	"	mov 476(%rcx), %edx\n"
	"	xrstor64 (%rcx)\n"
	"	hlt\n"
	".p2align 7, 0xf4\n"
	// The block is in the order of enum uwf_x86_64_reg.
	"	lea 0b + 0x1200 + 17 * 8(%rip), %rsp\n"
	"	popfq\n"
	"	lea 0b + 0x1200(%rip), %rsp\n"
	".irp reg, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"	pop %\\reg\n"
	".endr\n"
	"	mov 0b + 0x1200 + 7 * 8(%rip), %rsp\n"
	"	jmp *0b + 0x1200 + 16 * 8(%rip)\n"
	".p2align 7, 0xf4\n"
	"	cmpq $253, 0b + 0x2800(%rip)\n"
	"	jae 1f\n"
	"	push %rdi\n"
	"	push %rsi\n"
	"	push %rax\n"
	"	call *0b + 0x2808(%rip)\n"
	"	lea 0b + 0x2800(%rip), %rdx\n"
	"	incq (%rdx)\n"
	"	mov (%rdx), %rcx\n"
	"	mov %rax, 16(%rdx, %rcx, 8)\n"
	"	pop %rax\n"
	"	pop %rsi\n"
	"	pop %rdi\n"
	"	jmp *16(%rdx)\n"
	"1:	hlt\n"
	".p2align 7, 0xf4\n"
	// It leaves the handler's stack alone, and sp too wherever it may fault.
	".set .Lasked, 0b + 0x2700\n"
	".set .Lnumber, .Lasked + 32\n"
	".set .Lflags, .Lasked + 88\n"
	".set .Lnext_pc, .Lflags + 8\n"
	".macro uwf_restore_caller\n"
	"	lea .Lnumber(%rip), %rsp\n"
	".irp reg, rax, rdi, rsi, rdx, r10, r8, r9\n"
	"	pop %\\reg\n"
	".endr\n"
	"	mov (%rsp), %r11\n"
	"	popfq\n"
	"	mov .Lasked + 24(%rip), %rsp\n"
	".endm\n"
	"	mov %rsp, .Lasked + 24(%rip)\n"
	"	lea .Lnext_pc + 8(%rip), %rsp\n"
	"	push %rcx\n"
	"	pushfq\n"
	".irp reg, r9, r8, r10, rdx, rsi, rdi, rax\n"
	"	push %\\reg\n"
	".endr\n"
	"	mov .Lasked + 24(%rip), %rsp\n"
	"	cmp $512, %rax\n"
	"	jae 5f\n"
	"	lea 0b + 0x1e00(%rip), %rcx\n"
	"	movzbl (%rcx, %rax), %edi\n"
	"	lea 40(, %rdi, 8), %edi\n"
	"	lea .Lasked(%rip), %rsi\n"
	"	xor %r11d, %r11d\n"
	// Mixes the rdi bytes at rsi into r11.
	"2:	movzbl (%rsi), %eax\n"
	"	mov $1, %ecx\n"
	"	cmp $8, %rdi\n"
	"	jb 3f\n"
	"	mov (%rsi), %rax\n"
	"	mov $8, %ecx\n"
	"3:	xor %rax, %r11\n"
	"	movabs $0x9e3779b97f4a7c15, %rax\n"
	"	add %rax, %r11\n"
	".macro uwf_fold shift, factor\n"
	"	mov %r11, %rax\n"
	"	shr $\\shift, %rax\n"
	"	xor %rax, %r11\n"
	"	movabs $\\factor, %rax\n"
	"	imul %rax, %r11\n"
	".endm\n"
	"	uwf_fold 30, 0xbf58476d1ce4e5b9\n"
	"	uwf_fold 27, 0x94d049bb133111eb\n"
	"	uwf_fold 31, 1\n"
	"	add %rcx, %rsi\n"
	"	sub %rcx, %rdi\n"
	"	jnz 2b\n"
	// rdx is the step.
	"	mov %r11d, %eax\n"
	"	and $4095, %eax\n"
	"	shl $6, %eax\n"
	"	lea 0b + 0x14000(%rip), %rdx\n"
	"	add %rax, %rdx\n"
	"	cmp (%rdx), %r11\n"
	"	jne 5f\n"
	"	mov 8(%rdx), %rsi\n"
	"	mov 16(%rdx), %edi\n"
	"	cmpl $0, 20(%rdx)\n"
	"	je 2b\n"
	"	jmp 4f\n"
	"3:	mov 48(%rdx, %rdi), %al\n"
	"	mov %al, (%rsi, %rdi)\n"
	"4:	dec %rdi\n"
	"	jns 3b\n"
	".irp off, 0, 8\n"
	"	mov 24 + \\off(%rdx), %rax\n"
	"	mov %rax, .Lasked + 8 + \\off(%rip)\n"
	".endr\n"
	"	mov 40(%rdx), %rax\n"
	"	mov %rax, .Lnumber(%rip)\n"
	"	uwf_restore_caller\n"
	"	jmp 6f\n"
	"5:	uwf_restore_caller\n"
	"	syscall\n"
	"6:	mov .Lnext_pc(%rip), %rcx\n"
	"	jmp *%rcx\n"
	"uwf_stubs_code_end:\n"
	".popsection");
// clang-format on

struct uwf_sandbox *uwf_sandbox_create_readable(int memory_fd)
{
	struct uwf_sandbox *sandbox = uwf_alloc(1, sizeof(*sandbox));
	sandbox->memory_fd = memory_fd;
	return sandbox;
}

void uwf_sandbox_destroy(struct uwf_sandbox *sandbox)
{
	if (!sandbox)
		return;
	if (sandbox->release)
		sandbox->release(sandbox);
	uwf_fd_close(&sandbox->memory_fd);
	uwf_error_destroy(sandbox->err);
	free(sandbox);
}

void uwf_sandbox_fail(struct uwf_sandbox *sandbox, struct uwf_error *err)
{
	sandbox->err = uwf_error_first(sandbox->err, err);
}

void uwf_sandbox_open_memory(struct uwf_sandbox *sandbox)
{
	if (!sandbox->err && (sandbox->memory_fd = uwf_proc_open(sandbox->pid, "mem", O_RDWR)) < 0)
		sandbox->err =
			uwf_error_from_errno("cannot open the memory of process %d", sandbox->pid);
}

bool uwf_sandbox_read(const struct uwf_sandbox *sandbox, uint64_t addr, void *buf, size_t size)
{
	return !sandbox->err && uwf_fd_read_at(sandbox->memory_fd, buf, size, addr);
}

bool uwf_sandbox_write(const struct uwf_sandbox *sandbox, uint64_t addr, const void *buf,
		       size_t size)
{
	return !sandbox->err && uwf_fd_write_at(sandbox->memory_fd, buf, size, addr);
}

uint64_t uwf_stubs_place(const struct uwf_layout *layout)
{
	for (uint64_t i = 0; i < PLACE_COUNT; i++) {
		uint64_t addr = FIRST_PLACE_ADDR + i * UWF_STUBS_SPAN;
		size_t next = uwf_range_search(layout->mappings, layout->mapping_count,
					       sizeof(*layout->mappings), addr);
		struct uwf_range span = {addr, UWF_STUBS_SPAN};
		if (!uwf_range_overlap(span, layout->stack_growth).size &&
		    (next == layout->mapping_count ||
		     layout->mappings[next].range.start >= uwf_range_end(span)))
			return addr;
	}
	return 0;
}

void uwf_sandbox_install_stubs(struct uwf_sandbox *sandbox)
{
	uint8_t initial_state[UWF_XSAVE_HEADER] = {0};
	uwf_le_store(initial_state, 0x37f, 2);
	uwf_le_store(initial_state + 24, 0x1f80, 4);
	uint64_t addr = sandbox->stubs_addr, no_signals = 0;
	if (!uwf_sandbox_write(sandbox, addr, uwf_stubs_code,
			       (uintptr_t)uwf_stubs_code_end - (uintptr_t)uwf_stubs_code) ||
	    !uwf_sandbox_write(sandbox, addr + UWF_STUBS_DATA, initial_state,
			       sizeof(initial_state)))
		uwf_sandbox_fail(
			sandbox,
			uwf_error_hint(uwf_error_from_errno("cannot write to a copy's code"),
				       "The kernel must not have proc_mem.force_override set."));
	UWF_SANDBOX_CALL(sandbox, SYS_mprotect, addr + UWF_STUBS_SCRATCH,
			 UWF_STUBS_ANSWERS - UWF_STUBS_SCRATCH, PROT_READ | PROT_WRITE);
	UWF_SANDBOX_CALL(sandbox, SYS_rt_sigprocmask, SIG_SETMASK,
			 uwf_sandbox_argument(sandbox, &no_signals, sizeof(no_signals)), 0,
			 sizeof(no_signals));
	// No result may depend on the time stamp counter.
	UWF_SANDBOX_CALL(sandbox, SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
}

static int64_t run_stub(struct uwf_sandbox *sandbox, enum uwf_stub stub, long rax,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	struct uwf_regs saved = sandbox->regs;
	uwf_regs_set_call(&sandbox->regs, uwf_stub_addr(sandbox, stub), rax, arguments);
	// The handler may have set the trap flag.
	sandbox->regs.value[UWF_EFLAGS] = 0x202;
	while (sandbox->resume(sandbox, UWF_SANDBOX_TRUSTED).kind == UWF_HALT_TICK)
		continue;
	int64_t result = sandbox->err ? -ESRCH : (int64_t)sandbox->regs.value[UWF_RAX];
	sandbox->regs = saved;
	return result;
}

int64_t uwf_sandbox_call(struct uwf_sandbox *sandbox, long number,
			 const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	return run_stub(sandbox, UWF_STUB_CALL, number, arguments);
}

uint64_t uwf_sandbox_argument(struct uwf_sandbox *sandbox, const void *bytes, size_t size)
{
	uwf_sandbox_write(sandbox, sandbox->stubs_addr + UWF_STUBS_ARGUMENTS, bytes, size);
	return sandbox->stubs_addr + UWF_STUBS_ARGUMENTS;
}

bool uwf_sandbox_map(struct uwf_sandbox *sandbox, struct uwf_range range, uint64_t protection)
{
	return (uint64_t)UWF_SANDBOX_CALL(sandbox, SYS_mmap, range.start, range.size, protection,
					  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE,
					  UINT64_MAX) == range.start;
}

static void move_vectors(struct uwf_sandbox *sandbox, enum uwf_stub stub, const uint8_t *area)
{
	uint64_t addr = sandbox->stubs_addr + UWF_STUBS_SCRATCH;
	uwf_sandbox_write(sandbox, addr, area, UWF_XSAVE_YMM_END);
	run_stub(sandbox, stub, XSAVE_X87_SSE_AVX, (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){addr});
}

void uwf_sandbox_save_vectors(struct uwf_sandbox *sandbox, uint8_t *area)
{
	move_vectors(sandbox, UWF_STUB_SAVE, memset(area, 0, UWF_XSAVE_YMM_END));
	uwf_sandbox_read(sandbox, sandbox->stubs_addr + UWF_STUBS_SCRATCH, area, UWF_XSAVE_YMM_END);
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, XSAVE_X87_SSE_AVX, UWF_WORD_SIZE);
}

void uwf_sandbox_load_vectors(struct uwf_sandbox *sandbox, const uint8_t *area)
{
	move_vectors(sandbox, UWF_STUB_LOAD, area);
}

void uwf_sandbox_stash_vectors(struct uwf_sandbox *sandbox)
{
	run_stub(sandbox, UWF_STUB_SAVE, XSAVE_UP_TO_AVX512,
		 (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){sandbox->stubs_addr + STASH_OFF});
}

void uwf_sandbox_unstash_vectors(struct uwf_sandbox *sandbox)
{
	run_stub(sandbox, UWF_STUB_LOAD, XSAVE_UP_TO_AVX512,
		 (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){sandbox->stubs_addr + STASH_OFF});
}
