#include "replay/vectors/probe.h"

#include "core/arch/xstate_aarch64.h"

#include <string.h>

_Static_assert(UWF_VECTOR_SIZE == 64 && offsetof(struct uwf_disturbance, spin_count) == 32,
	       "the assembly below has these offsets");

// A system call may clear what SVE adds to these registers, so only the low 128 bits are held. A
// hypervisor traps a `wfe` that would wait, and the kernel's event stream ends it within 100 us.
__asm__(".macro uwf_each_reg move, base\n"
	"	.irp n, "
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	"	\\move q\\n, [\\base, #64 * \\n]\n"
	"	.endr\n"
	".endm\n"
	".macro uwf_each_saved move\n"
	"	\\move d8, d9, [sp]\n"
	"	\\move d10, d11, [sp, #16]\n"
	"	\\move d12, d13, [sp, #32]\n"
	"	\\move d14, d15, [sp, #48]\n"
	".endm\n"
	".pushsection .text\n"
	".p2align 2\n"
	".globl uwf_hold_simd\n"
	".type uwf_hold_simd, %function\n"
	"uwf_hold_simd:\n"
	"	.cfi_startproc\n"
	"	hint 34\n"
	"	sub sp, sp, #64\n"
	"	.cfi_def_cfa_offset 64\n"
	"	uwf_each_saved stp\n"
	"	mov x9, x1\n"
	"	uwf_each_reg ldr, x0\n"
	"	ldr x8, [x2]\n"
	"	tbnz x8, #63, 1f\n"
	"	ldp x0, x1, [x2, #8]\n"
	"	svc #0\n"
	"1:	ldr x10, [x2, #24]\n"
	"	cbz x10, 2f\n"
	"	sevl\n"
	"	wfe\n"
	"	wfe\n"
	"2:	ldr x10, [x2, #32]\n"
	"3:	subs x10, x10, #1\n"
	"	b.hs 3b\n"
	"	uwf_each_reg str, x9\n"
	"	uwf_each_saved ldp\n"
	"	add sp, sp, #64\n"
	"	.cfi_def_cfa_offset 0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size uwf_hold_simd, . - uwf_hold_simd\n"
	".popsection\n");

void uwf_hold_simd(const struct uwf_vector_file *before, struct uwf_vector_file *after,
		   const struct uwf_disturbance *disturbance);

const struct uwf_vector_probe *uwf_vector_probe_host(void)
{
	static const struct uwf_vector_probe simd = {"v0-31", uwf_hold_simd};
	return &simd;
}

void uwf_vector_file_compare(const struct uwf_vector_file *before,
			     const struct uwf_vector_file *after,
			     void (*visit)(void *context, const char *change), void *context)
{
	uint8_t areas[2][UWF_FPSIMD_SIZE] = {0};
	for (size_t reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg++) {
		memcpy(areas[0] + reg * UWF_XSTATE_LANE_SIZE, before->vectors[reg],
		       UWF_XSTATE_LANE_SIZE);
		memcpy(areas[1] + reg * UWF_XSTATE_LANE_SIZE, after->vectors[reg],
		       UWF_XSTATE_LANE_SIZE);
	}
	uwf_xstate_compare(&uwf_arch_aarch64, uwf_reader_over(areas[0], UWF_FPSIMD_SIZE),
			   uwf_reader_over(areas[1], UWF_FPSIMD_SIZE), visit, context);
}
