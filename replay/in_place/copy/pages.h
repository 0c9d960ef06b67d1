/**
 * A sandbox's memory, which every run finds the same. All of it is write-protected. A page becomes
 * "hot" at the first write to it: it is copied, made writable and private, and restored before each
 * later run, until no run has changed it for a while. So a run costs what it writes, whatever the
 * size of the process.
 */
#pragma once

#include "capture/process.h"
#include "core/runtime/pages.h"
#include "replay/in_place/copy/traps.h"

struct uwf_hot_page {
	uint64_t addr;
	uint32_t flags;
	/** It is below the signal frame, and the handler's stack has reached it. */
	bool is_stack;
	/** `before` may differ from `original`. Whoever changes either sets this. */
	bool is_prepared;
	/** After a run: `now` differs from `before`. */
	bool is_changed;
	/** For how many runs in a row it has been neither. */
	unsigned idle_count;
	/** Its bytes at the signal, at the start of this run, and now. */
	uint8_t original[UWF_PAGE_SIZE], before[UWF_PAGE_SIZE], now[UWF_PAGE_SIZE];
};

/** What a run has done to the mappings: in `range`, the bits of `mask` have become `flags`. */
struct uwf_page_change {
	struct uwf_range range;
	uint32_t mask, flags;
};

/** Set the first five members and leave the rest zero. */
struct uwf_pages {
	struct uwf_sandbox *sandbox;
	struct uwf_traps *traps;
	/** Whether the sandbox is empty, and gets each page from `snapshot` when it is touched. */
	bool on_demand;
	/** If it can `read`, pages of no module come from it instead, and go into `fetched`. */
	struct uwf_process source;
	const struct uwf_snapshot *snapshot;

	struct uwf_memory fetched;
	uint8_t filler;
	struct uwf_gap gap;
	struct uwf_hot_page **hot;
	size_t hot_count;
	uint64_t *resident;
	size_t resident_count;
	/** How much of the arena this run has mapped. */
	uint64_t arena_size;
	/** In order. */
	struct uwf_page_change *changes;
	size_t change_count;
	/** What an earlier run unmapped stays hidden until it is needed, since the next may do so
	 * too. */
	struct uwf_range *left_hidden;
	size_t left_hidden_count;
};

void uwf_pages_deinit(struct uwf_pages *pages);

/** Makes @sandbox, which has the whole process, the `source`. */
void uwf_pages_fetch_from(struct uwf_pages *pages, struct uwf_sandbox *sandbox);

/**
 * For a sandbox that has the whole process: write-protects it, and takes its clock away. If mseal()
 * forbids that, the sandbox is fit only to be a `source`.
 */
UWF_CHECKED struct uwf_error *uwf_pages_protect(struct uwf_pages *pages, bool *is_sealed_out);

/** Restores every page and leaves none hot. Takes in any change of `snapshot` or `filler`. */
void uwf_pages_cool(struct uwf_pages *pages);

/**
 * A run calls begin, prepare for each edited page, commit, the handler, and collect. With
 * @is_exact, nothing is left hidden.
 */
void uwf_pages_begin(struct uwf_pages *pages, bool is_exact);

/** The page at @addr, whose `before` may be changed. NULL if it is not mapped or cannot be had. */
struct uwf_hot_page *uwf_pages_prepare(struct uwf_pages *pages, uint64_t addr, bool is_stack);
void uwf_pages_commit(struct uwf_pages *pages);

/** Updates `now` and `is_changed` of each hot page. */
void uwf_pages_collect(struct uwf_pages *pages);

/** What the program may do at @addr: enum uwf_mapping_flags. */
uint32_t uwf_pages_flags(const struct uwf_pages *pages, uint64_t addr);

/** As uwf_page_flags(), with what this run has changed. */
uint32_t uwf_pages_describe(const struct uwf_pages *pages, uint64_t addr);

enum uwf_fault_cause {
	/** Our write protection or an unloaded page caused it. It will not repeat. */
	UWF_FAULT_OURS,
	/** The program would have had it too. */
	UWF_FAULT_REAL,
	/** The page cannot be had, and `gap` is set. */
	UWF_FAULT_GAP,
};

enum uwf_fault_cause uwf_pages_mend(struct uwf_pages *pages, struct uwf_fault fault, bool is_stack);

/** As a system call would. A read with a NULL @buf only tests access. */
enum uwf_mem_status uwf_pages_read(struct uwf_pages *pages, uint64_t addr, void *buf,
				   uint64_t size);
enum uwf_mem_status uwf_pages_write(struct uwf_pages *pages, uint64_t addr, const void *buf,
				    uint64_t size, bool is_stack);

/** Changes code for this run and all later ones. @range is within one page, which is loaded. */
void uwf_pages_patch(struct uwf_pages *pages, struct uwf_range range, const uint8_t *bytes);

/** New memory, which lasts for this run. Returns its address, or 0. */
uint64_t uwf_pages_allocate(struct uwf_pages *pages, uint64_t size, uint32_t flags);

/** Notes a change that has been made in the arena. */
void uwf_pages_note_change(struct uwf_pages *pages, struct uwf_page_change change);

/** Takes the program's memory in @range away, for this run. */
void uwf_pages_unmap(struct uwf_pages *pages, struct uwf_range range);

static inline struct uwf_range uwf_pages_arena(const struct uwf_pages *pages)
{
	return (struct uwf_range){pages->sandbox->stubs_addr + UWF_STUBS_ARENA, pages->arena_size};
}
