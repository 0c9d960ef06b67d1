/** A few bytes of code around one instruction, so that a report can show it without the library. */
#pragma once

#include "core/record.h"

enum { UWF_EXCERPT_LEAD_SIZE = 96, UWF_EXCERPT_MAX_SIZE = UWF_EXCERPT_LEAD_SIZE + 40 };

struct uwf_excerpt {
	/** ELF's e_machine. */
	uint16_t machine;
	/** Whether the first byte is known to start an instruction. */
	bool aligned;
	/** `lead_size` of the `size` bytes come before the instruction. */
	uint8_t lead_size, size;
	uint8_t bytes[UWF_EXCERPT_MAX_SIZE];
};

/** A whole UWF_TAG_EXCERPT record, or nothing for NULL. */
void uwf_excerpt_encode(const struct uwf_excerpt *excerpt, struct uwf_bytes *out);

/** Replaces *@excerpt, which may be NULL, with what that record's @body holds. */
void uwf_excerpt_decode(struct uwf_reader *body, struct uwf_excerpt **excerpt);
