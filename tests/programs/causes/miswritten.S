// A program whose `faulty` calls functions that each have one fault in their unwind tables. All that
// `sound` calls is right, and is there for unwinders to go wrong on.
	.text

.macro function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro declared_push reg
	push \reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \reg, 0
.endm

.macro declared_pop reg
	pop \reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore \reg
.endm

.macro enter_frame
	declared_push %rbp
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
.endm

.macro leave_frame
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
.endm

function main
	enter_frame
	call faulty
	call sound
	xor %eax, %eax
	leave_frame
	ret
end main

function faulty
	enter_frame
	push %rbx
	.cfi_offset %rbx, -24
	mov $0x423, %ebx
	// A wrong rule may lead to either of these.
	push %rbx
	push %rbx
	push %rbx
	call stack_probe
	call undeclared_push
	call undeclared_room
	call late_directive
	call undeclared_pop
	call wrong_size
	call wrong_slot
	call lost_frame_pointer
	call stale_frame_pointer
	call undeclared_alignment
	call wrong_at_call
	call second_exit
	call return_in_register
	call no_tables
	mov -8(%rbp), %rbx
	leave_frame
	ret
end faulty

// Its tables tell of the pages only when it has touched them all.
function stack_probe
	mov $3, %ecx
1:	sub $4096, %rsp
	mov %rbx, (%rsp)
	dec %ecx
	jnz 1b
	.cfi_adjust_cfa_offset 3 * 4096
	add $3 * 4096, %rsp
	.cfi_adjust_cfa_offset -3 * 4096
	ret
end stack_probe

function undeclared_push
	push %rbx
	pop %rbx
	ret
end undeclared_push

function undeclared_room
	sub $40, %rsp
	mov %rbx, (%rsp)
	add $40, %rsp
	ret
end undeclared_room

function late_directive
	push %rbx
	nop
	.cfi_adjust_cfa_offset 8
	declared_pop %rbx
	ret
end late_directive

function undeclared_pop
	declared_push %rbx
	pop %rbx
	ret
end undeclared_pop

function wrong_size
	mov %rbx, -8(%rsp)
	sub $24, %rsp
	.cfi_adjust_cfa_offset 16
	add $24, %rsp
	.cfi_adjust_cfa_offset -16
	ret
end wrong_size

function wrong_slot
	declared_push %rbx
	.cfi_offset %rip, -16
	declared_pop %rbx
	.cfi_offset %rip, -8
	ret
end wrong_slot

// Its own frame unwinds, but its caller's CFA rests on the register that it loses.
function lost_frame_pointer
	push %rbp
	.cfi_adjust_cfa_offset 8
	mov %rbx, %rbp
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
end lost_frame_pointer

function stale_frame_pointer
	enter_frame
	pop %rbp
	ret
end stale_frame_pointer

function undeclared_alignment
	mov %rsp, %rax
	or $8, %rsp
	and $-16, %rsp
	push %rbx
	mov %rax, %rsp
	ret
end undeclared_alignment

// The walk also fails from within `leaf`, which is right.
function wrong_at_call
	push %rbx
	call leaf
	pop %rbx
	ret
end wrong_at_call

// It lacks .cfi_remember_state and .cfi_restore_state.
function second_exit
	declared_push %rbx
	test %ebx, %ebx
	jnz 1f
	declared_pop %rbx
	ret
1:	pop %rbx
	ret
end second_exit

function return_in_register
	pop %rax
	push %rax
	ret
end return_in_register

	.globl no_tables
	.type no_tables, @function
no_tables:
	nop
	ret
	.size no_tables, . - no_tables

// Every CFA here rests on sp, and rbp is no frame pointer.
function sound
	declared_push %rbp
	mov $0x423, %ebp
	push %rbp
	.cfi_adjust_cfa_offset 8
	push %rbp
	.cfi_adjust_cfa_offset 8
	call leaf
	add $16, %rsp
	.cfi_adjust_cfa_offset -16
	declared_pop %rbp
	ret
end sound

// The byte before `leaf` has the rules of a deeper frame.
function never_returns
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	ud2
end never_returns

function leaf
	nop
	ret
end leaf

	.section .note.GNU-stack, "", @progbits
