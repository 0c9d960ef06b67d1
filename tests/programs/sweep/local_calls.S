// Functions that call a place far inside themselves. The labels NAME_from and NAME_to mark the
// instructions at which their tables are wrong.
	.text

#include "macros.inc"

// As in LuaJIT's interpreter, a second entry has only the rules of the finished frame.
function second_entry
	.cfi_startproc
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	movq $0x100, 16(%rsp)
	call second_entry_from
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	ret
	.fill 100, 1, 0xcc
	.cfi_adjust_cfa_offset 24
second_entry_from:
	nop
	sub $24, %rsp
second_entry_to:
	nop
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	ret
	.cfi_endproc
end second_entry

// The call only finds the data, and the tables do not tell of what it pushes.
function over_data
	.cfi_startproc
	push $0x100
	.cfi_adjust_cfa_offset 8
	call over_data_from
	.fill 100, 1, 0xe8
over_data_from:
	pop %rdx
over_data_to:
	movzbl (%rdx), %eax
	sub $0xe8, %eax
	pop %rdx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end over_data

// This is right. Its tables pass over the inner call, and lead to its own caller.
function passed_over
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	call 1f
	.cfi_remember_state
	pop %rbp
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.fill 100, 1, 0xcc
	.cfi_restore_state
1:	nop
	ret
	.cfi_endproc
end passed_over

function main
	.cfi_startproc
	push %rax
	.cfi_adjust_cfa_offset 8
	call second_entry
	call passed_over
	call over_data
	pop %rdx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end main
	.section .note.GNU-stack, "", @progbits
