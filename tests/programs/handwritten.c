// Functions in assembly, for `record --step`: with right CFI, with wrong CFI, and with none.
#define FUNCTION(name, body)                                                             \
	void name(void);                                                                 \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body \
		"\n.size " #name ", . - " #name)

FUNCTION(right,
	 ".cfi_startproc\npush %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp, -16\nmov %rsp, %rbp\n"
	 "nop\npop %rbp\n.cfi_def_cfa_offset 8\n.cfi_restore rbp\nret\n.cfi_endproc");
// The second push is not described, so the one instruction after it unwinds wrongly.
FUNCTION(forgetful, ".cfi_startproc\npush $0\n.cfi_def_cfa_offset 16\npush $0\npop %rax\npop %rax\n"
		    ".cfi_def_cfa_offset 8\nret\n.cfi_endproc");
FUNCTION(bare, "push $0\npop %rax\nret");

__attribute__((noinline)) void outer(void)
{
	right();
	bare();
	// Asking for the frame address gives this function a frame pointer.
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
}

int main(void)
{
	// Ends the chain of frame records. Some versions of libc leave the address of argv here.
	__asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
	outer();
	forgetful();
	return 0;
}
