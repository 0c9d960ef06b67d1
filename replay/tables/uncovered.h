/** Code that has no unwind tables. */
#pragma once

#include "capture/step/instruction.h"
#include "core/snapshot.h"
#include "corpus/elf/stubs.h"

/** The instruction at @addr, from a module or captured memory. Missing bytes are noted as a gap. */
struct uwf_instruction uwf_view_decode(const struct uwf_snapshot *view,
				       struct uwf_disassembler *disassembler, uint64_t addr);

/**
 * The code that shares its cause with @addr: its function if the module names that and has other
 * tables, and otherwise all between two FDEs.
 */
struct uwf_range uwf_uncovered_extent(const struct uwf_snapshot *view, uint64_t addr);

/** For a function of unknown size at @start: whether it returns or jumps away, with no branch
 * beyond. */
bool uwf_function_ends_before(const struct uwf_snapshot *view,
			      struct uwf_disassembler *disassembler, uint64_t start, uint64_t addr);

/**
 * Whether @addr is in one of the start-up stubs that every program has: those of @stubs, which
 * are its module's, and libc's few instructions that start a thread or end a signal handler.
 */
bool uwf_uncovered_is_stub(const struct uwf_snapshot *view, const struct uwf_startup_stubs *stubs,
			   struct uwf_disassembler *disassembler, uint64_t addr);
