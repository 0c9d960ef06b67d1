// What only an architecture with a link register has: a return address that is not on the stack.
#include "core/arch/arch_aarch64.h"
#include "core/cfi/fde.h"
#include "core/view.h"
#include "fuzz/mutations/mutation.h"

enum { INSTRUCTION_SIZE = 4, PROLOGUE_LENGTH = 4, TRIES_MAX = 8 };

static void set_reg(const struct uwf_mutant *mutant, unsigned reg, uint64_t value, uint8_t class)
{
	uwf_mutant_set(mutant, uwf_edit_reg(reg, 0, 0), value, class);
}

static uint64_t known_code(const struct uwf_mutant *mutant)
{
	return uwf_pick_known_place(mutant, UWF_ROLE_CODE).value & ~UWF_AARCH64_SIGNATURE_MASK;
}

/** One of the first instructions of a function, where x30 is all that leads to the caller. */
static bool pick_entry(const struct uwf_mutant *mutant, uint64_t *pc_out)
{
	struct uwf_cfi cfi;
	for (size_t i = 0; i < TRIES_MAX; i++) {
		const struct uwf_mapping *code =
			uwf_random_one_in(mutant->random, 2)
				? uwf_pick_mapping(mutant, UWF_MAP_EXEC | UWF_MAP_BACKED, 0)
				: NULL;
		uint64_t addr =
			code ? code->range.start + uwf_mutant_below(mutant, code->range.size)
			     : known_code(mutant);
		if (!uwf_cfi_find(mutant->snapshot, addr, &cfi))
			continue;
		uint64_t index = uwf_random_one_in(mutant->random, 2)
					 ? 0
					 : uwf_mutant_below(mutant, PROLOGUE_LENGTH);
		*pc_out = cfi.function.start + index * INSTRUCTION_SIZE;
		return true;
	}
	return false;
}

/** The interrupted code has just called a leaf, or a function that has yet to store its record. */
static void enter_leaf(const struct uwf_mutant *mutant)
{
	uint64_t pc, caller = uwf_mutant_reg(mutant, UWF_AARCH64_PC);
	if (!pick_entry(mutant, &pc))
		return;
	set_reg(mutant, UWF_AARCH64_PC, pc, UWF_CLASS_LINK_REGISTER);
	set_reg(mutant, UWF_AARCH64_LR, caller + INSTRUCTION_SIZE, UWF_CLASS_LINK_REGISTER);
}

/** After a call, x30 points into its own function. Once saved, it may hold any data. */
static uint64_t stale_link(const struct uwf_mutant *mutant)
{
	switch (uwf_mutant_below(mutant, 5)) {
	case 0:
		return 0;
	case 1:
		return uwf_pick_small(mutant) & -(uint64_t)INSTRUCTION_SIZE;
	case 2:
		return uwf_mutant_reg(mutant, (unsigned)uwf_mutant_below(mutant, UWF_AARCH64_LR));
	case 3:
		return known_code(mutant);
	default:
		return uwf_mutant_reg(mutant, UWF_AARCH64_PC) +
		       INSTRUCTION_SIZE * uwf_mutant_below(mutant, 2);
	}
}

static void apply_link(const struct uwf_mutant *mutant)
{
	uint64_t choice = uwf_mutant_below(mutant, 3);
	if (choice != 0)
		enter_leaf(mutant);
	if (choice != 1)
		set_reg(mutant, UWF_AARCH64_LR, stale_link(mutant), UWF_CLASS_LINK_REGISTER);
}

/** The address of one of the records on the chain from x29. Returns false if there is none. */
static bool pick_record(const struct uwf_mutant *mutant, uint64_t *addr_out)
{
	enum { DEPTH_MAX = 64 };
	uint64_t addr = uwf_snapshot_fp(mutant->snapshot), next, count = 0;
	for (; count < DEPTH_MAX && uwf_view_peek_word(mutant->snapshot, addr, &next); addr = next)
		if (uwf_random_one_in(mutant->random, ++count))
			*addr_out = addr;
	return count;
}

/** A record that is half written, popped already, skipped, or not where the ABI has it. */
static void apply_record(const struct uwf_mutant *mutant)
{
	uint64_t record = 0, other = 0, link = 0;
	if (!pick_record(mutant, &record) || !pick_record(mutant, &other) ||
	    !uwf_view_peek_word(mutant->snapshot, record + UWF_WORD_SIZE, &link))
		return;
	struct uwf_edit next = uwf_edit_word(record, 0, 0);
	switch (uwf_mutant_below(mutant, 5)) {
	case 0:
		set_reg(mutant, UWF_AARCH64_FP, record, UWF_CLASS_JUNK_POINTER);
		break;
	case 1:
		uwf_mutant_set(mutant, next, other,
			       other <= record ? UWF_CLASS_CYCLE : UWF_CLASS_JUNK_POINTER);
		break;
	case 2:
		// Go keeps its records one word below where others do.
		uwf_mutant_set(mutant, next, other - UWF_WORD_SIZE, UWF_CLASS_JUNK_POINTER);
		break;
	case 3:
		uwf_mutant_set(mutant, next, link, UWF_CLASS_JUNK_POINTER);
		break;
	default:
		uwf_mutant_set(mutant, uwf_edit_word(record + UWF_WORD_SIZE, 0, 0),
			       stale_link(mutant), UWF_CLASS_LINK_REGISTER);
	}
}

/** A signature on a return address, or a tag on a pointer into the stack. */
static void apply_signature(const struct uwf_mutant *mutant)
{
	bool is_tag = uwf_random_one_in(mutant->random, 4);
	struct uwf_edit place =
		uwf_pick_known_place(mutant, is_tag ? UWF_ROLE_STACK : UWF_ROLE_CODE);
	// pc never holds either.
	if (place.kind == UWF_EDIT_REG && place.where == UWF_AARCH64_PC)
		place = uwf_edit_reg(UWF_AARCH64_LR, uwf_mutant_reg(mutant, UWF_AARCH64_LR), 0);
	uint64_t mask = is_tag ? UWF_AARCH64_TAG_MASK : UWF_AARCH64_SIGNATURE_MASK;
	uwf_mutant_set(mutant, place,
		       (place.value & ~mask) | (uwf_random_next(mutant->random) & mask),
		       UWF_CLASS_SIGNATURE);
}

const struct uwf_mutation uwf_mutation_link_register = {3, apply_link},
			  uwf_mutation_frame_record = {2, apply_record},
			  uwf_mutation_signature = {2, apply_signature};
