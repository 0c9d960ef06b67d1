// A few masks tell all that is needed. Capstone 4 does not know the branches that authenticate.
#include "corpus/capture/step/instruction.h"

#include "core/bytes.h"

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

struct uwf_decoder {
	const struct encoding *encodings;
	size_t count;
};

struct uwf_error *uwf_decoder_create(struct uwf_decoder **decoder_out)
{
	*decoder_out = uwf_alloc_copy(&(struct uwf_decoder){encodings, UWF_COUNT(encodings)},
				      sizeof(struct uwf_decoder));
	return NULL;
}

void uwf_decoder_destroy(struct uwf_decoder *decoder)
{
	free(decoder);
}

struct uwf_instruction uwf_decoder_decode(struct uwf_decoder *decoder, const uint8_t *code,
					  size_t size)
{
	struct uwf_instruction instruction = {0};
	if (size < INSTRUCTION_SIZE)
		return instruction;
	uint64_t word = uwf_le_load(code, INSTRUCTION_SIZE);
	for (size_t i = 0; i < decoder->count; i++)
		if ((word & decoder->encodings[i].mask) == decoder->encodings[i].bits)
			instruction = decoder->encodings[i].instruction;
	instruction.size = INSTRUCTION_SIZE;
	return instruction;
}
