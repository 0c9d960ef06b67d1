/** One kind of mutation, and the random choices that all kinds share. */
#pragma once

#include "base/random.h"
#include "fuzz/mutations/aim.h"

/** The case that is being mutated. */
struct uwf_mutant {
	const struct uwf_snapshot *snapshot;
	const struct uwf_aim *aim;
	struct uwf_edits *edits;
	struct uwf_random *random;
};

struct uwf_mutation {
	/** How often it is chosen, beside the others. */
	unsigned weight;
	void (*apply)(const struct uwf_mutant *mutant);
};

extern const struct uwf_mutation uwf_mutation_bad_pc, uwf_mutation_junk_pointer,
	uwf_mutation_odd_code, uwf_mutation_cycle, uwf_mutation_sigreturn,
	uwf_mutation_surroundings, uwf_mutation_module_gone, uwf_mutation_arguments,
	uwf_mutation_vectors, uwf_mutation_guard_edge;

/** This is for a handler that runs in place. */
extern const struct uwf_mutation uwf_mutation_reentry;

/** These are for aarch64 alone. */
extern const struct uwf_mutation uwf_mutation_link_register, uwf_mutation_frame_record,
	uwf_mutation_signature;

/** These make corrupt edits. */
extern const struct uwf_mutation uwf_mutation_cfi_rules, uwf_mutation_cfi_expression,
	uwf_mutation_cfi_loop, uwf_mutation_cfi_standstill, uwf_mutation_cfi_states,
	uwf_mutation_cfi_entry, uwf_mutation_cfi_index, uwf_mutation_cfi_bytes,
	uwf_mutation_stack_bytes, uwf_mutation_any_module_gone, uwf_mutation_wild_arguments;

static inline uint64_t uwf_mutant_below(const struct uwf_mutant *mutant, uint64_t limit)
{
	return uwf_random_below(mutant->random, limit);
}

/** Appends @edit, as a corrupt one if it is nothing that can happen. */
void uwf_mutant_put(const struct uwf_mutant *mutant, struct uwf_edit edit);

/** Sets @place, one of those from uwf_pick_place(), to @value. */
void uwf_mutant_set(const struct uwf_mutant *mutant, struct uwf_edit place, uint64_t value,
		    uint8_t class);

uint64_t uwf_mutant_reg(const struct uwf_mutant *mutant, unsigned reg);

/**
 * Mostly a place with this role in the unedited walk. Once there are edits the walk may go
 * elsewhere, so sometimes it is a word near one of those, or near sp.
 */
struct uwf_edit uwf_pick_place(const struct uwf_mutant *mutant, enum uwf_role role);

/** One of the places with this role, and never another. */
struct uwf_edit uwf_pick_known_place(const struct uwf_mutant *mutant, enum uwf_role role);

/** A mapping with all of the flags in @with and none of those in @without, or NULL. */
const struct uwf_mapping *uwf_pick_mapping(const struct uwf_mutant *mutant, uint32_t with,
					   uint32_t without);

/** An address a few bytes to either side of where a mapping meets unmapped or guarded memory. */
uint64_t uwf_pick_edge(const struct uwf_mutant *mutant);

/** A number of up to 24 bits, small ones being as likely as large ones. */
uint64_t uwf_pick_small(const struct uwf_mutant *mutant);
