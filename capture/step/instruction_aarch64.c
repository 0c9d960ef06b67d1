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
};

struct uwf_disassembler {
	const struct encoding *encodings;
	size_t count;
};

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
	return instruction;
}
