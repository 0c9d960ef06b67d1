#include "replay/vectors/probe.h"

#include "core/arch/arch_x86_64.h"

#include <string.h>

_Static_assert(offsetof(struct uwf_vector_file, masks) == 2048 &&
		       offsetof(struct uwf_disturbance, spin_count) == 32,
	       "the assembly below has these offsets");

// Plain moves fill and read the registers. XSAVE would share its faults with what is under test.
__asm__(".macro uwf_each_reg store, move, name, count, base_off, size\n"
	"	.irp n, "
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	"	.if \\n < \\count\n"
	"	.if \\store\n"
	"	\\move %\\name\\n, \\base_off + \\n * \\size(%r8)\n"
	"	.else\n"
	"	\\move \\base_off + \\n * \\size(%rdi), %\\name\\n\n"
	"	.endif\n"
	"	.endif\n"
	"	.endr\n"
	".endm\n"
	".macro uwf_hold symbol, move, name, count, mask_move, mask_count\n"
	"	.globl \\symbol\n"
	"	.type \\symbol, @function\n"
	"\\symbol:\n"
	"	.cfi_startproc\n"
	"	endbr64\n"
	"	mov %rsi, %r8\n"
	"	mov %rdx, %r9\n"
	"	mov %rbx, %r10\n"
	"	.cfi_register %rbx, %r10\n"
	"	uwf_each_reg 0, \\move, \\name, \\count, 0, 64\n"
	"	uwf_each_reg 0, \\mask_move, k, \\mask_count, 2048, 8\n"
	"	mov (%r9), %rax\n"
	"	test %rax, %rax\n"
	"	js 1f\n"
	"	mov 8(%r9), %rdi\n"
	"	mov 16(%r9), %rsi\n"
	"	syscall\n"
	"1:	cmpq $0, 24(%r9)\n"
	"	je 2f\n"
	"	xor %eax, %eax\n"
	"	cpuid\n"
	"2:	mov 32(%r9), %rcx\n"
	"3:	sub $1, %rcx\n"
	"	jnc 3b\n"
	"	uwf_each_reg 1, \\move, \\name, \\count, 0, 64\n"
	"	uwf_each_reg 1, \\mask_move, k, \\mask_count, 2048, 8\n"
	"	.ifnc \\name,xmm\n"
	"	vzeroupper\n"
	"	.endif\n"
	"	mov %r10, %rbx\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"	.size \\symbol, . - \\symbol\n"
	".endm\n"
	".pushsection .text\n"
	"uwf_hold uwf_hold_sse, movdqu, xmm, 16, kmovw, 0\n"
	"uwf_hold uwf_hold_avx, vmovdqu, ymm, 16, kmovw, 0\n"
	"uwf_hold uwf_hold_avx512f, vmovdqu64, zmm, 32, kmovw, 8\n"
	"uwf_hold uwf_hold_avx512bw, vmovdqu64, zmm, 32, kmovq, 8\n"
	".popsection\n");

typedef void holder(const struct uwf_vector_file *, struct uwf_vector_file *,
		    const struct uwf_disturbance *);
holder uwf_hold_sse, uwf_hold_avx, uwf_hold_avx512f, uwf_hold_avx512bw;

const struct uwf_vector_probe *uwf_vector_probe_host(void)
{
	static const struct uwf_vector_probe sse = {"xmm0-15", uwf_hold_sse},
					     avx = {"ymm0-15", uwf_hold_avx},
					     avx512f = {"zmm0-31 and k0-7", uwf_hold_avx512f},
					     avx512bw = {"zmm0-31 and k0-7", uwf_hold_avx512bw};
	if (__builtin_cpu_supports("avx512f"))
		return __builtin_cpu_supports("avx512bw") ? &avx512bw : &avx512f;
	return __builtin_cpu_supports("avx") ? &avx : &sse;
}

/** An XSAVE area in which the opmasks follow the ymm halves, whatever this CPU's own is like. */
enum { AREA_SIZE = 2432, AREA_COMPONENTS = 0xe7 };

static void build_area(const struct uwf_vector_file *file, uint8_t area[AREA_SIZE])
{
	memset(area, 0, AREA_SIZE);
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, AREA_COMPONENTS, 8);
	uwf_le_store(area + UWF_XSAVE_HEADER, AREA_COMPONENTS, 8);
	memcpy(area + UWF_XSAVE_YMM_END, file->masks, sizeof(file->masks));
	for (unsigned reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg++)
		for (unsigned lane = 0; lane < UWF_XSTATE_LANE_COUNT; lane++)
			memcpy(uwf_xstate_open_lane(&uwf_arch_x86_64, area, AREA_SIZE, reg, lane),
			       file->vectors[reg] + (size_t)lane * UWF_XSTATE_LANE_SIZE,
			       UWF_XSTATE_LANE_SIZE);
}

void uwf_vector_file_compare(const struct uwf_vector_file *before,
			     const struct uwf_vector_file *after,
			     void (*visit)(void *context, const char *change), void *context)
{
	uint8_t areas[2][AREA_SIZE];
	build_area(before, areas[0]);
	build_area(after, areas[1]);
	uwf_xstate_compare(&uwf_arch_x86_64, uwf_reader_over(areas[0], AREA_SIZE),
			   uwf_reader_over(areas[1], AREA_SIZE), visit, context);
}
