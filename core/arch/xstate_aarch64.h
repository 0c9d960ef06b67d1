/**
 * AArch64's vector registers. The canonical form is a `user_fpsimd_state`: v0 to v31, fpsr, fpcr
 * and padding. On a CPU with SVE, the signal frame's `sve_context` record follows it. That has the
 * z, p and ffr registers only if the thread was using them, and the low 128 bits of each z are then
 * zero, since the kernel takes those from v.
 */
#pragma once

#include "core/arch/xstate_change.h"

enum { UWF_FPSIMD_STATUS = 512, UWF_FPSIMD_PADDING = 520, UWF_FPSIMD_SIZE = 528 };
enum { UWF_SVE_HEADER_SIZE = 16, UWF_SVE_VECTOR_MAX_SIZE = 256 };

/** The magic and the size that start a signal frame's records. */
#define UWF_FPSIMD_HEADER ((uint64_t)UWF_FPSIMD_SIZE << 32 | 0x46508001)

/** The records at the start of @bytes, with the empty one that ends them. */
struct uwf_reader uwf_aarch64_find_records(struct uwf_reader bytes);

/** Takes such records, or the canonical form. */
void uwf_aarch64_clean_xstate(struct uwf_reader xstate, struct uwf_bytes *out);

/** Adds an NT_ARM_SVE register set to canonical @xstate. */
void uwf_aarch64_take_sve_note(struct uwf_reader note, struct uwf_bytes *xstate);

/** The room that a signal frame has for the records of @xstate: 4096 bytes, or more if needed. */
size_t uwf_aarch64_records_size(struct uwf_reader xstate);

/** Writes them to zeroed @bytes, which will be at @addr. */
void uwf_aarch64_build_records(struct uwf_reader xstate, uint64_t addr, uint8_t *bytes);

/** As uwf_xstate_each_change(), for either form. */
size_t uwf_aarch64_each_change(struct uwf_reader before, struct uwf_reader after,
			       uwf_xstate_visitor *visit, void *context);

/** The size of the canonical form when SVE vectors of @vector_size bytes are in use. */
size_t uwf_aarch64_xstate_size(size_t vector_size);

/** Makes canonical @xstate that of a thread which uses SVE vectors of @vector_size bytes. */
void uwf_aarch64_set_vector_size(struct uwf_bytes *xstate, uint64_t vector_size);

/** Sets 64-bit @word of z@reg, and gives the thread longer vectors if it needs them for that. */
void uwf_aarch64_set_word(struct uwf_bytes *xstate, unsigned reg, unsigned word, uint64_t value);
