// The layout is that of the Linux Standard Base Core Specification, "Exception Frames".
#include "fuzz/mutations/eh_frame.h"

#include "core/bytes.h"

#include <dwarf.h>

enum { LEB_MAX_SIZE = 10, LETTERS_MAX = 8, ROW_SIZE = 8, SCANNED_ENTRIES_MAX = 1 << 16 };

struct uwf_reader uwf_module_bytes_at(const struct uwf_layout *layout, uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	const struct uwf_module *module = uwf_layout_backing(layout, mapping);
	uint64_t off = module ? mapping->file_off + (addr - mapping->range.start) : 0;
	const struct uwf_range *kept = module ? uwf_module_find_extent(module, off) : NULL;
	if (!kept)
		return (struct uwf_reader){0};
	uint64_t mapped_size = uwf_range_end(mapping->range) - addr;
	return uwf_reader_over(module->image + off,
			       uwf_min(uwf_range_end(*kept) - off, mapped_size));
}

static uint64_t extend_sign(uint64_t value, uint64_t bit_count)
{
	uint64_t sign = bit_count < 64 ? UINT64_C(1) << (bit_count - 1) : 0;
	return (value ^ sign) - sign;
}

uint64_t uwf_leb_read(struct uwf_reader *reader, bool is_signed)
{
	uint64_t value = 0;
	for (uint64_t i = 0; i < LEB_MAX_SIZE; i++) {
		uint8_t byte = uwf_reader_u8(reader);
		value |= (uint64_t)(byte & 0x7f) << 7 * i;
		if (!(byte & 0x80))
			return is_signed ? extend_sign(value, 7 * (i + 1)) : value;
	}
	reader->failed = true;
	return 0;
}

/** A reader that knows its address, and notes each field that it passes. */
struct cursor {
	struct uwf_reader bytes;
	uint64_t end_addr;
	struct uwf_fields *fields;
};

static struct cursor cursor_at(const struct uwf_layout *layout, uint64_t addr,
			       struct uwf_fields *fields)
{
	struct uwf_reader bytes = uwf_module_bytes_at(layout, addr);
	return (struct cursor){bytes, addr + bytes.size, fields};
}

static uint64_t here(const struct cursor *cursor)
{
	return cursor->end_addr - cursor->bytes.size;
}

static uint64_t note(struct cursor *cursor, uint64_t start, enum uwf_field_kind kind,
		     uint64_t value)
{
	struct uwf_fields *fields = cursor->fields;
	if (fields->count < UWF_FIELDS_MAX && !cursor->bytes.failed)
		fields->items[fields->count++] =
			(struct uwf_field){uwf_range_between(start, here(cursor)), kind, value};
	return value;
}

static uint64_t fixed(struct cursor *cursor, size_t size, enum uwf_field_kind kind)
{
	uint64_t start = here(cursor);
	const uint8_t *bytes = uwf_reader_take(&cursor->bytes, size);
	return note(cursor, start, kind, bytes ? uwf_le_load(bytes, size) : 0);
}

static uint64_t leb(struct cursor *cursor, bool is_signed)
{
	uint64_t start = here(cursor);
	return note(cursor, start, UWF_FIELD_LEB, uwf_leb_read(&cursor->bytes, is_signed));
}

static uint8_t encoding(struct cursor *cursor)
{
	return (uint8_t)fixed(cursor, 1, UWF_FIELD_ENCODING);
}

static uint64_t pointer(struct cursor *cursor, uint8_t how)
{
	static const uint8_t sizes[8] = {[DW_EH_PE_absptr] = 8,
					 [DW_EH_PE_udata2] = 2,
					 [DW_EH_PE_udata4] = 4,
					 [DW_EH_PE_udata8] = 8};
	uint64_t base = (how & 0x70) == DW_EH_PE_pcrel ? here(cursor) : 0, size = sizes[how & 7];
	if ((how & 7) == DW_EH_PE_uleb128)
		return base + leb(cursor, how & DW_EH_PE_signed);
	if (!size) {
		cursor->bytes.failed = true;
		return 0;
	}
	uint64_t value = fixed(cursor, size, UWF_FIELD_FIXED);
	return base + (how & DW_EH_PE_signed ? extend_sign(value, 8 * size) : value);
}

/** Reads the length, and returns a cursor that ends where the entry does. */
static struct cursor open_entry(const struct uwf_layout *layout, uint64_t addr,
				struct uwf_cfi_entry *entry)
{
	entry->fields.count = 0;
	struct cursor cursor = cursor_at(layout, addr, &entry->fields);
	uint64_t length = fixed(&cursor, UWF_ENTRY_LENGTH_SIZE, UWF_FIELD_FIXED);
	entry->range = (struct uwf_range){addr, UWF_ENTRY_LENGTH_SIZE + length};
	return (struct cursor){uwf_reader_split(&cursor.bytes, length), uwf_range_end(entry->range),
			       &entry->fields};
}

static bool close_entry(const struct cursor *cursor, struct uwf_cfi_entry *entry)
{
	entry->instructions = (struct uwf_range){here(cursor), cursor->bytes.size};
	return !cursor->bytes.failed;
}

static void read_augmentation(struct cursor *cursor, const char *letters, struct uwf_cfi *cfi)
{
	uint64_t size = leb(cursor, false), end_addr = here(cursor) + size;
	struct cursor data = {uwf_reader_split(&cursor->bytes, size), end_addr, cursor->fields};
	for (; *letters; letters++) {
		if (*letters == 'R')
			cfi->pointer_encoding = encoding(&data);
		else if (*letters == 'L')
			encoding(&data);
		else if (*letters == 'P')
			pointer(&data, encoding(&data));
	}
	cursor->bytes.failed |= data.bytes.failed;
}

static bool read_cie(const struct uwf_layout *layout, uint64_t addr, struct uwf_cfi *cfi,
		     bool *is_augmented_out)
{
	struct cursor cursor = open_entry(layout, addr, &cfi->cie);
	uint64_t id = fixed(&cursor, 4, UWF_FIELD_FIXED);
	uint64_t version = fixed(&cursor, 1, UWF_FIELD_FIXED);
	char letters[LETTERS_MAX];
	size_t count = 0;
	do
		letters[count] = (char)fixed(&cursor, 1, UWF_FIELD_LETTER);
	while (letters[count] && ++count < LETTERS_MAX);
	if (id || count == LETTERS_MAX || (count && letters[0] != 'z'))
		return false;
	cfi->code_alignment = leb(&cursor, false);
	leb(&cursor, true);
	cfi->return_column =
		version == 1 ? fixed(&cursor, 1, UWF_FIELD_FIXED) : leb(&cursor, false);
	cfi->pointer_encoding = DW_EH_PE_absptr;
	if (count)
		read_augmentation(&cursor, letters, cfi);
	*is_augmented_out = count;
	return close_entry(&cursor, &cfi->cie);
}

/** Whether the entry at @addr is an FDE that covers the pc. Its range is set in any case. */
static bool read_fde(const struct uwf_layout *layout, uint64_t addr, struct uwf_cfi *cfi)
{
	struct cursor cursor = open_entry(layout, addr, &cfi->fde);
	uint64_t distance = fixed(&cursor, 4, UWF_FIELD_FIXED);
	bool is_augmented;
	if (!distance ||
	    !read_cie(layout, addr + UWF_ENTRY_LENGTH_SIZE - distance, cfi, &is_augmented))
		return false;
	cfi->function.start = pointer(&cursor, cfi->pointer_encoding);
	cfi->function.size = pointer(&cursor, cfi->pointer_encoding & 0x0f);
	if (is_augmented)
		uwf_reader_take(&cursor.bytes, leb(&cursor, false));
	return close_entry(&cursor, &cfi->fde) && uwf_range_has(cfi->function, cfi->pc);
}

/** A static program has no table. */
static bool scan(const struct uwf_layout *layout, uint64_t addr, struct uwf_cfi *cfi)
{
	for (size_t i = 0; addr && i < SCANNED_ENTRIES_MAX; i++) {
		if (read_fde(layout, addr, cfi))
			return true;
		addr = cfi->fde.range.size > UWF_ENTRY_LENGTH_SIZE ? uwf_range_end(cfi->fde.range)
								   : 0;
	}
	return false;
}

static bool look_up(const struct uwf_layout *layout, uint64_t hdr_addr, struct uwf_cfi *cfi)
{
	struct cursor cursor = cursor_at(layout, hdr_addr, &cfi->index);
	fixed(&cursor, 1, UWF_FIELD_FIXED);
	uint8_t start_how = encoding(&cursor), count_how = encoding(&cursor),
		row_how = encoding(&cursor);
	uint64_t start_addr = pointer(&cursor, start_how);
	if (row_how != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return !cursor.bytes.failed && scan(layout, start_addr, cfi);
	uint64_t low = 0, high = pointer(&cursor, count_how);
	if (!high || high > cursor.bytes.size / ROW_SIZE)
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t off = uwf_reader_peek(cursor.bytes, middle * ROW_SIZE, 4);
		*(hdr_addr + extend_sign(off, 32) <= cfi->pc ? &low : &high) = middle;
	}
	uwf_reader_take(&cursor.bytes, low * ROW_SIZE);
	pointer(&cursor, row_how);
	return read_fde(layout, hdr_addr + pointer(&cursor, row_how), cfi);
}

bool uwf_cfi_find(const struct uwf_layout *layout, uint64_t pc, struct uwf_cfi *cfi)
{
	const struct uwf_placement *placement = uwf_layout_find_placement(layout, pc);
	cfi->pc = pc;
	cfi->index.count = 0;
	if (!placement)
		return false;
	return placement->eh_frame_hdr_addr ? look_up(layout, placement->eh_frame_hdr_addr, cfi)
					    : scan(layout, placement->eh_frame_addr, cfi);
}
