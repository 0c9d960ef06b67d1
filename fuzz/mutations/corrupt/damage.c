#include "fuzz/mutations/corrupt/damage.h"

enum { TRIES_MAX = 4 };

void uwf_bytecode_put(struct uwf_bytecode *code, uint64_t value, size_t size)
{
	size = uwf_min(size, UWF_DRAFT_MAX_SIZE - code->size);
	uwf_le_store(code->bytes + code->size, value, size);
	code->size += size;
}

void uwf_bytecode_put_leb(struct uwf_bytecode *code, uint64_t value, bool is_signed)
{
	uint64_t fill = is_signed && value >> 63 ? UINT64_MAX : 0;
	for (bool more = true; more;) {
		uint64_t low = value & 0x7f;
		value = value >> 7 | fill << 57;
		more = value != fill || (is_signed && (low ^ fill) & 0x40);
		uwf_bytecode_put(code, more ? low | 0x80 : low, 1);
	}
}

void uwf_bytecode_put_block(struct uwf_bytecode *code, const struct uwf_bytecode *block)
{
	uwf_bytecode_put_leb(code, block->size, false);
	for (size_t i = 0; i < block->size; i++)
		uwf_bytecode_put(code, block->bytes[i], 1);
}

void uwf_damage_write(const struct uwf_mutant *mutant, uint64_t addr,
		      const struct uwf_bytecode *code)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(mutant->snapshot->layout, addr);
	if (!mapping || !uwf_range_covers(mapping->range, addr, code->size))
		return;
	for (size_t off = 0; off < code->size; off += UWF_WORD_SIZE) {
		uint8_t size = (uint8_t)uwf_min(code->size - off, UWF_WORD_SIZE);
		uwf_edits_put(mutant->edits,
			      (struct uwf_edit){.kind = UWF_EDIT_MEM,
						.class = UWF_CLASS_CORRUPT,
						.size = size,
						.where = addr + off,
						.value = uwf_le_load(code->bytes + off, size)});
	}
}

void uwf_damage_set(const struct uwf_mutant *mutant, struct uwf_range range, uint64_t value)
{
	struct uwf_bytecode code = {0};
	uwf_bytecode_put(&code, value, uwf_min(range.size, UWF_WORD_SIZE));
	uwf_damage_write(mutant, range.start, &code);
}

void uwf_damage_resize(const struct uwf_mutant *mutant, const struct uwf_cfi_entry *entry,
		       uint64_t end_addr)
{
	struct uwf_range length = {entry->range.start, UWF_ENTRY_LENGTH_SIZE};
	if (end_addr != uwf_range_end(entry->range))
		uwf_damage_set(mutant, length, end_addr - uwf_range_end(length));
}

bool uwf_pick_cfi(const struct uwf_mutant *mutant, struct uwf_cfi *cfi)
{
	for (size_t i = 0; i < TRIES_MAX; i++) {
		struct uwf_edit place = uwf_pick_known_place(mutant, UWF_ROLE_CODE);
		// A return address is looked up by the byte before it.
		uint64_t pc = place.kind == UWF_EDIT_REG
				      ? uwf_mutant_reg(mutant, (unsigned)place.where)
				      : place.value - 1;
		if (uwf_cfi_find(mutant->snapshot, pc, cfi))
			return true;
	}
	return false;
}

uint64_t uwf_pick_limit(const struct uwf_mutant *mutant)
{
	// Those of C's types, and where a count of items of up to 16 bytes overflows one.
	static const uint8_t widths[] = {0, 6, 7, 8, 15, 16, 27, 28, 31, 32, 47, 59, 60, 63};
	uint64_t power = UINT64_C(1) << widths[uwf_mutant_below(mutant, UWF_COUNT(widths))];
	uint64_t value = power - 1 + uwf_mutant_below(mutant, 3);
	return uwf_random_one_in(mutant->random, 4) ? -value : value;
}

uint64_t uwf_pick_operand(const struct uwf_mutant *mutant, bool is_signed)
{
	if (uwf_random_one_in(mutant->random, 4))
		return uwf_pick_limit(mutant);
	uint64_t value = uwf_mutant_below(mutant, 9);
	if (uwf_random_one_in(mutant->random, 2))
		value *= UWF_WORD_SIZE;
	return is_signed && uwf_random_one_in(mutant->random, 2) ? -value : value;
}

uint64_t uwf_pick_column(const struct uwf_mutant *mutant)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	const unsigned vital[] = {arch->pc_reg, arch->sp_reg, arch->fp_reg};
	switch (uwf_mutant_below(mutant, 8)) {
	case 0:
		return uwf_pick_limit(mutant);
	case 1:
		return arch->dwarf_reg_count + uwf_mutant_below(mutant, 128);
	case 2:
	case 3:
		return uwf_mutant_below(mutant, arch->dwarf_reg_count + 2);
	default:
		return vital[uwf_mutant_below(mutant, UWF_COUNT(vital))];
	}
}
