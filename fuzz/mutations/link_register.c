// What only an architecture with a link register has: a return address that is not on the stack.
#include "core/arch_aarch64.h"
#include "core/view.h"
#include "fuzz/mutations/eh_frame.h"
#include "fuzz/mutations/mutation.h"

enum { INSTRUCTION_SIZE = 4, PROLOGUE_LENGTH = 4, TRIES_MAX = 8 };

static void set_reg(const struct uwf_subject *subject, unsigned reg, uint64_t value, uint8_t class)
{
	uwf_subject_set(subject, uwf_edit_reg(reg, 0, 0), value, class);
}

static uint64_t known_code(const struct uwf_subject *subject)
{
	return uwf_pick_known_place(subject, UWF_ROLE_CODE).value & ~UWF_AARCH64_SIGNATURE_MASK;
}

/** One of the first instructions of a function, where x30 is all that leads to the caller. */
static bool pick_entry(const struct uwf_subject *subject, uint64_t *pc_out)
{
	struct uwf_cfi cfi;
	for (size_t i = 0; i < TRIES_MAX; i++) {
		const struct uwf_mapping *code =
			uwf_random_one_in(subject->random, 2)
				? uwf_pick_mapping(subject, UWF_MAP_EXEC | UWF_MAP_BACKED, 0)
				: NULL;
		uint64_t addr =
			code ? code->range.start + uwf_subject_below(subject, code->range.size)
			     : known_code(subject);
		if (!uwf_cfi_find(subject->snapshot->layout, addr, &cfi))
			continue;
		uint64_t index = uwf_random_one_in(subject->random, 2)
					 ? 0
					 : uwf_subject_below(subject, PROLOGUE_LENGTH);
		*pc_out = cfi.function.start + index * INSTRUCTION_SIZE;
		return true;
	}
	return false;
}

/** The interrupted code has just called a leaf, or a function that has yet to store its record. */
static void enter_leaf(const struct uwf_subject *subject)
{
	uint64_t pc, caller = uwf_subject_reg(subject, UWF_AARCH64_PC);
	if (!pick_entry(subject, &pc))
		return;
	set_reg(subject, UWF_AARCH64_PC, pc, UWF_CLASS_LINK_REGISTER);
	set_reg(subject, UWF_AARCH64_LR, caller + INSTRUCTION_SIZE, UWF_CLASS_LINK_REGISTER);
}

/** Compilers use x30 for data once it is saved, and after a call it points into its own function.
 */
static uint64_t stale_link(const struct uwf_subject *subject)
{
	switch (uwf_subject_below(subject, 5)) {
	case 0:
		return 0;
	case 1:
		return uwf_pick_small(subject) & -(uint64_t)INSTRUCTION_SIZE;
	case 2:
		return uwf_subject_reg(subject,
				       (unsigned)uwf_subject_below(subject, UWF_AARCH64_LR));
	case 3:
		return known_code(subject);
	default:
		return uwf_subject_reg(subject, UWF_AARCH64_PC) +
		       INSTRUCTION_SIZE * uwf_subject_below(subject, 2);
	}
}

static void apply_link(const struct uwf_subject *subject)
{
	uint64_t choice = uwf_subject_below(subject, 3);
	if (choice != 0)
		enter_leaf(subject);
	if (choice != 1)
		set_reg(subject, UWF_AARCH64_LR, stale_link(subject), UWF_CLASS_LINK_REGISTER);
}

/** The address of one of the records on the chain from x29. Returns false if there is none. */
static bool pick_record(const struct uwf_subject *subject, uint64_t *addr_out)
{
	enum { DEPTH_MAX = 64 };
	uint64_t addr = uwf_snapshot_fp(subject->snapshot), next, count = 0;
	for (; count < DEPTH_MAX && uwf_view_peek_word(subject->snapshot, addr, &next); addr = next)
		if (uwf_random_one_in(subject->random, ++count))
			*addr_out = addr;
	return count;
}

/** A record that is half written, popped already, skipped, or not where the ABI has it. */
static void apply_record(const struct uwf_subject *subject)
{
	uint64_t record = 0, other = 0, link = 0;
	if (!pick_record(subject, &record) || !pick_record(subject, &other) ||
	    !uwf_view_peek_word(subject->snapshot, record + UWF_WORD_SIZE, &link))
		return;
	struct uwf_edit next = uwf_edit_word(record, 0, 0);
	switch (uwf_subject_below(subject, 5)) {
	case 0:
		set_reg(subject, UWF_AARCH64_FP, record, UWF_CLASS_JUNK_POINTER);
		break;
	case 1:
		uwf_subject_set(subject, next, other,
				other <= record ? UWF_CLASS_CYCLE : UWF_CLASS_JUNK_POINTER);
		break;
	case 2:
		// Go keeps its records one word below where others do.
		uwf_subject_set(subject, next, other - UWF_WORD_SIZE, UWF_CLASS_JUNK_POINTER);
		break;
	case 3:
		uwf_subject_set(subject, next, link, UWF_CLASS_JUNK_POINTER);
		break;
	default:
		uwf_subject_set(subject, uwf_edit_word(record + UWF_WORD_SIZE, 0, 0),
				stale_link(subject), UWF_CLASS_LINK_REGISTER);
	}
}

/** A signature on a return address, or a tag on a pointer into the stack. */
static void apply_signature(const struct uwf_subject *subject)
{
	bool is_tag = uwf_random_one_in(subject->random, 4);
	struct uwf_edit place =
		uwf_pick_known_place(subject, is_tag ? UWF_ROLE_STACK : UWF_ROLE_CODE);
	// pc never holds either.
	if (place.kind == UWF_EDIT_REG && place.where == UWF_AARCH64_PC)
		place = uwf_edit_reg(UWF_AARCH64_LR, uwf_subject_reg(subject, UWF_AARCH64_LR), 0);
	uint64_t mask = is_tag ? UWF_AARCH64_TAG_MASK : UWF_AARCH64_SIGNATURE_MASK;
	uwf_subject_set(subject, place,
			(place.value & ~mask) | (uwf_random_next(subject->random) & mask),
			UWF_CLASS_SIGNATURE);
}

const struct uwf_mutation uwf_mutation_link_register = {3, apply_link},
			  uwf_mutation_frame_record = {2, apply_record},
			  uwf_mutation_signature = {2, apply_signature};
