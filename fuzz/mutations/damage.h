/** What the corrupt mutations share: bytes in the making, hostile numbers, and where to put them.
 */
#pragma once

#include "fuzz/mutations/eh_frame.h"
#include "fuzz/mutations/mutation.h"

enum { UWF_DRAFT_MAX_SIZE = 96 };

/** `{0}` is empty. What does not fit is dropped, which is one more way to be malformed. */
struct uwf_draft {
	uint8_t bytes[UWF_DRAFT_MAX_SIZE];
	size_t size;
};

void uwf_draft_put(struct uwf_draft *draft, uint64_t value, size_t size);
void uwf_draft_put_leb(struct uwf_draft *draft, uint64_t value, bool is_signed);

/** Appends the size of @block, and then its bytes. */
void uwf_draft_put_block(struct uwf_draft *draft, const struct uwf_draft *block);

/** Adds corrupt edits that write @draft at @addr, unless that leaves the mapping. */
void uwf_damage_write(const struct uwf_subject *subject, uint64_t addr,
		      const struct uwf_draft *draft);
void uwf_damage_set(const struct uwf_subject *subject, struct uwf_range range, uint64_t value);

/** Makes @entry end at @end_addr, which may be inside the next one. */
void uwf_damage_resize(const struct uwf_subject *subject, const struct uwf_cfi_entry *entry,
		       uint64_t end_addr);

/** The tables of one of the frames that the walk goes through. Returns false if it has none. */
bool uwf_pick_cfi(const struct uwf_subject *subject, struct uwf_cfi *cfi);

/** A number next to the limit of some integer type. */
uint64_t uwf_pick_limit(const struct uwf_subject *subject);

/** Mostly a size or an offset such as a frame has, and otherwise a limit. */
uint64_t uwf_pick_operand(const struct uwf_subject *subject, bool is_signed);

/** Mostly a DWARF register that the walk depends on, and otherwise one that may not exist. */
uint64_t uwf_pick_column(const struct uwf_subject *subject);
