/** The modules that a sweep has met, where each process has them, and the breakpoints there. */
#pragma once

#include "capture/process.h"
#include "fuzz/sweep/code/module.h"

/** An instruction of a process. `module` is NULL outside the code that can hold breakpoints. */
struct uwf_code_place {
	struct uwf_swept_module *module;
	uint64_t offset;
};

struct uwf_code_region {
	struct uwf_range range;
	struct uwf_swept_module *module;
	uint64_t bias;
};

struct uwf_breakpoint_change {
	uint64_t addr;
	bool is_planted;
};

/** One process's memory. Set the members down to `breakpoint`, and leave the rest zero. */
struct uwf_space {
	struct uwf_swept_code *code;
	/** Its reads may show breakpoints. */
	struct uwf_process process;
	/**
	 * Gives each of @changes its state, which it may have already. @bytes is what the memory at
	 * @range must then hold, or NULL if it does so now.
	 */
	void (*write)(struct uwf_space *space, const struct uwf_breakpoint_change *changes,
		      size_t count, struct uwf_range range, const uint8_t *bytes);
	/** NULL for the architecture's own. Another is of the same size. */
	const char *breakpoint;

	/** A reference, with its modules. */
	struct uwf_layout *layout;
	struct uwf_code_region *regions;
	size_t region_count;
	/** It has no breakpoints, and gets none. */
	bool is_released;
};

/** Set the members down to `on_plant`, and leave the rest zero. */
struct uwf_swept_code {
	struct uwf_disassembler *disassembler;
	bool (*wants)(void *context, const struct uwf_placement *placement);
	/** Called for each module that is swept, before any process gets its breakpoints. */
	void (*on_module)(void *context, struct uwf_swept_module *module);
	void *context;
	/** Called for each breakpoint that is planted after `on_module`. May be NULL. */
	void (*on_plant)(void *context, struct uwf_code_place place);

	/** In the order in which they were met. */
	struct uwf_swept_module **modules;
	size_t module_count;
	struct uwf_space **spaces;
	size_t space_count;
};

void uwf_swept_code_deinit(struct uwf_swept_code *code);
struct uwf_swept_module *uwf_swept_code_find(const struct uwf_swept_code *code,
					     const struct uwf_id *id);

/** Adds the module of @placement if it is new. */
struct uwf_swept_module *uwf_swept_code_meet(struct uwf_swept_code *code,
					     const struct uwf_placement *placement);

/** Plants a breakpoint in every process that has the module. */
void uwf_swept_code_plant(struct uwf_swept_code *code, struct uwf_code_place place);
/** Takes it away, at once from @space or, if that is NULL, from every process. */
void uwf_swept_code_lift(struct uwf_swept_code *code, struct uwf_space *space,
			 struct uwf_code_place place);

/** @parent, unless NULL, is the process of which it is a fork, with the same breakpoints. */
void uwf_space_init(struct uwf_space *space, const struct uwf_space *parent);
void uwf_space_deinit(struct uwf_space *space);

/** Takes in new mappings, and plants the breakpoints of code that was not there before. */
void uwf_space_update(struct uwf_space *space, struct uwf_layout *layout);
/** Makes the breakpoints in @range, of up to 32 KiB, what the marks say, or else none. */
void uwf_space_write(struct uwf_space *space, const struct uwf_code_region *region,
		     struct uwf_range range, bool keeps_planted);
/** Takes every breakpoint out. Threads may still report those that they had hit. */
void uwf_space_release(struct uwf_space *space);
/** Undoes that. */
void uwf_space_plant_all(struct uwf_space *space);

struct uwf_code_place uwf_space_locate(const struct uwf_space *space, uint64_t addr);
/** Whether any of its code lies in @range. */
bool uwf_space_has_code_in(const struct uwf_space *space, struct uwf_range range);
