#include "core/cfi/cursor.h"

#include "core/view.h"

#include <dwarf.h>

enum { LEB_MAX_SIZE = 10, APPLICATION_MASK = 0x70, SIZE_MASK = 0x07 };

static uint8_t read_byte(struct uwf_cfi_cursor *cursor)
{
	struct uwf_region *window = &cursor->window;
	cursor->failed |= cursor->addr >= cursor->end_addr;
	if (!cursor->failed && !uwf_range_has(window->range, cursor->addr)) {
		struct uwf_reader bytes = uwf_view_unedited_bytes(cursor->snapshot, cursor->addr);
		*window = (struct uwf_region){{cursor->addr, bytes.size}, bytes.data};
		cursor->failed = !bytes.size;
		if (cursor->failed && uwf_view_is_mapped(cursor->snapshot, cursor->addr))
			uwf_view_note_gap(cursor->snapshot, cursor->addr);
	}
	return cursor->failed ? 0 : window->bytes[cursor->addr++ - window->range.start];
}

static uint64_t note(struct uwf_cfi_cursor *cursor, uint64_t start, enum uwf_field_kind kind,
		     uint64_t value)
{
	struct uwf_fields *fields = cursor->fields;
	if (cursor->failed)
		return 0;
	if (fields && fields->count < UWF_FIELDS_MAX)
		fields->items[fields->count++] =
			(struct uwf_field){uwf_range_between(start, cursor->addr), kind, value};
	return value;
}

static uint64_t extend_sign(uint64_t value, uint64_t bit_count)
{
	uint64_t sign = bit_count < 64 ? UINT64_C(1) << (bit_count - 1) : 0;
	return (value ^ sign) - sign;
}

uint64_t uwf_cfi_read_fixed(struct uwf_cfi_cursor *cursor, size_t size, enum uwf_field_kind kind)
{
	uint64_t start = cursor->addr, value = 0;
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)read_byte(cursor) << 8 * i;
	return note(cursor, start, kind, value);
}

uint64_t uwf_cfi_read_leb(struct uwf_cfi_cursor *cursor, bool is_signed)
{
	uint64_t start = cursor->addr, value = 0;
	for (uint64_t i = 0; i < LEB_MAX_SIZE; i++) {
		uint8_t byte = read_byte(cursor);
		value |= (uint64_t)(byte & 0x7f) << 7 * i;
		if (!(byte & 0x80))
			return note(cursor, start, UWF_FIELD_LEB,
				    is_signed ? extend_sign(value, 7 * (i + 1)) : value);
	}
	cursor->failed = true;
	return 0;
}

struct uwf_range uwf_cfi_skip(struct uwf_cfi_cursor *cursor, uint64_t size)
{
	cursor->failed |= size > uwf_range_between(cursor->addr, cursor->end_addr).size;
	struct uwf_range range = {cursor->addr, cursor->failed ? 0 : size};
	cursor->addr += range.size;
	return range;
}

size_t uwf_cfi_pointer_size(uint8_t encoding)
{
	static const uint8_t sizes[SIZE_MASK + 1] = {[DW_EH_PE_absptr] = 8,
						     [DW_EH_PE_udata2] = 2,
						     [DW_EH_PE_udata4] = 4,
						     [DW_EH_PE_udata8] = 8};
	return sizes[encoding & SIZE_MASK];
}

static uint64_t read_number(struct uwf_cfi_cursor *cursor, uint8_t encoding)
{
	size_t size = uwf_cfi_pointer_size(encoding);
	if ((encoding & SIZE_MASK) == DW_EH_PE_uleb128)
		return uwf_cfi_read_leb(cursor, encoding & DW_EH_PE_signed);
	cursor->failed |= !size;
	uint64_t value = uwf_cfi_read_fixed(cursor, size, UWF_FIELD_FIXED);
	return size && encoding & DW_EH_PE_signed ? extend_sign(value, 8 * size) : value;
}

uint64_t uwf_cfi_read_pointer(struct uwf_cfi_cursor *cursor, uint8_t encoding)
{
	// Neither supported architecture has a text base, so DW_EH_PE_textrel counts from 0.
	unsigned application = encoding & APPLICATION_MASK;
	uint64_t base = application == DW_EH_PE_pcrel	  ? cursor->addr
			: application == DW_EH_PE_datarel ? cursor->data_addr
			: application == DW_EH_PE_funcrel ? cursor->function_addr
							  : 0;
	cursor->failed |= application > DW_EH_PE_aligned;
	if (application == DW_EH_PE_aligned)
		uwf_cfi_skip(cursor, -cursor->addr % UWF_WORD_SIZE);
	uint64_t value = base + read_number(cursor, encoding);
	if (encoding & DW_EH_PE_indirect) {
		struct uwf_cfi_cursor slot = {cursor->snapshot, value, UINT64_MAX,
					      .failed = cursor->failed};
		value = uwf_cfi_read_fixed(&slot, UWF_WORD_SIZE, UWF_FIELD_FIXED);
		cursor->failed = slot.failed;
	}
	return cursor->failed ? 0 : value;
}
