// The layout is that of the Linux Standard Base Core Specification, "Exception Frames".
#include "core/cfi/fde.h"

#include <dwarf.h>

enum { LETTERS_MAX = 8, ID_SIZE = 4, ENTRIES_MAX = 1 << 22, FORMAT_MASK = 0x0f };

static uint8_t read_encoding(struct uwf_cfi_cursor *cursor)
{
	return (uint8_t)uwf_cfi_read_fixed(cursor, 1, UWF_FIELD_ENCODING);
}

/** Reads the length, and returns a cursor that ends where the entry does. */
static struct uwf_cfi_cursor open_entry(const struct uwf_snapshot *snapshot, uint64_t addr,
					struct uwf_cfi_entry *entry)
{
	entry->fields.count = 0;
	struct uwf_cfi_cursor cursor = {snapshot, addr, UINT64_MAX, .fields = &entry->fields};
	uint64_t length = uwf_cfi_read_fixed(&cursor, UWF_ENTRY_LENGTH_SIZE, UWF_FIELD_FIXED);
	if (length == UINT32_MAX)
		length = uwf_cfi_read_fixed(&cursor, UWF_WORD_SIZE, UWF_FIELD_FIXED);
	cursor.end_addr = cursor.addr + length;
	entry->range = length ? uwf_range_between(addr, cursor.end_addr) : (struct uwf_range){0};
	return cursor;
}

static bool close_entry(const struct uwf_cfi_cursor *cursor, struct uwf_cfi_entry *entry)
{
	entry->instructions = uwf_range_between(cursor->addr, cursor->end_addr);
	return !cursor->failed;
}

static void read_augmentation(struct uwf_cfi_cursor *cursor, const char *letters,
			      struct uwf_cfi *cfi)
{
	struct uwf_range range = uwf_cfi_skip(cursor, uwf_cfi_read_leb(cursor, false));
	struct uwf_cfi_cursor data = *cursor;
	data.addr = range.start;
	data.end_addr = uwf_range_end(range);
	for (; *letters; letters++) {
		if (*letters == 'R')
			cfi->pointer_encoding = read_encoding(&data);
		else if (*letters == 'L')
			read_encoding(&data);
		// The personality routine's address is not needed, and is in memory that is not
		// captured.
		else if (*letters == 'P')
			uwf_cfi_read_pointer(&data,
					     read_encoding(&data) & (uint8_t)~DW_EH_PE_indirect);
		cfi->is_signal_frame |= *letters == 'S';
	}
	cursor->failed |= data.failed;
}

static bool read_cie(const struct uwf_snapshot *snapshot, uint64_t addr, struct uwf_cfi *cfi,
		     bool *is_augmented_out)
{
	struct uwf_cfi_cursor cursor = open_entry(snapshot, addr, &cfi->cie);
	uint64_t id = uwf_cfi_read_fixed(&cursor, ID_SIZE, UWF_FIELD_FIXED);
	uint64_t version = uwf_cfi_read_fixed(&cursor, 1, UWF_FIELD_FIXED);
	char letters[LETTERS_MAX];
	size_t count = 0;
	do
		letters[count] = (char)uwf_cfi_read_fixed(&cursor, 1, UWF_FIELD_LETTER);
	while (letters[count] && ++count < LETTERS_MAX);
	if (id || count == LETTERS_MAX || (count && letters[0] != 'z'))
		return false;
	// The sizes of an address and of a segment selector.
	uwf_cfi_skip(&cursor, version >= 4 ? 2 : 0);
	cfi->code_alignment = uwf_cfi_read_leb(&cursor, false);
	cfi->data_alignment = (int64_t)uwf_cfi_read_leb(&cursor, true);
	cfi->return_column = version == 1 ? uwf_cfi_read_fixed(&cursor, 1, UWF_FIELD_FIXED)
					  : uwf_cfi_read_leb(&cursor, false);
	cfi->pointer_encoding = DW_EH_PE_absptr;
	cfi->is_signal_frame = false;
	if (count)
		read_augmentation(&cursor, letters, cfi);
	*is_augmented_out = count;
	return close_entry(&cursor, &cfi->cie);
}

/** Whether the entry at @addr is an FDE that covers the pc. Its range is set in any case. */
static bool read_fde(const struct uwf_snapshot *snapshot, uint64_t addr, struct uwf_cfi *cfi)
{
	struct uwf_cfi_cursor cursor = open_entry(snapshot, addr, &cfi->fde);
	uint64_t id_addr = cursor.addr,
		 distance = uwf_cfi_read_fixed(&cursor, ID_SIZE, UWF_FIELD_FIXED);
	bool is_augmented;
	if (!distance || !read_cie(snapshot, id_addr - distance, cfi, &is_augmented))
		return false;
	cfi->function.start = uwf_cfi_read_pointer(&cursor, cfi->pointer_encoding);
	cfi->function.size = uwf_cfi_read_pointer(&cursor, cfi->pointer_encoding & FORMAT_MASK);
	if (!uwf_range_has(cfi->function, cfi->pc))
		return false;
	if (is_augmented)
		uwf_cfi_skip(&cursor, uwf_cfi_read_leb(&cursor, false));
	return close_entry(&cursor, &cfi->fde);
}

/** For a static program, and any other module whose FDEs the linker has not indexed. */
static bool scan(const struct uwf_snapshot *snapshot, uint64_t addr, struct uwf_cfi *cfi)
{
	for (size_t i = 0; addr && i < ENTRIES_MAX; i++, addr = uwf_range_end(cfi->fde.range))
		if (read_fde(snapshot, addr, cfi))
			return true;
	return false;
}

static bool look_up(const struct uwf_snapshot *snapshot, uint64_t header_addr, struct uwf_cfi *cfi)
{
	struct uwf_cfi_cursor cursor = {snapshot, header_addr, UINT64_MAX, &cfi->index,
					.data_addr = header_addr};
	uwf_cfi_read_fixed(&cursor, 1, UWF_FIELD_FIXED);
	uint8_t start_encoding = read_encoding(&cursor), count_encoding = read_encoding(&cursor),
		row_encoding = read_encoding(&cursor);
	uint64_t start_addr = uwf_cfi_read_pointer(&cursor, start_encoding);
	size_t row_size = 2 * uwf_cfi_pointer_size(row_encoding);
	if (count_encoding == DW_EH_PE_omit || !row_size)
		return scan(snapshot, start_addr, cfi);

	size_t count = uwf_min(uwf_cfi_read_pointer(&cursor, count_encoding), ENTRIES_MAX);
	uint64_t table_addr = cursor.addr;
	cursor.fields = NULL;
	size_t low = UWF_LOWER_BOUND(row, count,
				     (cursor.addr = table_addr + row * row_size,
				      uwf_cfi_read_pointer(&cursor, row_encoding) <= cfi->pc));
	if (!low)
		return false;
	cursor.fields = &cfi->index;
	cursor.addr = table_addr + (low - 1) * row_size;
	uwf_cfi_read_pointer(&cursor, row_encoding);
	uint64_t fde_addr = uwf_cfi_read_pointer(&cursor, row_encoding);
	return !cursor.failed && read_fde(snapshot, fde_addr, cfi);
}

bool uwf_cfi_find(const struct uwf_snapshot *snapshot, uint64_t pc, struct uwf_cfi *cfi)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, pc);
	cfi->pc = pc;
	cfi->index.count = 0;
	if (!placement)
		return false;
	return placement->eh_frame_hdr_addr ? look_up(snapshot, placement->eh_frame_hdr_addr, cfi)
					    : scan(snapshot, placement->eh_frame_addr, cfi);
}
