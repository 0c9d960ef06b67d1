// A few masks tell all that is needed. Capstone 4 does not know the branches that authenticate.
#include "capture/step/instruction.h"

#include "base/bytes.h"

#include <stdlib.h>

enum { INSTRUCTION_SIZE = 4 };

/** From "Branches, Exception Generating and System instructions" in the Arm manual, C4.1. */
static const struct encoding {
	uint32_t mask, bits;
	struct uwf_instruction instruction;
} encodings[] = {
	{0xfc000000, 0x94000000, {.kind = UWF_INSTRUCTION_CALL}},
	{0xfc000000, 0x14000000, {.kind = UWF_INSTRUCTION_JUMP}},
	{0xfeff0000, 0xd63f0000, {.kind = UWF_INSTRUCTION_CALL, .indirect = true}},
	{0xfeff0000, 0xd61f0000, {.kind = UWF_INSTRUCTION_JUMP, .indirect = true}},
	{0xffff0000, 0xd65f0000, {.kind = UWF_INSTRUCTION_RETURN}},
	// b.cond, and then cbz, cbnz, tbz and tbnz.
	{0xff000000, 0x54000000, {.kind = UWF_INSTRUCTION_BRANCH}},
	{0x7c000000, 0x34000000, {.kind = UWF_INSTRUCTION_BRANCH}},
	{0xffe0001f, 0xd4000001, {.kind = UWF_INSTRUCTION_SYSCALL}},
	// mov sp, xN
	{0xfffffc1f, 0x9100001f, {.copies = true}},
	// brk and udf
	{0xffe0001f, 0xd4200000, {.traps = true}},
	{0xffff0000, 0x00000000, {.traps = true}},
};

struct uwf_disassembler {
	const struct encoding *encodings;
	size_t count;
};

bool uwf_instruction_follows_prefix(const uint8_t *end, size_t size_before)
{
	(void)end, (void)size_before;
	return false;
}

struct uwf_error *uwf_disassembler_create(struct uwf_disassembler **decoder_out)
{
	*decoder_out = uwf_alloc_copy(&(struct uwf_disassembler){encodings, UWF_COUNT(encodings)},
				      sizeof(struct uwf_disassembler));
	return NULL;
}

void uwf_disassembler_destroy(struct uwf_disassembler *disassembler)
{
	free(disassembler);
}

static int64_t signed_field(uint64_t word, unsigned lowest_bit, unsigned width)
{
	uint64_t sign = UINT64_C(1) << (width - 1);
	return (int64_t)((word >> lowest_bit & (2 * sign - 1)) ^ sign) - (int64_t)sign;
}

static int64_t find_distance(uint64_t word, enum uwf_instruction_kind kind)
{
	bool tests_bit = (word & 0x7e000000) == 0x36000000;
	return INSTRUCTION_SIZE * (kind != UWF_INSTRUCTION_BRANCH
					   ? signed_field(word, 0, 26)
					   : signed_field(word, 5, tests_bit ? 14 : 19));
}

/** Only the size of a push or a pop is told, not its registers. */
static void note_stack_effect(uint64_t word, struct uwf_instruction *instruction)
{
	int64_t change = 0;
	if ((word & 0xbf8003ff) == 0x910003ff) {
		// add or sub sp, sp, #N
		change = (int64_t)((word >> 10 & 0xfff) << (word >> 22 & 1) * 12);
		change = word >> 30 & 1 ? -change : change;
	} else if ((word & 0xfe8003e0) == 0xa88003e0 || (word & 0xfe8003e0) == 0x6c8003e0) {
		// stp or ldp of xN or dN, with sp written back
		change = signed_field(word, 15, 7) * 8;
	} else if ((word & 0xfba007e0) == 0xf80007e0) {
		// str or ldr of the same
		change = signed_field(word, 12, 9);
	} else if ((word & 0x1f80001f) == 0x1100001f || (word & 0x3fe0001f) == 0x0b20001f ||
		   (word & 0x7f80001f) == 0x1200001f) {
		// Any other add, sub or and whose destination is sp. With bit 29 it is a
		// comparison.
		instruction->stack_effect = word >> 29 & 1 ? UWF_STACK_UNCHANGED : UWF_STACK_LOADS;
	}
	instruction->sp_change = (int32_t)change;
	if (change)
		instruction->stack_effect = UWF_STACK_ADJUSTS;
}

struct uwf_instruction uwf_disassembler_decode(struct uwf_disassembler *disassembler,
					       const uint8_t *code, size_t size)
{
	struct uwf_instruction instruction = {0};
	if (size < INSTRUCTION_SIZE)
		return instruction;
	uint64_t word = uwf_le_load(code, INSTRUCTION_SIZE);
	UWF_EACH(encoding, disassembler->encodings, disassembler->count)
		if ((word & encoding->mask) == encoding->bits)
			instruction = encoding->instruction;
	instruction.size = INSTRUCTION_SIZE;
	if (instruction.kind == UWF_INSTRUCTION_PLAIN)
		note_stack_effect(word, &instruction);
	else if (!instruction.indirect && instruction.kind != UWF_INSTRUCTION_RETURN &&
		 instruction.kind != UWF_INSTRUCTION_SYSCALL)
		instruction.distance = find_distance(word, instruction.kind);
	return instruction;
}
