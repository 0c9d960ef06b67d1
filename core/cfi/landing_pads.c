#include "core/cfi/landing_pads.h"

#include <dwarf.h>

static uint8_t read_encoding(struct uwf_cfi_cursor *cursor)
{
	return (uint8_t)uwf_cfi_read_fixed(cursor, 1, UWF_FIELD_ENCODING);
}

void uwf_landing_pads_each(const struct uwf_snapshot *snapshot, const struct uwf_cfi *cfi,
			   void (*visit)(void *context, uint64_t addr), void *context)
{
	if (cfi->lsda_encoding == DW_EH_PE_omit)
		return;
	struct uwf_cfi_cursor cursor = {snapshot, cfi->augmentation.start,
					uwf_range_end(cfi->augmentation),
					.function_addr = cfi->function.start};
	cursor.addr = uwf_cfi_read_pointer(&cursor, cfi->lsda_encoding);
	cursor.end_addr = UINT64_MAX;
	// A table that gives its own base has its landing pads in another function.
	if (cursor.addr == cfi->augmentation.start || read_encoding(&cursor) != DW_EH_PE_omit)
		return;
	if (read_encoding(&cursor) != DW_EH_PE_omit)
		uwf_cfi_read_leb(&cursor, false);
	uint8_t encoding = read_encoding(&cursor);
	uint64_t size = uwf_cfi_read_leb(&cursor, false);
	cursor.end_addr = cursor.addr + size;
	while (cursor.addr < cursor.end_addr) {
		uint64_t start = uwf_cfi_read_pointer(&cursor, encoding);
		uint64_t length = uwf_cfi_read_pointer(&cursor, encoding);
		uint64_t pad = uwf_cfi_read_pointer(&cursor, encoding);
		uwf_cfi_read_leb(&cursor, false);
		if (cursor.failed || pad >= cfi->function.size ||
		    !uwf_range_covers((struct uwf_range){0, cfi->function.size}, start, length))
			return;
		if (pad)
			visit(context, cfi->function.start + pad);
	}
}
