// Frames that GCC describes in unusual ways.
#include <alloca.h>

#define SEPARATE __attribute__((noinline, used))

static void *landing[5];
static volatile long sink;

static SEPARATE void use(void *aligned, void *sized)
{
	sink = (long)aligned + (long)sized;
}

static SEPARATE long realigns(long size)
{
	_Alignas(64) char aligned[64];
	use(aligned, alloca((unsigned long)size + 1));
	use(aligned, 0);
	return size;
}

static SEPARATE void jumps(void)
{
	__asm__ volatile("" ::: "memory");
	__builtin_longjmp(landing, 1);
}

static SEPARATE void lands(void)
{
	// With no frame pointer here, the tables of the jump would really be wrong.
	sink = (long)__builtin_frame_address(0);
	if (__builtin_setjmp(landing))
		return;
	__asm__ volatile("mov $7, %%ebx" ::: "rbx");
	jumps();
}

// As in much code with no frame pointers, rbp holds a number.
void with_number_in_rbp(int number);
__asm__(".pushsection .text; with_number_in_rbp: .cfi_startproc\n"
	"push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset %rbp, -16\n"
	"mov %edi, %ebp; mov $9, %edi; call realigns\n"
	"pop %rbp; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc; .popsection");

// Its own CFA is an expression of rbp, which the other loses.
static SEPARATE void realigns_too(long size)
{
	_Alignas(64) char aligned[64];
	use(aligned, alloca((unsigned long)size + 1));
	sink = realigns(size);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 2)
		return realigns_too(argc), 0;
	with_number_in_rbp(argc == 1 ? 0x423000 : 0);
	lands();
	return 0;
}
