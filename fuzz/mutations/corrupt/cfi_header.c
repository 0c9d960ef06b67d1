// Corrupt: bad lengths, pointers, encodings and augmentations in a frame's CIE, FDE and table row.
#include "core/cfi/rules.h"
#include "core/view.h"
#include "fuzz/mutations/corrupt/damage.h"

#include <dwarf.h>

enum { LETTERS_MAX = 4, CIE_ID_SIZE = 4 };

static uint8_t some_encoding(const struct uwf_mutant *mutant)
{
	if (uwf_random_one_in(mutant->random, 8))
		return DW_EH_PE_omit;
	// Every format and every base, with a few that are not defined.
	uint64_t format = uwf_mutant_below(mutant, 6) | uwf_mutant_below(mutant, 2) << 3;
	uint64_t base = uwf_random_one_in(mutant->random, 2) ? DW_EH_PE_pcrel
							     : uwf_mutant_below(mutant, 7) << 4;
	return (uint8_t)(format | base |
			 (uwf_random_one_in(mutant->random, 4) ? DW_EH_PE_indirect : 0));
}

static uint8_t some_letter(const struct uwf_mutant *mutant)
{
	static const char letters[] = "zRPLSBGehx";
	return (uint8_t)letters[uwf_mutant_below(mutant, sizeof(letters))];
}

static uint64_t some_number(const struct uwf_mutant *mutant, const struct uwf_field *field)
{
	switch (uwf_mutant_below(mutant, 6)) {
	case 0:
		return uwf_pick_limit(mutant);
	case 1:
		return uwf_pick_operand(mutant, true);
	case 2:
		return field->value ^ UINT64_C(1)
					      << uwf_mutant_below(mutant, 8 * field->range.size);
	case 3:
		// Used as a length or a relative pointer, this reaches the edge of a mapping.
		return uwf_pick_edge(mutant) - field->range.start;
	default:
		return field->value + uwf_pick_operand(mutant, true);
	}
}

static void change_field(const struct uwf_mutant *mutant, const struct uwf_fields *fields)
{
	if (!fields->count)
		return;
	const struct uwf_field *field = &fields->items[uwf_mutant_below(mutant, fields->count)];
	struct uwf_bytecode bytecode = {0};
	if (field->kind == UWF_FIELD_ENCODING)
		uwf_bytecode_put(&bytecode, some_encoding(mutant), 1);
	else if (field->kind == UWF_FIELD_LETTER)
		uwf_bytecode_put(&bytecode, some_letter(mutant), 1);
	else if (field->kind == UWF_FIELD_LEB)
		uwf_bytecode_put_leb(&bytecode, some_number(mutant, field),
				     uwf_random_one_in(mutant->random, 2));
	else
		uwf_bytecode_put(&bytecode, some_number(mutant, field), field->range.size);
	uwf_damage_write(mutant, field->range.start, &bytecode);
}

static void put_augmentation(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
			     uint8_t letter, struct uwf_bytecode *data)
{
	if (letter == 'R' && !uwf_random_one_in(mutant->random, 4))
		uwf_bytecode_put(data, cfi->pointer_encoding, 1);
	else if (letter == 'R' || letter == 'L' || letter == 'P')
		uwf_bytecode_put(data, some_encoding(mutant), 1);
	if (letter == 'P')
		uwf_bytecode_put(data, uwf_pick_operand(mutant, true), 4);
}

/** A CIE whose parts agree with each other, which no change of a single field gives. */
static void rewrite_cie(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi)
{
	struct uwf_bytecode bytecode = {0}, data = {0};
	uint64_t version = uwf_random_one_in(mutant->random, 2) ? 1 : uwf_mutant_below(mutant, 6);
	uwf_bytecode_put(&bytecode, version, 1);
	uwf_bytecode_put(&bytecode, 'z', 1);
	for (uint64_t left = 1 + uwf_mutant_below(mutant, LETTERS_MAX); left; left--) {
		uint8_t letter = left == 1 ? 'R' : some_letter(mutant);
		uwf_bytecode_put(&bytecode, letter, letter != 0);
		put_augmentation(mutant, cfi, letter, &data);
	}
	uwf_bytecode_put(&bytecode, 0, 1);
	// The sizes of an address and of a segment selector.
	if (version >= 4)
		uwf_bytecode_put(&bytecode, uwf_pick_operand(mutant, false), 2);
	uwf_bytecode_put_leb(&bytecode, cfi->code_alignment, false);
	uwf_bytecode_put_leb(&bytecode, -UWF_WORD_SIZE, true);
	uwf_bytecode_put_leb(&bytecode, uwf_pick_column(mutant), false);
	uwf_bytecode_put_block(&bytecode, &data);
	struct uwf_reader old =
		uwf_view_unedited_bytes(mutant->snapshot, cfi->cie.instructions.start);
	struct uwf_cfi_row row;
	uwf_cfi_row_find(mutant->snapshot, cfi, &row);
	for (size_t left = row.cie_used_size; left; left--)
		uwf_bytecode_put(&bytecode, uwf_reader_u8(&old), 1);
	uint64_t addr = cfi->cie.range.start + UWF_ENTRY_LENGTH_SIZE + CIE_ID_SIZE;
	uwf_damage_resize(mutant, &cfi->cie, addr + bytecode.size);
	uwf_damage_write(mutant, addr, &bytecode);
}

static void apply_entry(const struct uwf_mutant *mutant)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(mutant, &cfi))
		return;
	uint64_t choice = uwf_mutant_below(mutant, 6);
	if (choice)
		change_field(mutant, choice < 4 ? &cfi.cie.fields : &cfi.fde.fields);
	else
		rewrite_cie(mutant, &cfi);
}

/** The row leads to a sound entry of the wrong kind, or of another function. */
static void misdirect_row(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi)
{
	struct uwf_cfi other;
	if (!uwf_pick_cfi(mutant, &other))
		return;
	const struct uwf_cfi_entry *entry =
		uwf_random_one_in(mutant->random, 2) ? &other.cie : &other.fde;
	uwf_damage_set(mutant, cfi->index.items[cfi->index.count - 1].range,
		       entry->range.start - cfi->index.items[0].range.start);
}

static void apply_index(const struct uwf_mutant *mutant)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(mutant, &cfi) || !cfi.index.count)
		return;
	if (uwf_random_one_in(mutant->random, 8))
		misdirect_row(mutant, &cfi);
	else
		change_field(mutant, &cfi.index);
}

const struct uwf_mutation uwf_mutation_cfi_entry = {6, apply_entry},
			  uwf_mutation_cfi_index = {2, apply_index};
