/**
 * The registers in extended state. An x86-64 area is in XSAVE's standard format, as a snapshot
 * stores it or as a signal frame holds it. For aarch64, see xstate_aarch64.h. Nothing here
 * allocates.
 */
#pragma once

#include "core/arch/xstate_change.h"

/**
 * Calls @visit, which may be NULL, with such words as "zmm0 bits 256-511 zeroed" or "k1 changed"
 * for each change, and returns how many there are. A component that is disabled, or marked as
 * being in its initial state, has its initial values whatever its bytes are. An empty area is an
 * unknown one, and differs from nothing.
 */
size_t uwf_xstate_compare(const struct uwf_arch *arch, struct uwf_reader before,
			  struct uwf_reader after, void (*visit)(void *context, const char *change),
			  void *context);

/** As uwf_xstate_compare(), with the values. */
size_t uwf_xstate_each_change(const struct uwf_arch *arch, struct uwf_reader before,
			      struct uwf_reader after, uwf_xstate_visitor *visit, void *context);

struct uwf_xstate_lane {
	size_t off;
	/** The bit of XSTATE_BV, as a mask, without which the bytes at `off` are ignored. */
	uint64_t component;
};

/** Finds bits 128 * @lane and up of vector register @reg. Returns false if @area has none. */
bool uwf_xstate_find_lane(const struct uwf_arch *arch, struct uwf_reader area, unsigned reg,
			  unsigned lane, struct uwf_xstate_lane *lane_out);

/**
 * The lane's bytes in @area, ready to be written, or NULL if there is no such lane. If their
 * component was in its initial state, it is cleared and marked as in use, so no register changes.
 */
uint8_t *uwf_xstate_open_lane(const struct uwf_arch *arch, uint8_t *area, size_t size, unsigned reg,
			      unsigned lane);

/** The bytes that say how @area is laid out, and hold no data of the program. May be empty. */
struct uwf_range uwf_xstate_description(const struct uwf_arch *arch, struct uwf_reader area);

/** Whether @area is of an x86-64 CPU with no protection keys, which can read all that it can run.
 */
bool uwf_xstate_lacks_keys(const struct uwf_arch *arch, struct uwf_reader area);
