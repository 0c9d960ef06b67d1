/** What libFuzzer stores and mutates: the start of a base case's id, then edits. */
#pragma once

#include "core/edit.h"

enum {
	UWF_INPUT_KEY_SIZE = 8,
	UWF_INPUT_MAX_SIZE = UWF_INPUT_KEY_SIZE + UWF_EDITS_MAX * UWF_EDIT_ENCODED_SIZE,
};

struct uwf_input {
	/** uwf_id_key() of the base. */
	uint64_t base_key;
	/** These replace the base's own. */
	struct uwf_edits edits;
};

/** Writes as many edits as fit in @room bytes, and returns the size. */
size_t uwf_input_encode(const struct uwf_input *input, uint8_t *bytes, size_t room);

/** Returns false if @bytes are not an input. Whether the edits suit the base is not checked. */
bool uwf_input_decode(const uint8_t *bytes, size_t size, struct uwf_input *input);

/** Returns whether there were any. */
bool uwf_edits_drop_corrupt(struct uwf_edits *edits);

/** Drops the edits that a case of this architecture cannot have. */
void uwf_input_keep_valid(struct uwf_input *input, const struct uwf_arch *arch);
