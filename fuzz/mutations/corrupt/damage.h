/** Shared by the corrupt mutations: a bytecode buffer, extreme numbers, and placement. */
#pragma once

#include "core/cfi/fde.h"
#include "fuzz/mutations/mutation.h"

enum { UWF_DRAFT_MAX_SIZE = 96 };

/** `{0}` is empty. What does not fit is dropped, which is one more way to be malformed. */
struct uwf_bytecode {
	uint8_t bytes[UWF_DRAFT_MAX_SIZE];
	size_t size;
};

void uwf_bytecode_put(struct uwf_bytecode *code, uint64_t value, size_t size);
void uwf_bytecode_put_leb(struct uwf_bytecode *code, uint64_t value, bool is_signed);

/** Appends the size of @block, and then its bytes. */
void uwf_bytecode_put_block(struct uwf_bytecode *code, const struct uwf_bytecode *block);

/** Adds corrupt edits that write @code at @addr, unless that leaves the mapping. */
void uwf_damage_write(const struct uwf_mutant *mutant, uint64_t addr,
		      const struct uwf_bytecode *code);
void uwf_damage_set(const struct uwf_mutant *mutant, struct uwf_range range, uint64_t value);

/** Makes @entry end at @end_addr, which may be inside the next one. */
void uwf_damage_resize(const struct uwf_mutant *mutant, const struct uwf_cfi_entry *entry,
		       uint64_t end_addr);

/** The tables of one of the frames that the walk goes through. Returns false if it has none. */
bool uwf_pick_cfi(const struct uwf_mutant *mutant, struct uwf_cfi *cfi);

/** A number next to the limit of some integer type. */
uint64_t uwf_pick_limit(const struct uwf_mutant *mutant);

/** Mostly a size or an offset such as a frame has, and otherwise a limit. */
uint64_t uwf_pick_operand(const struct uwf_mutant *mutant, bool is_signed);

/** Mostly a DWARF register that the walk depends on, and otherwise one that may not exist. */
uint64_t uwf_pick_column(const struct uwf_mutant *mutant);
