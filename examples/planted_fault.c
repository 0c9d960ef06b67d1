// A routine in assembly that pushes registers and leaves that out of its unwind tables, as glibc
// 2.36's routines for big numbers do. The demo sweeps it where the system's libc has been mended.
#include <stdio.h>

long add_limbs(long left, long right);

__asm__(".text\n"
	".globl add_limbs\n"
	".type add_limbs, %function\n"
	"add_limbs:\n"
	".cfi_startproc\n"
#ifdef __aarch64__
	"stp x0, x30, [sp, #-16]!\n"
	"add x30, x0, x1\n"
	"mov x0, x30\n"
	"ldp x1, x30, [sp], #16\n"
#else
	"push %rdi\n"
	"add %rsi, (%rsp)\n"
	"pop %rax\n"
#endif
	"ret\n"
	".cfi_endproc\n"
	".size add_limbs, . - add_limbs\n");

int main(void)
{
	printf("%ld\n", add_limbs(40, 2));
}
