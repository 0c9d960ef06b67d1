#include "replay/in_place/copy/pages.h"

#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "core/view.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// Each hot page slows every run. Cooling and heating one costs as much as keeping it for this many.
enum { IDLE_RUNS_MAX = 48, HOT_USUAL_MAX = 96, BATCH_COUNT = 128 };

static size_t read_sandbox(void *sandbox, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_sandbox_read(sandbox, addr, buf, size) ? size : 0;
}

void uwf_pages_fetch_from(struct uwf_pages *pages, struct uwf_sandbox *sandbox)
{
	pages->source = (struct uwf_process){sandbox, .read = read_sandbox};
}

void uwf_pages_deinit(struct uwf_pages *pages)
{
	while (pages->hot_count)
		free(pages->hot[--pages->hot_count]);
	free(pages->hot);
	free(pages->resident);
	free(pages->changes);
	free(pages->left_hidden);
	uwf_memory_deinit(&pages->fetched);
}

static struct uwf_range page_at(uint64_t addr)
{
	return (struct uwf_range){uwf_page_floor(addr), UWF_PAGE_SIZE};
}

static uint64_t protection_of(uint32_t flags)
{
	return (flags & (UWF_MAP_READ | UWF_MAP_WRITE) ? PROT_READ : 0) |
	       (flags & UWF_MAP_WRITE ? PROT_WRITE : 0) | (flags & UWF_MAP_EXEC ? PROT_EXEC : 0);
}

static uint64_t cold_protection_of(uint32_t flags)
{
	return protection_of(flags) & ~(uint64_t)PROT_WRITE;
}

/** With zeros there, the vdso makes a system call for the time. */
static bool is_clock(const struct uwf_mapping *mapping)
{
	return mapping && uwf_text_starts(mapping->name, "[vvar");
}

struct uwf_error *uwf_pages_protect(struct uwf_pages *pages, bool *is_sealed_out)
{
	// The kernel's own list decides here, since a shared page that was missed would be written.
	struct uwf_sandbox *sandbox = pages->sandbox;

	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	if (!uwf_maps_add_thread(&maps, sandbox->pid))
		return uwf_error_create("cannot read the mappings of the program's copy");

	UWF_EACH(entry, maps.entries, maps.count) {
		const struct uwf_mapping *mapping = &entry->mapping;
		struct uwf_range range = mapping->range;
		*is_sealed_out = is_clock(mapping) && !uwf_sandbox_map(sandbox, range, PROT_READ);
		if (*is_sealed_out)
			return NULL;
		if (!(mapping->flags & UWF_MAP_WRITE) ||
		    range.start - sandbox->stubs_addr < UWF_STUBS_SIZE)
			continue;
		errno = -(int)UWF_SANDBOX_CALL(sandbox, SYS_mprotect, range.start, range.size,
					       cold_protection_of(mapping->flags));
		*is_sealed_out = errno == EPERM;
		if (*is_sealed_out)
			return NULL;
		if (errno)
			return uwf_error_from_errno("cannot write-protect 0x%" PRIx64
						    " in the program's copy",
						    range.start);
	}
	uwf_traps_lay(pages->traps, sandbox);
	return NULL;
}

static uint32_t apply_changes(const struct uwf_pages *pages, uint64_t addr, uint32_t flags)
{
	UWF_EACH(change, pages->changes, pages->change_count)
		if (uwf_range_has(change->range, addr))
			flags = (flags & ~change->mask) | change->flags;
	return flags & UWF_MAP_GUARD ? uwf_hole_flags(flags, UWF_MAP_GUARD) : flags;
}

uint32_t uwf_pages_describe(const struct uwf_pages *pages, uint64_t addr)
{
	uint64_t sp = pages->sandbox->regs.value[UWF_RSP];
	return apply_changes(pages, addr, uwf_page_flags(pages->snapshot, addr, sp));
}

uint32_t uwf_pages_flags(const struct uwf_pages *pages, uint64_t addr)
{
	// The stack grows to wherever it is touched.
	uint32_t flags = uwf_page_flags(pages->snapshot, addr, addr);
	if ((flags & UWF_MAP_ACCESS) == UWF_MAP_EXEC && uwf_view_is_mapped(pages->snapshot, addr))
		flags |= UWF_MAP_READ;
	flags = apply_changes(pages, addr, flags);
	return flags & UWF_MAP_ACCESS ? flags & ~(uint32_t)UWF_PAGE_EXISTS : 0;
}

static void note_gap(struct uwf_pages *pages, uint64_t addr)
{
	struct uwf_snapshot view = *pages->snapshot;
	view.gap = &pages->gap;
	uwf_view_note_gap(&view, addr);
}

static bool read_module_page(const struct uwf_mapping *mapping, const struct uwf_module *module,
			     struct uwf_range page, uint8_t *buf)
{
	uint64_t off = mapping->file_off + (page.start - mapping->range.start);
	if (!uwf_module_find_extent(module, off) || off % UWF_PAGE_SIZE)
		return false;
	memcpy(buf, module->image + off, UWF_PAGE_SIZE);
	return true;
}

/** With @is_free, the page is there to be written, and filler will do for all of it. */
static bool read_recorded_page(struct uwf_pages *pages, struct uwf_range page, bool is_free,
			       uint8_t *buf)
{
	const struct uwf_snapshot *snapshot = pages->snapshot;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, page.start);
	const struct uwf_module *module = uwf_layout_backing(snapshot->layout, mapping);
	if (module)
		return read_module_page(mapping, module, page, buf);
	if (is_clock(mapping)) {
		memset(buf, 0, UWF_PAGE_SIZE);
		return true;
	}
	bool is_captured = uwf_memory_touches(&snapshot->memory, page) ||
			   uwf_memory_touches(&snapshot->layout->memory, page);
	memset(buf, pages->filler, UWF_PAGE_SIZE);
	if (pages->source.read && (is_captured || !is_free)) {
		if (pages->source.read(pages->source.context, page.start, buf, UWF_PAGE_SIZE) !=
		    UWF_PAGE_SIZE)
			return false;
		uwf_memory_add(&pages->fetched, page, buf);
		return true;
	}
	uwf_memory_overlay(&snapshot->layout->memory, page, buf);
	uwf_memory_overlay(&snapshot->memory, page, buf);
	return is_captured || is_free;
}

static void set_protection(struct uwf_pages *pages, struct uwf_range range, uint64_t protection)
{
	if (range.size)
		UWF_SANDBOX_CALL(pages->sandbox, SYS_mprotect, range.start, range.size, protection);
}

/** Denies all access to the program's memory in @range, or gives back what it had. */
static void hide(struct uwf_pages *pages, struct uwf_range range, bool hidden)
{
	const struct uwf_layout *layout = pages->snapshot->layout;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		struct uwf_range part = uwf_range_overlap(mapping->range, range);
		uint64_t protection = hidden ? PROT_NONE : cold_protection_of(mapping->flags);
		if (!part.size || !protection_of(mapping->flags))
			continue;
		if (!pages->on_demand)
			set_protection(pages, part, protection);
		UWF_EACH(addr, pages->resident, pages->resident_count)
			set_protection(pages, uwf_range_overlap(page_at(*addr), part), protection);
	}
	for (size_t i = 0; !hidden && i < pages->hot_count; i++)
		set_protection(pages, uwf_range_overlap(page_at(pages->hot[i]->addr), range),
			       protection_of(pages->hot[i]->flags));
}

/** Gives back what earlier runs have left hidden in @range. Returns whether there was any. */
static bool reveal(struct uwf_pages *pages, struct uwf_range range)
{
	size_t count = pages->left_hidden_count;
	for (size_t i = count; i--;) {
		if (!uwf_range_overlap(pages->left_hidden[i], range).size)
			continue;
		hide(pages, pages->left_hidden[i], false);
		pages->left_hidden[i] = pages->left_hidden[--pages->left_hidden_count];
	}
	return pages->left_hidden_count != count;
}

static bool is_resident(const struct uwf_pages *pages, uint64_t addr)
{
	for (size_t i = 0; i < pages->resident_count; i++)
		if (pages->resident[i] == uwf_page_floor(addr))
			return true;
	return !pages->on_demand || uwf_range_has(uwf_pages_arena(pages), addr);
}

static bool load(struct uwf_pages *pages, uint64_t addr, bool is_free)
{
	struct uwf_range page = page_at(addr);
	reveal(pages, page);
	if (is_resident(pages, addr))
		return true;
	uint8_t buf[UWF_PAGE_SIZE];
	if (!read_recorded_page(pages, page, is_free, buf) ||
	    !uwf_sandbox_map(pages->sandbox, page,
			     cold_protection_of(uwf_pages_flags(pages, addr)))) {
		note_gap(pages, addr);
		return false;
	}
	uwf_traps_overlay(pages->traps, page, buf);
	uwf_sandbox_write(pages->sandbox, page.start, buf, sizeof(buf));
	*UWF_APPEND(pages->resident, pages->resident_count) = page.start;
	return true;
}

static struct uwf_hot_page *find_hot(const struct uwf_pages *pages, uint64_t addr)
{
	for (size_t i = 0; i < pages->hot_count; i++)
		if (pages->hot[i]->addr == uwf_page_floor(addr))
			return pages->hot[i];
	return NULL;
}

/** A page is made writable only once it is known to be private. */
static bool open_page(struct uwf_pages *pages, struct uwf_hot_page *hot)
{
	struct uwf_sandbox *sandbox = pages->sandbox;
	struct uwf_range page = page_at(hot->addr);
	uint64_t protection = protection_of(hot->flags);
	bool is_new = !uwf_layout_find_mapping(pages->snapshot->layout, hot->addr);
	if (!uwf_sandbox_read(sandbox, hot->addr, hot->original, UWF_PAGE_SIZE) && !is_new)
		return false;
	if (!pages->on_demand && (is_new || hot->flags & UWF_MAP_SHARED))
		return uwf_sandbox_map(sandbox, page, protection) &&
		       uwf_sandbox_write(sandbox, hot->addr, hot->original, UWF_PAGE_SIZE);
	return !(hot->flags & UWF_MAP_WRITE) ||
	       UWF_SANDBOX_CALL(sandbox, SYS_mprotect, page.start, page.size, protection) == 0;
}

static struct uwf_hot_page *heat(struct uwf_pages *pages, uint64_t addr, bool is_free)
{
	struct uwf_hot_page *hot = find_hot(pages, addr);
	if (hot || !load(pages, addr, is_free))
		return hot;
	hot = uwf_alloc(1, sizeof(*hot));
	hot->addr = uwf_page_floor(addr);
	hot->flags = uwf_pages_flags(pages, addr);
	if (!open_page(pages, hot)) {
		free(hot);
		note_gap(pages, addr);
		return NULL;
	}
	memcpy(hot->before, hot->original, UWF_PAGE_SIZE);
	memcpy(hot->now, hot->original, UWF_PAGE_SIZE);
	return *UWF_APPEND(pages->hot, pages->hot_count) = hot;
}

struct uwf_hot_page *uwf_pages_prepare(struct uwf_pages *pages, uint64_t addr, bool is_stack)
{
	struct uwf_hot_page *hot =
		uwf_pages_flags(pages, addr) ? heat(pages, addr, is_stack) : NULL;
	if (!hot)
		return NULL;
	hot->is_stack |= is_stack;
	hot->is_prepared = true;
	return hot;
}

/** Modules stay, since the layout does. */
static void reload(struct uwf_pages *pages)
{
	const struct uwf_layout *layout = pages->snapshot->layout;
	size_t kept_count = 0;
	for (size_t i = 0; i < pages->resident_count; i++) {
		struct uwf_range page = page_at(pages->resident[i]);
		uint8_t buf[UWF_PAGE_SIZE];
		if (uwf_layout_backing(layout, uwf_layout_find_mapping(layout, page.start)) ||
		    ((!pages->source.read || uwf_memory_touches(&pages->fetched, page)) &&
		     read_recorded_page(pages, page, false, buf) &&
		     uwf_sandbox_write(pages->sandbox, page.start, buf, sizeof(buf))))
			pages->resident[kept_count++] = page.start;
		else
			UWF_SANDBOX_CALL(pages->sandbox, SYS_munmap, page.start, page.size);
	}
	pages->resident_count = kept_count;
}

/** Frees @hot. */
static void cool_page(struct uwf_pages *pages, struct uwf_hot_page *hot)
{
	uwf_sandbox_write(pages->sandbox, hot->addr, hot->original, UWF_PAGE_SIZE);
	if (hot->flags & UWF_MAP_WRITE)
		UWF_SANDBOX_CALL(pages->sandbox, SYS_mprotect, hot->addr, UWF_PAGE_SIZE,
				 cold_protection_of(hot->flags));
	free(hot);
}

void uwf_pages_cool(struct uwf_pages *pages)
{
	while (pages->hot_count)
		cool_page(pages, pages->hot[--pages->hot_count]);
	reload(pages);
}

void uwf_pages_note_change(struct uwf_pages *pages, struct uwf_page_change change)
{
	*UWF_APPEND(pages->changes, pages->change_count) = change;
}

void uwf_pages_unmap(struct uwf_pages *pages, struct uwf_range range)
{
	struct uwf_range *same = UWF_FIND(item, pages->left_hidden, pages->left_hidden_count,
					  item->start == range.start && item->size == range.size);
	if (same) {
		*same = pages->left_hidden[--pages->left_hidden_count];
	} else {
		reveal(pages, range);
		hide(pages, range, true);
	}
	uwf_pages_note_change(pages, (struct uwf_page_change){range, UINT32_MAX, 0});
}

/** Takes the last run's edits out of each hot page, and cools those that have been idle. */
static void age(struct uwf_pages *pages)
{
	size_t kept_count = 0;
	for (size_t i = 0; i < pages->hot_count; i++) {
		struct uwf_hot_page *hot = pages->hot[i];
		if (hot->is_prepared)
			memcpy(hot->before, hot->original, UWF_PAGE_SIZE);
		hot->is_changed |= hot->is_prepared;
		hot->is_prepared = false;
		hot->idle_count = hot->is_changed ? 0 : hot->idle_count + 1;
		if (hot->idle_count > IDLE_RUNS_MAX)
			cool_page(pages, hot);
		else
			pages->hot[kept_count++] = hot;
	}
	pages->hot_count = kept_count;
}

/** Hot pages are used in each run. Ranges that overlap could not be given back one by one. */
static bool may_stay_hidden(const struct uwf_pages *pages, const struct uwf_page_change *change)
{
	struct uwf_range range = change->range;
	return !UWF_FIND(hot, pages->hot, pages->hot_count, uwf_range_has(range, (*hot)->addr)) &&
	       !UWF_FIND(other, pages->changes, pages->change_count,
			 other != change && uwf_range_overlap(other->range, range).size);
}

void uwf_pages_begin(struct uwf_pages *pages, bool is_exact)
{
	struct uwf_range arena = uwf_pages_arena(pages);
	UWF_EACH(change, pages->changes, pages->change_count) {
		if (uwf_range_covers(arena, change->range.start, change->range.size))
			continue;
		if (may_stay_hidden(pages, change))
			*UWF_APPEND(pages->left_hidden, pages->left_hidden_count) = change->range;
		else
			hide(pages, change->range, false);
	}
	if (is_exact)
		reveal(pages, (struct uwf_range){0, UINT64_MAX});
	pages->change_count = 0;
	if (arena.size)
		UWF_SANDBOX_CALL(pages->sandbox, SYS_munmap, arena.start, arena.size);
	pages->arena_size = 0;
	pages->gap = (struct uwf_gap){0};
	if (pages->hot_count > HOT_USUAL_MAX)
		uwf_pages_cool(pages);
	age(pages);
}

/** Moves `now` of @count pages, with one system call unless some page's protection prevents it. */
static void transfer(struct uwf_pages *pages, struct uwf_hot_page **hot, size_t count, bool writes)
{
	struct uwf_sandbox *sandbox = pages->sandbox;
	struct iovec here[BATCH_COUNT], there[BATCH_COUNT];
	for (size_t i = 0; i < count; i++) {
		here[i] = (struct iovec){hot[i]->now, UWF_PAGE_SIZE};
		there[i] = (struct iovec){(void *)hot[i]->addr, UWF_PAGE_SIZE};
	}
	ssize_t done = sandbox->err || !count ? 0
					      : (writes ? process_vm_writev : process_vm_readv)(
							sandbox->pid, here, count, there, count, 0);
	for (size_t i = done < 0 ? 0 : (size_t)done / UWF_PAGE_SIZE; i < count; i++)
		if (writes)
			uwf_sandbox_write(sandbox, hot[i]->addr, hot[i]->now, UWF_PAGE_SIZE);
		else
			uwf_sandbox_read(sandbox, hot[i]->addr, hot[i]->now, UWF_PAGE_SIZE);
}

void uwf_pages_commit(struct uwf_pages *pages)
{
	struct uwf_hot_page *changed[BATCH_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < pages->hot_count; i++) {
		struct uwf_hot_page *hot = pages->hot[i];
		bool may_differ = hot->is_changed || hot->is_prepared;
		hot->is_changed = false;
		if (!may_differ || memcmp(hot->now, hot->before, UWF_PAGE_SIZE) == 0)
			continue;
		memcpy(hot->now, hot->before, UWF_PAGE_SIZE);
		changed[count++] = hot;
		if (count == BATCH_COUNT) {
			transfer(pages, changed, count, true);
			count = 0;
		}
	}
	transfer(pages, changed, count, true);
}

void uwf_pages_collect(struct uwf_pages *pages)
{
	for (size_t i = 0; i < pages->hot_count; i += BATCH_COUNT)
		transfer(pages, pages->hot + i, uwf_min(pages->hot_count - i, BATCH_COUNT), false);
	UWF_EACH(hot, pages->hot, pages->hot_count)
		(*hot)->is_changed = memcmp((*hot)->now, (*hot)->before, UWF_PAGE_SIZE) != 0;
}

enum uwf_fault_cause uwf_pages_mend(struct uwf_pages *pages, struct uwf_fault fault, bool is_stack)
{
	uint32_t flags = uwf_pages_flags(pages, fault.addr);
	if (fault.signal != SIGSEGV || !fault.has_addr || !flags ||
	    uwf_range_has(uwf_pages_arena(pages), fault.addr))
		return UWF_FAULT_REAL;
	if (reveal(pages, page_at(fault.addr)))
		return UWF_FAULT_OURS;
	if (!is_resident(pages, fault.addr) && !is_stack)
		return load(pages, fault.addr, false) ? UWF_FAULT_OURS : UWF_FAULT_GAP;
	if (flags & UWF_MAP_WRITE && !find_hot(pages, fault.addr))
		return uwf_pages_prepare(pages, fault.addr, is_stack) ? UWF_FAULT_OURS
								      : UWF_FAULT_GAP;
	if (fault.code != SEGV_MAPERR)
		return UWF_FAULT_REAL;
	note_gap(pages, fault.addr);
	return UWF_FAULT_GAP;
}

static bool allows(const struct uwf_pages *pages, struct uwf_range range, uint32_t flags)
{
	if (!uwf_range_is_valid(range))
		return !range.size;
	for (uint64_t addr = range.start; addr < uwf_range_end(range);) {
		if (!(uwf_pages_flags(pages, addr) & flags))
			return false;
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(pages->snapshot->layout, addr);
		uint64_t end = uwf_range_end(mapping ? mapping->range : page_at(addr));
		UWF_EACH(change, pages->changes, pages->change_count)
			if (change->range.start > addr)
				end = uwf_min(end, change->range.start);
		addr = end;
	}
	return true;
}

enum uwf_mem_status uwf_pages_read(struct uwf_pages *pages, uint64_t addr, void *buf, uint64_t size)
{
	if (!allows(pages, (struct uwf_range){addr, size}, UWF_MAP_READ | UWF_MAP_WRITE))
		return UWF_MEM_UNMAPPED;
	for (uint64_t at = addr; buf && at < addr + size; at = uwf_range_end(page_at(at)))
		if (!load(pages, at, false))
			return UWF_MEM_UNCAPTURED;
	return !buf || uwf_sandbox_read(pages->sandbox, addr, buf, size) ? UWF_MEM_PRESENT
									 : UWF_MEM_UNMAPPED;
}

enum uwf_mem_status uwf_pages_write(struct uwf_pages *pages, uint64_t addr, const void *buf,
				    uint64_t size, bool is_stack)
{
	if (!allows(pages, (struct uwf_range){addr, size}, UWF_MAP_WRITE))
		return UWF_MEM_UNMAPPED;
	for (uint64_t at = addr; at < addr + size; at = uwf_range_end(page_at(at)))
		if (!uwf_range_has(uwf_pages_arena(pages), at) &&
		    !uwf_pages_prepare(pages, at, is_stack))
			return UWF_MEM_UNCAPTURED;
	uwf_sandbox_write(pages->sandbox, addr, buf, size);
	return UWF_MEM_PRESENT;
}

void uwf_pages_patch(struct uwf_pages *pages, struct uwf_range range, const uint8_t *bytes)
{
	uwf_sandbox_write(pages->sandbox, range.start, bytes, range.size);
	struct uwf_hot_page *hot = find_hot(pages, range.start);
	if (!hot)
		return;
	uint8_t *const versions[] = {hot->original, hot->before, hot->now};
	UWF_EACH(version, versions, UWF_COUNT(versions))
		memcpy(*version + range.start % UWF_PAGE_SIZE, bytes, range.size);
}

uint64_t uwf_pages_allocate(struct uwf_pages *pages, uint64_t size, uint32_t flags)
{
	struct uwf_range range = {uwf_range_end(uwf_pages_arena(pages)), uwf_page_ceil(size)};
	if (!range.size || range.size > UWF_STUBS_SPAN - UWF_STUBS_ARENA - pages->arena_size ||
	    !uwf_sandbox_map(pages->sandbox, range, protection_of(flags)))
		return 0;
	uwf_pages_note_change(pages,
			      (struct uwf_page_change){range, UINT32_MAX, flags | UWF_PAGE_EXISTS});
	pages->arena_size += range.size;
	return range.start;
}
