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
			cfi->lsda_encoding = read_encoding(&data);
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
	cfi->lsda_encoding = DW_EH_PE_omit;
	cfi->is_signal_frame = false;
	if (count)
		read_augmentation(&cursor, letters, cfi);
	*is_augmented_out = count;
	return close_entry(&cursor, &cfi->cie);
}

/**
 * Whether the entry at @addr is an FDE that covers the pc, or with @any_pc an FDE at all. Its range
 * is set in any case.
 */
static bool read_fde(const struct uwf_snapshot *snapshot, uint64_t addr, bool any_pc,
		     struct uwf_cfi *cfi)
{
	struct uwf_cfi_cursor cursor = open_entry(snapshot, addr, &cfi->fde);
	uint64_t id_addr = cursor.addr,
		 distance = uwf_cfi_read_fixed(&cursor, ID_SIZE, UWF_FIELD_FIXED);
	bool is_augmented;
	if (!distance || !read_cie(snapshot, id_addr - distance, cfi, &is_augmented))
		return false;
	cfi->function.start = uwf_cfi_read_pointer(&cursor, cfi->pointer_encoding);
	cfi->function.size = uwf_cfi_read_pointer(&cursor, cfi->pointer_encoding & FORMAT_MASK);
	if (any_pc)
		cfi->pc = cfi->function.start;
	if (!uwf_range_has(cfi->function, cfi->pc))
		return false;
	cfi->augmentation =
		uwf_cfi_skip(&cursor, is_augmented ? uwf_cfi_read_leb(&cursor, false) : 0);
	return close_entry(&cursor, &cfi->fde);
}

/** The sorted table of `.eh_frame_hdr`. */
struct index {
	struct uwf_cfi_cursor cursor;
	uint64_t table_addr;
	size_t count, row_size;
	uint8_t row_encoding;
	/** For a static program, and any other module with no such table: the first entry. */
	uint64_t scan_addr;
};

/** Returns false if there is no table. @fields, which may be NULL, gets those of the header. */
static bool open_index(const struct uwf_snapshot *snapshot, const struct uwf_placement *placement,
		       struct uwf_fields *fields, struct index *index)
{
	uint64_t header_addr = placement->eh_frame_hdr_addr;
	*index = (struct index){
		{snapshot, header_addr, UINT64_MAX, fields, .data_addr = header_addr},
		.scan_addr = placement->eh_frame_addr};
	struct uwf_cfi_cursor *cursor = &index->cursor;
	if (!header_addr)
		return false;
	uwf_cfi_read_fixed(cursor, 1, UWF_FIELD_FIXED);
	uint8_t start_encoding = read_encoding(cursor), count_encoding = read_encoding(cursor);
	index->row_encoding = read_encoding(cursor);
	index->scan_addr = uwf_cfi_read_pointer(cursor, start_encoding);
	index->row_size = 2 * uwf_cfi_pointer_size(index->row_encoding);
	if (count_encoding == DW_EH_PE_omit || !index->row_size)
		return false;
	index->count = uwf_min(uwf_cfi_read_pointer(cursor, count_encoding), ENTRIES_MAX);
	index->table_addr = cursor->addr;
	cursor->fields = NULL;
	return true;
}

static uint64_t read_row_start(struct index *index, size_t row)
{
	index->cursor.addr = index->table_addr + row * index->row_size;
	return uwf_cfi_read_pointer(&index->cursor, index->row_encoding);
}

static bool read_row_fde(struct index *index, size_t row, bool any_pc, struct uwf_cfi *cfi)
{
	read_row_start(index, row);
	uint64_t addr = uwf_cfi_read_pointer(&index->cursor, index->row_encoding);
	return !index->cursor.failed && read_fde(index->cursor.snapshot, addr, any_pc, cfi);
}

/** How many rows start at or below @pc. */
static size_t count_rows_up_to(struct index *index, uint64_t pc)
{
	return UWF_LOWER_BOUND(row, index->count, read_row_start(index, row) <= pc);
}

/** Goes on from `scan_addr` to the next FDE that read_fde() accepts. */
static bool scan(struct index *index, bool any_pc, struct uwf_cfi *cfi)
{
	while (index->scan_addr && index->count++ < ENTRIES_MAX) {
		bool found = read_fde(index->cursor.snapshot, index->scan_addr, any_pc, cfi);
		index->scan_addr = uwf_range_end(cfi->fde.range);
		if (found)
			return true;
	}
	return false;
}

bool uwf_cfi_find(const struct uwf_snapshot *snapshot, uint64_t pc, struct uwf_cfi *cfi)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, pc);
	struct index index;
	cfi->pc = pc;
	cfi->index.count = 0;
	if (!placement)
		return false;
	if (!open_index(snapshot, placement, &cfi->index, &index))
		return scan(&index, false, cfi);
	size_t count = count_rows_up_to(&index, pc);
	index.cursor.fields = &cfi->index;
	return count && read_row_fde(&index, count - 1, false, cfi);
}

void uwf_cfi_each(const struct uwf_snapshot *snapshot, const struct uwf_placement *placement,
		  void (*visit)(void *context, const struct uwf_cfi *cfi), void *context)
{
	struct index index;
	struct uwf_cfi cfi = {0};
	if (!open_index(snapshot, placement, NULL, &index)) {
		while (scan(&index, true, &cfi))
			visit(context, &cfi);
		return;
	}
	for (size_t row = 0; row < index.count && !index.cursor.failed; row++)
		if (read_row_fde(&index, row, true, &cfi))
			visit(context, &cfi);
}

struct uncovered {
	uint64_t pc, start, end;
};

static void narrow(void *context, const struct uwf_cfi *cfi)
{
	struct uncovered *uncovered = context;
	if (cfi->function.start > uncovered->pc)
		uncovered->end = uwf_min(uncovered->end, cfi->function.start);
	else
		uncovered->start = uwf_max(uncovered->start,
					   uwf_min(uwf_range_end(cfi->function), uncovered->pc));
}

struct uwf_range uwf_cfi_find_uncovered(const struct uwf_snapshot *snapshot, uint64_t pc)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, pc);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, pc);
	if (!mapping || !placement)
		return mapping ? mapping->range : (struct uwf_range){0};
	struct uncovered uncovered = {pc, mapping->range.start, uwf_range_end(mapping->range)};
	struct index index;
	struct uwf_cfi cfi;
	if (open_index(snapshot, placement, NULL, &index)) {
		size_t count = count_rows_up_to(&index, pc);
		for (size_t row = count - !!count; row < uwf_min(count + 1, index.count); row++)
			if (read_row_fde(&index, row, true, &cfi))
				narrow(&uncovered, &cfi);
	} else {
		uwf_cfi_each(snapshot, placement, narrow, &uncovered);
	}
	return uwf_range_between(uncovered.start, uncovered.end);
}
