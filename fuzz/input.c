#include "fuzz/input.h"

size_t uwf_input_encode(const struct uwf_input *input, uint8_t *bytes, size_t room)
{
	if (room < UWF_INPUT_KEY_SIZE)
		return 0;
	uwf_le_store(bytes, input->base_key, UWF_INPUT_KEY_SIZE);
	size_t size = UWF_INPUT_KEY_SIZE;
	for (size_t i = 0; i < input->edits.count && room - size >= UWF_EDIT_ENCODED_SIZE; i++) {
		uwf_edit_encode(&input->edits.items[i], bytes + size);
		size += UWF_EDIT_ENCODED_SIZE;
	}
	return size;
}

bool uwf_input_decode(const uint8_t *bytes, size_t size, struct uwf_input *input)
{
	if (size < UWF_INPUT_KEY_SIZE || size > UWF_INPUT_MAX_SIZE ||
	    (size - UWF_INPUT_KEY_SIZE) % UWF_EDIT_ENCODED_SIZE)
		return false;
	input->base_key = uwf_le_load(bytes, UWF_INPUT_KEY_SIZE);
	input->edits.count = 0;
	for (size_t off = UWF_INPUT_KEY_SIZE; off < size; off += UWF_EDIT_ENCODED_SIZE)
		input->edits.items[input->edits.count++] = uwf_edit_decode(bytes + off);
	return true;
}

void uwf_input_keep_valid(struct uwf_input *input, const struct uwf_arch *arch)
{
	for (size_t i = input->edits.count; i--;)
		if (!uwf_edit_is_valid(&input->edits.items[i], arch))
			uwf_edits_remove(&input->edits, i);
}

bool uwf_edits_drop_corrupt(struct uwf_edits *edits)
{
	size_t count = edits->count;
	for (size_t i = count; i--;)
		if (edits->items[i].class == UWF_CLASS_CORRUPT)
			uwf_edits_remove(edits, i);
	return edits->count != count;
}
