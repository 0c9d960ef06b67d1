// Corrupt: bad lengths, pointers, encodings and augmentations in a frame's CIE, FDE and table row.
#include "fuzz/mutations/cfa_grammar.h"

#include <dwarf.h>

enum { LETTERS_MAX = 4, CIE_ID_SIZE = 4 };

static uint8_t some_encoding(const struct uwf_subject *subject)
{
	if (uwf_random_one_in(subject->random, 8))
		return DW_EH_PE_omit;
	// Every format and every base, with a few that are not defined.
	uint64_t format = uwf_subject_below(subject, 6) | uwf_subject_below(subject, 2) << 3;
	uint64_t base = uwf_random_one_in(subject->random, 2) ? DW_EH_PE_pcrel
							      : uwf_subject_below(subject, 7) << 4;
	return (uint8_t)(format | base |
			 (uwf_random_one_in(subject->random, 4) ? DW_EH_PE_indirect : 0));
}

static uint8_t some_letter(const struct uwf_subject *subject)
{
	static const char letters[] = "zRPLSBGehx";
	return (uint8_t)letters[uwf_subject_below(subject, sizeof(letters))];
}

static uint64_t some_number(const struct uwf_subject *subject, const struct uwf_field *field)
{
	switch (uwf_subject_below(subject, 6)) {
	case 0:
		return uwf_pick_limit(subject);
	case 1:
		return uwf_pick_operand(subject, true);
	case 2:
		return field->value ^ UINT64_C(1)
					      << uwf_subject_below(subject, 8 * field->range.size);
	case 3:
		// As a length or a relative pointer, this reaches the edge of a mapping.
		return uwf_pick_edge(subject) - field->range.start;
	default:
		return field->value + uwf_pick_operand(subject, true);
	}
}

static void change_field(const struct uwf_subject *subject, const struct uwf_fields *fields)
{
	if (!fields->count)
		return;
	const struct uwf_field *field = &fields->items[uwf_subject_below(subject, fields->count)];
	struct uwf_draft draft = {0};
	if (field->kind == UWF_FIELD_ENCODING)
		uwf_draft_put(&draft, some_encoding(subject), 1);
	else if (field->kind == UWF_FIELD_LETTER)
		uwf_draft_put(&draft, some_letter(subject), 1);
	else if (field->kind == UWF_FIELD_LEB)
		uwf_draft_put_leb(&draft, some_number(subject, field),
				  uwf_random_one_in(subject->random, 2));
	else
		uwf_draft_put(&draft, some_number(subject, field), field->range.size);
	uwf_damage_write(subject, field->range.start, &draft);
}

static void put_augmentation(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
			     uint8_t letter, struct uwf_draft *data)
{
	if (letter == 'R' && !uwf_random_one_in(subject->random, 4))
		uwf_draft_put(data, cfi->pointer_encoding, 1);
	else if (letter == 'R' || letter == 'L' || letter == 'P')
		uwf_draft_put(data, some_encoding(subject), 1);
	if (letter == 'P')
		uwf_draft_put(data, uwf_pick_operand(subject, true), 4);
}

/** A CIE whose parts agree with each other, which no change of a single field gives. */
static void rewrite_cie(const struct uwf_subject *subject, const struct uwf_cfi *cfi)
{
	struct uwf_draft draft = {0}, data = {0};
	uint64_t version =
		uwf_random_one_in(subject->random, 2) ? 1 : uwf_subject_below(subject, 6);
	uwf_draft_put(&draft, version, 1);
	uwf_draft_put(&draft, 'z', 1);
	for (uint64_t left = 1 + uwf_subject_below(subject, LETTERS_MAX); left; left--) {
		uint8_t letter = left == 1 ? 'R' : some_letter(subject);
		uwf_draft_put(&draft, letter, letter != 0);
		put_augmentation(subject, cfi, letter, &data);
	}
	uwf_draft_put(&draft, 0, 1);
	// The sizes of an address and of a segment selector.
	if (version >= 4)
		uwf_draft_put(&draft, uwf_pick_operand(subject, false), 2);
	uwf_draft_put_leb(&draft, cfi->code_alignment, false);
	uwf_draft_put_leb(&draft, -UWF_WORD_SIZE, true);
	uwf_draft_put_leb(&draft, uwf_pick_column(subject), false);
	uwf_draft_put_block(&draft, &data);
	struct uwf_reader old =
		uwf_module_bytes_at(subject->snapshot->layout, cfi->cie.instructions.start);
	old = uwf_reader_split(&old, cfi->cie.instructions.size);
	for (size_t left = uwf_cfa_row_size(old, 0); left; left--)
		uwf_draft_put(&draft, uwf_reader_u8(&old), 1);
	uint64_t addr = cfi->cie.range.start + UWF_ENTRY_LENGTH_SIZE + CIE_ID_SIZE;
	uwf_damage_resize(subject, &cfi->cie, addr + draft.size);
	uwf_damage_write(subject, addr, &draft);
}

static void apply_entry(const struct uwf_subject *subject)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(subject, &cfi))
		return;
	uint64_t choice = uwf_subject_below(subject, 6);
	if (choice)
		change_field(subject, choice < 4 ? &cfi.cie.fields : &cfi.fde.fields);
	else
		rewrite_cie(subject, &cfi);
}

/** The row leads to a sound entry of the wrong kind, or of another function. */
static void misdirect_row(const struct uwf_subject *subject, const struct uwf_cfi *cfi)
{
	struct uwf_cfi other;
	if (!uwf_pick_cfi(subject, &other))
		return;
	const struct uwf_cfi_entry *entry =
		uwf_random_one_in(subject->random, 2) ? &other.cie : &other.fde;
	uwf_damage_set(subject, cfi->index.items[cfi->index.count - 1].range,
		       entry->range.start - cfi->index.items[0].range.start);
}

static void apply_index(const struct uwf_subject *subject)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(subject, &cfi) || !cfi.index.count)
		return;
	if (uwf_random_one_in(subject->random, 8))
		misdirect_row(subject, &cfi);
	else
		change_field(subject, &cfi.index);
}

const struct uwf_mutation uwf_mutation_cfi_entry = {6, apply_entry},
			  uwf_mutation_cfi_index = {2, apply_index};
