// Faults in unwind tables that no push or pop gives away. The labels NAME_from and NAME_to mark the
// instructions at which the tables are wrong.
	.text

#include "macros.inc"

.macro filler
	.rept 20
	add $1, %rdx
	.endr
.endm

function changes_part
	.cfi_startproc
	filler
	not %bh
changes_part_from:
	filler
	not %bh
changes_part_to:
	ret
	.cfi_endproc
end changes_part

function changes_cfa_reg
	.cfi_startproc
	mov %rsp, %r11
	.cfi_def_cfa_register %r11
	filler
	sub $64, %r11
changes_cfa_reg_from:
	filler
	add $64, %r11
changes_cfa_reg_to:
	ret
	.cfi_endproc
end changes_cfa_reg

// It spoils its return address through a pointer.
function spoils_slot
	.cfi_startproc
	mov %rsp, %rax
	filler
	notq (%rax)
spoils_slot_from:
	pause
	notq (%rax)
spoils_slot_to:
	ret
	.cfi_endproc
end spoils_slot

// The same, before a branch whose other side has been visited.
function spoils_slot_then_joins
	.cfi_startproc
	mov %rsp, %rax
1:	filler
	test %edi, %edi
	jz 2f
	xor %edi, %edi
	notq (%rax)
spoils_slot_then_joins_from:
	jnz 1b
	notq (%rax)
spoils_slot_then_joins_to:
2:	ret
	.cfi_endproc
end spoils_slot_then_joins

// Its second call comes to old code with another frame than the first did.
function joins_other_frame
	.cfi_startproc
	test %edi, %edi
	jnz 1f
joins_other_frame_from:
	add %rdi, %rsp
joins_other_frame_to:
	ret
1:	sub %rdi, %rsp
	.cfi_adjust_cfa_offset 32
	filler
	jmp joins_other_frame_from
	.cfi_endproc
end joins_other_frame

function main
	.cfi_startproc
	call changes_part
	call changes_cfa_reg
	call spoils_slot
	mov $1, %edi
	call spoils_slot_then_joins
	xor %edi, %edi
	call joins_other_frame
	mov $32, %edi
	call joins_other_frame
	xor %eax, %eax
	ret
	.cfi_endproc
end main

	.section .note.GNU-stack, "", @progbits
