// Hand-written functions whose unwind tables are wrong, missing, or right in an unusual way. The
// labels NAME_from and NAME_to mark the instructions at which they are wrong.
	.text

#include "macros.inc"

.macro undeclared_push name
function \name
	.cfi_startproc
	nop
	push %rbx
\name\()_from:
	mov $1, %ebx
	lea (%rdi,%rbx), %rax
	pop %rbx
\name\()_to:
	ret
	.cfi_endproc
end \name
.endm

#ifdef LIBRARY
undeclared_push in_library
#else

// It comes first, so that it directly follows the toolchain's stubs.
function no_tables
	push %rbx
	mov %rdi, %rax
	pop %rbx
	ret
end no_tables

undeclared_push in_thread
undeclared_push in_child
undeclared_push after_exec

// Only the rare side of its branch is wrong.
function rare_branch
	.cfi_startproc
	test %rdi, %rdi
	js 1f
	mov %rdi, %rax
	ret
1:	movq $0x424, -24(%rsp)
	sub $24, %rsp
rare_branch_from:
	movq $0x423, (%rsp)
	add $24, %rsp
rare_branch_to:
	xor %eax, %eax
	ret
	.cfi_endproc
end rare_branch

// Only the last case of its table is wrong.
function rare_case
	.cfi_startproc
	lea cases(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.Lfirst:
	mov $1, %eax
	ret
.Lsecond:
	push $0
rare_case_from:
	pop %rax
rare_case_to:
	ret
	.cfi_endproc
end rare_case
	.section .rodata
	.balign 4
cases:	.long .Lfirst - cases, .Lsecond - cases, 0, 0
	.text

// It tells of the push, but not of where rbp went.
function lost_register
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	mov $0x100, %ebp
lost_register_from:
	lea (%rdi,%rbp), %rax
	pop %rbp
lost_register_to:
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end lost_register

// The rest are right.
function data_among_code
	.cfi_startproc
	mov .Ldata(%rip), %rax
	jmp 1f
.Ldata:	.quad 0x0174c3e8cc55e9eb, 0x9090909090909090
1:	add .Ldata + 8(%rip), %rax
	call 2f
	.cfi_adjust_cfa_offset 8
	.ascii "\xe8text"
2:	pop %rdx
	.cfi_adjust_cfa_offset -8
	movzbl (%rdx), %edx
	add %rdx, %rax
	ret
	.cfi_endproc
end data_among_code

function realigned
	.cfi_startproc
	mov %rsp, %r11
	.cfi_def_cfa_register %r11
	and $-64, %rsp
	sub $64, %rsp
	mov %r11, 8(%rsp)
	// DW_CFA_def_cfa_expression: [rsp + 8] + 8
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	xor %r11d, %r11d
	mov %rdi, %rax
	mov 8(%rsp), %rsp
	// The offset is still that from before the expression.
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc
end realigned

// Its helper returns a value in rbx, by a convention of their own.
function own_convention
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbx, 0
	call helper
	mov %rbx, %rax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	ret
	.cfi_endproc
end own_convention

function helper
	.cfi_startproc
	lea 0x1234(%rdi), %rbx
	nop
	ret
	.cfi_endproc
end helper

// It skips a prefix, as glibc does, and gives the flags as a program sees them.
function odd_instructions
	.cfi_startproc
	test %rdi, %rdi
	je 1f
	lock
1:	incq -8(%rsp)
	pushf
	.cfi_adjust_cfa_offset 8
	popf
	.cfi_adjust_cfa_offset -8
	nop
	pushf
	.cfi_adjust_cfa_offset 8
	pop %rax
	.cfi_adjust_cfa_offset -8
	and $0x100, %eax
	ret
	.cfi_endproc
end odd_instructions
#endif
	.section .note.GNU-stack, "", @progbits
