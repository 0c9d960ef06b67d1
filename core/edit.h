/** Typed changes to a snapshot. */
#pragma once

#include "base/error.h"
#include "core/arch/arch.h"

enum uwf_edit_kind {
	/** Register number `where` becomes `value`. */
	UWF_EDIT_REG = 1,
	/** The `size` bytes at address `where` become `value`, little-endian. */
	UWF_EDIT_MEM = 2,
	/** The handler's argument number `where`, from 0 to 2, becomes `value`. */
	UWF_EDIT_ARGUMENT = 3,
	/** Word `where` % 8 of vector register `where` / 8 becomes `value`. */
	UWF_EDIT_VECTOR = 4,
	/** The CPU has XSAVE components `where` in `value` bytes, or SVE size `where`. */
	UWF_EDIT_CPU = 5,
	/** The stack has only `value` bytes free, for the kernel's frame and the handler. */
	UWF_EDIT_ROOM = 6,
	/** The interrupted code is inside the lock `where`, an enum uwf_lock, if `value` is set. */
	UWF_EDIT_LOCK = 7,
	/** The `value` bytes at address `where`, whole pages, are unmapped. */
	UWF_EDIT_UNMAP = 8,
	/** The same, and the loader no longer lists the module that started at `where`. */
	UWF_EDIT_UNLOAD = 9,
	/**
	 * The signal comes again, when its handler has made `where` system calls and then run
	 * `value` instructions. It waits while it is blocked. Only a run in place does this.
	 */
	UWF_EDIT_REENTER = 10,

	// Of a branch trace's records. `where` counts the unedited ones, from 0.
	/** Only the `value` records from `where` on are kept. */
	UWF_EDIT_WINDOW = 16,
	/** The `value` records from `where` on are lost. */
	UWF_EDIT_GAP = 17,
	/** An error with the code `value` comes before the record. `size` is a uwf_error_timing. */
	UWF_EDIT_ERROR = 18,
	/** The `value` records after this one have its time. */
	UWF_EDIT_FREEZE = 19,
	/** The record is `value` ns earlier, and so are those after it if `size` is set. */
	UWF_EDIT_REWIND = 20,
	/** A branch comes before the record, of kind `value` % 256 and with flags `value` / 256. */
	UWF_EDIT_BRANCH = 21,
	/** The branch gets such a kind and flags. */
	UWF_EDIT_FLAGS = 22,
	/** Another thread, number `size`, runs the `value` records from `where` on in lockstep. */
	UWF_EDIT_THREAD = 23,
	/** The branch's destination, or its source if `size` is set, gets odd symbol `value`. */
	UWF_EDIT_SYMBOL = 24,
	/** The branch's flags are printed as odd words number `value`. */
	UWF_EDIT_WORDS = 25,
	/** A sample, cbr or psb record comes before the record, as `value` % 3 says. */
	UWF_EDIT_EVENT = 26,
	/** The record's text ends after `value` bytes. */
	UWF_EDIT_TEAR = 27,

	// Of its Intel PT packets. `where` counts the unedited ones, from 0.
	/** Only the `value` packets from `where` on are kept. */
	UWF_EDIT_PT_WINDOW = 32,
	/** The `value` packets from `where` on are lost. */
	UWF_EDIT_PT_GAP = 33,
	/** An overflow takes the place of the packets from here to the next PSB. */
	UWF_EDIT_PT_OVERFLOW = 34,
	/** A PAD, TSC or CBR packet, as `size` % 3 says, with the payload `value` comes before. */
	UWF_EDIT_PT_TIMING = 35,
	/** Stray packet number `size`, with the payload `value`, comes before. */
	UWF_EDIT_PT_STRAY = 36,
	/** The stream ends `value` bytes into the packet. */
	UWF_EDIT_PT_CUT = 37,
	/** The packet's first 8 bytes are XORed with `value`. */
	UWF_EDIT_PT_FLIP = 38,

	/**
	 * Every captured byte among the `value` at address `where` is inverted. The fuzzer asks
	 * with it which memory a target depends on. Never stored.
	 */
	UWF_EDIT_INVERT = 255,
};

enum uwf_lock { UWF_LOCK_LOADER, UWF_LOCK_ALLOCATOR, UWF_LOCK_TARGET, UWF_LOCK_COUNT };

enum { UWF_ARGUMENT_COUNT = 3, UWF_VECTOR_WORD_COUNT = 8, UWF_REENTRY_STEPS_MAX = 1 << 16 };

/** Why an edit is believable: the kinds of damage that are seen in the field. */
enum uwf_edit_class {
	UWF_CLASS_MANUAL = 0,
	UWF_CLASS_BAD_PC = 'A',
	UWF_CLASS_JUNK_POINTER = 'C',
	UWF_CLASS_ODD_CODE = 'D',
	UWF_CLASS_CYCLE = 'E',
	UWF_CLASS_LITTLE_ROOM = 'F',
	UWF_CLASS_LOCK_HELD = 'H',
	UWF_CLASS_MODULE_GONE = 'K',
	UWF_CLASS_REENTRY = 'N',
	UWF_CLASS_GUARD_EDGE = 'W',
	UWF_CLASS_LINK_REGISTER = 'R',
	UWF_CLASS_SIGNATURE = 'P',
	UWF_CLASS_CHAINED = 'S',
	UWF_CLASS_VECTORS = 'V',
	UWF_CLASS_SIGRETURN = 'G',
	UWF_CLASS_DECODE_ERROR = 'o',
	UWF_CLASS_LOST_TRACE = 'l',
	UWF_CLASS_ODD_TIME = 't',
	UWF_CLASS_ODD_BRANCH = 'b',
	UWF_CLASS_THREADS = 'i',
	UWF_CLASS_ODD_TEXT = 'n',
	/** Not believable: arbitrary bytes, or a changed module. */
	UWF_CLASS_CORRUPT = '!',
};

enum uwf_grade { UWF_GRADE_RECORDED, UWF_GRADE_PLAUSIBLE, UWF_GRADE_CORRUPT };

struct uwf_edit {
	uint8_t kind, class, size;
	uint64_t where, value;
};

enum { UWF_EDITS_MAX = 64, UWF_EDIT_ENCODED_SIZE = 19 };

/** Applied in order. */
struct uwf_edits {
	size_t count;
	struct uwf_edit items[UWF_EDITS_MAX];
};

static inline struct uwf_edit uwf_edit_reg(unsigned reg, uint64_t value, uint8_t class)
{
	return (struct uwf_edit){UWF_EDIT_REG, class, UWF_WORD_SIZE, reg, value};
}

static inline struct uwf_edit uwf_edit_word(uint64_t addr, uint64_t value, uint8_t class)
{
	return (struct uwf_edit){UWF_EDIT_MEM, class, UWF_WORD_SIZE, addr, value};
}

static inline struct uwf_edit uwf_edit_other(uint8_t kind, uint64_t where, uint64_t value,
					     uint8_t class)
{
	return (struct uwf_edit){kind, class, UWF_WORD_SIZE, where, value};
}

static inline bool uwf_edit_is_of_records(const struct uwf_edit *edit)
{
	return edit->kind >= UWF_EDIT_WINDOW && edit->kind <= UWF_EDIT_TEAR;
}

static inline bool uwf_edit_is_of_packets(const struct uwf_edit *edit)
{
	return edit->kind >= UWF_EDIT_PT_WINDOW && edit->kind <= UWF_EDIT_PT_FLIP;
}

/** The bytes of memory that an edit changes. Empty for the other kinds. */
static inline struct uwf_range uwf_edit_range(const struct uwf_edit *edit)
{
	if (edit->kind == UWF_EDIT_MEM)
		return (struct uwf_range){edit->where, edit->size};
	if (edit->kind == UWF_EDIT_INVERT)
		return (struct uwf_range){edit->where, edit->value};
	return (struct uwf_range){0};
}

/** The addresses that an edit unmaps. Empty for the other kinds. */
static inline struct uwf_range uwf_edit_unmapped(const struct uwf_edit *edit)
{
	bool unmaps = edit->kind == UWF_EDIT_UNMAP || edit->kind == UWF_EDIT_UNLOAD;
	return (struct uwf_range){edit->where, unmaps ? edit->value : 0};
}

/** Makes the change in @buf, which holds the bytes of @range. */
void uwf_edit_apply(const struct uwf_edit *edit, struct uwf_range range, uint8_t *buf);

bool uwf_edit_is_valid(const struct uwf_edit *edit, const struct uwf_arch *arch);

const char *uwf_edit_class_describe(uint8_t class);

/** Appends @edit, dropping an earlier one of the same place. Returns false if there is no room. */
bool uwf_edits_put(struct uwf_edits *edits, struct uwf_edit edit);
void uwf_edits_remove(struct uwf_edits *edits, size_t index);

/** The last edit of this kind and place, or NULL. @edits may be NULL. */
const struct uwf_edit *uwf_edits_find(const struct uwf_edits *edits, uint8_t kind, uint64_t where);

/** Whether one of @edits, which may be NULL, has unmapped @addr. */
bool uwf_edits_unmap(const struct uwf_edits *edits, uint64_t addr);

/** Whether the call stack, and all that an unwinder is told of it, stay as they were. */
bool uwf_edits_keep_true_stack(const struct uwf_edits *edits);

void uwf_edits_apply_to_regs(const struct uwf_edits *edits, struct uwf_regs *regs);

enum uwf_grade uwf_edits_grade(const struct uwf_edits *edits);
const char *uwf_grade_name(enum uwf_grade grade);

/** Both work on UWF_EDIT_ENCODED_SIZE bytes. */
void uwf_edit_encode(const struct uwf_edit *edit, uint8_t *bytes);
struct uwf_edit uwf_edit_decode(const uint8_t *bytes);

void uwf_edits_encode(const struct uwf_edits *edits, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_edits_decode(struct uwf_reader body, const struct uwf_arch *arch,
					       struct uwf_edits *edits);
