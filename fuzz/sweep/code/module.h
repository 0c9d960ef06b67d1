/** What a sweep knows of one module's code, whichever processes run it. Offsets are ELF addresses.
 */
#pragma once

#include "capture/step/instruction.h"
#include "core/cfi/unwind.h"
#include "corpus/elf/stubs.h"

enum uwf_code_mark {
	/** The instruction has been checked, so that a thread need not stop there again. */
	UWF_MARK_VISITED = 1 << 0,
	/** Each instruction that can follow it has been visited, or has a breakpoint. */
	UWF_MARK_FOLLOWED = 1 << 1,
	UWF_MARK_PLANTED = 1 << 2,
	/** Some process may still have a breakpoint there. */
	UWF_MARK_WAS_PLANTED = 1 << 3,
	/** Its unwind rules gave the true caller. */
	UWF_MARK_VERIFIED = 1 << 4,
	UWF_MARK_FUNCTION = 1 << 5,
	/** It is in the counts, which hold each instruction once, however often it is visited. */
	UWF_MARK_COUNTED = 1 << 6,
	/** A check failed there or could not be made, so the next sweep must not skip it. */
	UWF_MARK_UNSETTLED = 1 << 7,
	/** The dynamic loader runs it whenever the modules change. */
	UWF_MARK_LOADER_HOOK = 1 << 8,
	/** It was an earlier sweep that visited it. */
	UWF_MARK_SKIPPED = 1 << 9,
};

/** The few instructions that need more than marks. */
struct uwf_code_site {
	struct uwf_id key;
	/** An instruction that leads here, and has the same frame. 0 if none is known. */
	uint64_t source_offset;
	/** The source is an indirect jump, which may never come here. */
	bool source_is_guess;
	/** The call that returns here, or 0. */
	uint64_t call_offset;
	/** For an indirect jump or call: how many more times it stops for a target that is not new.
	 */
	unsigned patience;
	bool has_patience;
	/** Rules that give the true caller, once they have been needed or worked out. */
	struct uwf_unwind_rules *rules;
	/** Those were worked out from one frame's values, since the tables are wrong or missing. */
	bool is_derived;
};

struct uwf_swept_module {
	struct uwf_id id;
	char *name;
	/** False for one that --only leaves out. */
	bool is_swept;
	/** The module alone, at its ELF addresses. */
	struct uwf_snapshot *tables;
	struct uwf_range span;
	struct uwf_startup_stubs stubs;
	uint16_t *marks;
	struct uwf_id_set sites;
	/** The last row that was looked up. */
	struct uwf_unwind_rules rules;
	uint64_t function_count, reached_count, instruction_count, skipped_count;
};

/** Marks each function's first instruction as planted. @placement has its module. */
struct uwf_swept_module *uwf_swept_module_create(const struct uwf_placement *placement,
						 bool is_swept);
void uwf_swept_module_destroy(struct uwf_swept_module *module);

/** @offset is within the span. */
static inline uint16_t *uwf_marks_at(const struct uwf_swept_module *module, uint64_t offset)
{
	return &module->marks[offset - module->span.start];
}

/** The module's own code from @offset on. Empty if that is not code. */
struct uwf_reader uwf_swept_module_code(const struct uwf_swept_module *module, uint64_t offset);
struct uwf_instruction uwf_swept_module_decode(const struct uwf_swept_module *module,
					       struct uwf_disassembler *disassembler,
					       uint64_t offset);

bool uwf_swept_module_takes_breakpoint(const struct uwf_swept_module *module, uint64_t offset);
/** Marks an instruction as planted. Returns false if it is so already, or must not be. */
bool uwf_swept_module_plant(struct uwf_swept_module *module, uint64_t offset);

/** The second makes one if there is none. */
struct uwf_code_site *uwf_code_site_find(const struct uwf_swept_module *module, uint64_t offset);
struct uwf_code_site *uwf_code_site_get(struct uwf_swept_module *module, uint64_t offset);

/** What the tables say at @offset, until the next call. NULL leaves `rules.function` to tell why.
 */
const struct uwf_unwind_rules *uwf_swept_module_rules(struct uwf_swept_module *module,
						      uint64_t offset);
