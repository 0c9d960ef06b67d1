#include "replay/worker/memory/space.h"

#include "core/view.h"
#include "replay/protocol.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Well under vm.max_map_count. Half of it is kept free for the case that is being loaded.
enum { RESIDENT_MAX = 32768 };
enum { USUAL_STACK_SIZE = 8 << 20 };

struct resident {
	struct uwf_mapped_range span;
	bool wanted;
	/** A module's span that is all out of reach, until a run needs it again. */
	bool hidden_lazily;
	/** A page that only a fault has asked for, so that another can bring it back. */
	bool on_demand;
};

/** This process has one address space, and the fault handler needs it. */
static struct {
	/** Sorted and disjoint. */
	struct resident items[RESIDENT_MAX];
	size_t count;
	uint8_t filler;
	uint64_t collision_addr;
	/** What an inexact load may take as being in place already. */
	const struct uwf_plan *plan;
	const struct uwf_snapshot *snapshot;
	/** Reserved until the first case is mapped, or 0. */
	uint64_t clearing_addr;
} space;

/** Such a limit served only to move the mappings: see plugin.c. Threads would get stacks that
 * large. */
static void restore_stack_limit(void)
{
	struct rlimit limit;
	pthread_attr_t attributes;
	if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur != UWF_CLEARING_SIZE)
		return;
	limit.rlim_cur = USUAL_STACK_SIZE;
	setrlimit(RLIMIT_STACK, &limit);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, USUAL_STACK_SIZE);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

void uwf_space_keep_clear(void)
{
	restore_stack_limit();
	// A sanitizer's mmap() would go through the shadow of all of it.
	long addr = syscall(SYS_mmap, NULL, UWF_CLEARING_SIZE, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	space.clearing_addr = addr == -1 ? 0 : (uint64_t)addr;
}

static size_t search(uint64_t addr)
{
	return uwf_range_search(space.items, space.count, sizeof(*space.items), addr);
}

const struct uwf_mapped_range *uwf_space_find(uint64_t addr)
{
	return uwf_range_find(space.items, space.count, sizeof(*space.items), addr);
}

static void evict(size_t index)
{
	struct resident *item = &space.items[index];
	munmap((void *)item->span.range.start, item->span.range.size);
	memmove(item, item + 1, (--space.count - index) * sizeof(*item));
}

static void insert(struct uwf_mapped_range span)
{
	size_t index = search(span.range.start);
	memmove(&space.items[index + 1], &space.items[index],
		(space.count++ - index) * sizeof(*space.items));
	space.items[index] = (struct resident){.span = span};
}

/** @span overlaps nothing that is resident. */
static bool map(struct uwf_mapped_range span)
{
	void *wanted = (void *)span.range.start, *got = MAP_FAILED;
	bool anonymous = span.shared_off == UWF_ANONYMOUS;
	if (space.count < RESIDENT_MAX)
		got = anonymous ? mmap(wanted, span.range.size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_FIXED_NOREPLACE | MAP_ANONYMOUS, -1, 0)
				: mmap(wanted, span.range.size, PROT_READ,
				       MAP_PRIVATE | MAP_FIXED_NOREPLACE, UWF_FD_MODULES,
				       (off_t)span.shared_off);
	if (got != wanted) {
		// Old kernels and qemu take the flag for a hint.
		if (got != MAP_FAILED)
			munmap(got, span.range.size);
		space.collision_addr = span.range.start;
		return false;
	}
	if (anonymous && space.filler)
		memset(got, space.filler, span.range.size);
	insert(span);
	return true;
}

static struct resident *find_same(const struct uwf_mapped_range *span)
{
	struct resident *item = (struct resident *)uwf_space_find(span->range.start);
	return item && memcmp(&item->span, span, sizeof(*span)) == 0 ? item : NULL;
}

static bool map_module_span(const struct uwf_mapped_range *span)
{
	if (find_same(span))
		return true;
	size_t index = search(span->range.start);
	while (index < space.count &&
	       space.items[index].span.range.start < uwf_range_end(span->range))
		evict(index);
	return map(*span);
}

static bool map_window(struct uwf_range window)
{
	for (uint64_t addr = window.start, end = uwf_range_end(window); addr < end;) {
		size_t index = search(addr);
		const struct uwf_mapped_range *next =
			index < space.count ? &space.items[index].span : NULL;
		if (!next || next->range.start > addr) {
			struct uwf_range gap = uwf_range_between(
				addr, next ? uwf_min(next->range.start, end) : end);
			if (!map((struct uwf_mapped_range){gap, UWF_ANONYMOUS}))
				return false;
			addr += gap.size;
		} else if (next->shared_off == UWF_ANONYMOUS) {
			space.items[index].on_demand = false;
			addr = uwf_range_end(next->range);
		} else {
			evict(index);
			space.plan = NULL;
		}
	}
	return true;
}

/** A module's own bytes come first. Where it lacks a page, uwf_space_fault_in() makes one. */
bool uwf_space_holds(const struct uwf_snapshot *snapshot, const struct uwf_region *region)
{
	const struct uwf_layout *layout = snapshot->layout;
	return !uwf_layout_backing(layout, uwf_layout_find_mapping(layout, region->range.start));
}

static void want_windows(const struct uwf_snapshot *snapshot)
{
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count) {
		struct uwf_range window = uwf_range_pages(region->range);
		if (!uwf_space_holds(snapshot, region))
			continue;
		for (size_t index = search(window.start); index < space.count; index++) {
			struct resident *item = &space.items[index];
			if (item->span.range.start >= uwf_range_end(window))
				break;
			item->wanted |= item->span.shared_off == UWF_ANONYMOUS &&
					uwf_range_covers(window, item->span.range.start,
							 item->span.range.size);
		}
	}
}

static void clear_for(const struct uwf_loaded_case *loaded)
{
	UWF_EACH(span, loaded->plan->spans, loaded->plan->span_count) {
		struct resident *item = find_same(span);
		if (item)
			item->wanted = !item->hidden_lazily;
	}
	want_windows(loaded->snapshot);
	for (size_t i = space.count; i--;) {
		struct resident *item = &space.items[i];
		if (!item->wanted) {
			evict(i);
			continue;
		}
		item->wanted = false;
		if (item->span.shared_off == UWF_ANONYMOUS)
			memset((void *)item->span.range.start, space.filler, item->span.range.size);
	}
	space.plan = NULL;
	space.snapshot = NULL;
}

static bool load(const struct uwf_loaded_case *loaded)
{
	const struct uwf_snapshot *snapshot = loaded->snapshot;
	for (size_t i = 0; space.plan != loaded->plan && i < loaded->plan->span_count; i++)
		if (!map_module_span(&loaded->plan->spans[i]))
			return false;
	for (size_t i = 0; space.snapshot != snapshot && i < snapshot->memory.count; i++) {
		const struct uwf_region *region = &snapshot->memory.regions[i];
		if (!uwf_space_holds(snapshot, region))
			continue;
		if (!map_window(uwf_range_pages(region->range)))
			return false;
		memcpy((void *)region->range.start, region->bytes, region->range.size);
	}
	return true;
}

bool uwf_space_load(const struct uwf_loaded_case *loaded, uint8_t filler, bool exact,
		    uint64_t *collision_addr_out)
{
	if (space.clearing_addr)
		syscall(SYS_munmap, space.clearing_addr, UWF_CLEARING_SIZE);
	space.clearing_addr = 0;
	space.filler = filler;
	if (exact || space.count > RESIDENT_MAX / 2)
		clear_for(loaded);
	bool is_loaded = load(loaded);
	space.plan = is_loaded ? loaded->plan : NULL;
	space.snapshot = is_loaded ? loaded->snapshot : NULL;
	*collision_addr_out = space.collision_addr;
	return is_loaded;
}

bool uwf_space_fault_in(const struct uwf_snapshot *view, uint64_t addr, bool always)
{
	struct uwf_range page = {uwf_page_floor(addr), UWF_PAGE_SIZE};
	if (!uwf_view_is_mapped(view, addr))
		return false;
	if (uwf_space_find(addr))
		return uwf_space_reveal(view, addr);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	bool is_module_data = mapping && mapping->placement != UWF_NO_PLACEMENT &&
			      !(mapping->flags & UWF_MAP_BACKED);
	if (!always && !is_module_data && !uwf_memory_touches(&view->memory, page) &&
	    !uwf_memory_touches(&view->layout->memory, page))
		return false;
	if (!map((struct uwf_mapped_range){page, UWF_ANONYMOUS}))
		return false;
	space.items[search(addr)].on_demand = true;
	uwf_memory_overlay(&view->layout->memory, page, (uint8_t *)page.start);
	uwf_memory_overlay(&view->memory, page, (uint8_t *)page.start);
	return true;
}

bool uwf_space_has_faulted_in(void)
{
	return UWF_FIND(item, space.items, space.count, item->on_demand);
}

/** Unmaps the anonymous memory in @range, which is whole pages. */
static void carve(struct uwf_range range)
{
	for (size_t index = search(range.start); index < space.count;) {
		struct uwf_mapped_range span = space.items[index].span;
		struct uwf_range cut = uwf_range_overlap(span.range, range);
		if (!cut.size)
			return;
		if (span.shared_off != UWF_ANONYMOUS) {
			index++;
			continue;
		}
		space.items[index].span.range = cut;
		evict(index);
		struct uwf_range rests[] = {
			uwf_range_between(span.range.start, cut.start),
			uwf_range_between(uwf_range_end(cut), uwf_range_end(span.range))};
		for (size_t i = 0; i < UWF_COUNT(rests); i++)
			if (rests[i].size)
				insert((struct uwf_mapped_range){rests[i], UWF_ANONYMOUS});
		index = search(uwf_range_end(cut));
	}
}

bool uwf_space_make_scratch(const struct uwf_snapshot *view, struct uwf_range range,
			    uint64_t guard_size)
{
	uint64_t last_page = uwf_page_floor(uwf_range_end(range) - 1);
	uint64_t guard_addr = range.start - uwf_min(range.start, guard_size);
	carve(uwf_range_between(guard_addr, range.start));
	if (uwf_memory_touches(&view->memory, uwf_range_between(guard_addr, uwf_range_end(range))))
		uwf_space_forget_contents();
	if (!uwf_space_find(last_page))
		uwf_space_fault_in(view, last_page, true);
	// The caller paints what it needs, and pages that are never touched then cost nothing.
	uint8_t filler = space.filler;
	space.filler = 0;
	bool mapped = map_window(uwf_range_pages(range));
	space.filler = filler;
	return mapped;
}

void uwf_space_forget_contents(void)
{
	space.snapshot = NULL;
}

static void protect(const struct uwf_mapped_range *span, struct uwf_range range, bool hidden)
{
	struct uwf_range part = uwf_range_overlap(span->range, range);
	int access = span->shared_off == UWF_ANONYMOUS ? PROT_READ | PROT_WRITE : PROT_READ;
	if (part.size)
		mprotect((void *)part.start, part.size, hidden ? PROT_NONE : access);
}

void uwf_space_hide(struct uwf_range range, enum uwf_hiding hiding)
{
	for (size_t index = search(range.start);
	     index < space.count && space.items[index].span.range.start < uwf_range_end(range);
	     index++) {
		struct resident *item = &space.items[index];
		if (hiding == UWF_HIDE_LAZILY && item->on_demand) {
			evict(index--);
			continue;
		}
		if (item->hidden_lazily)
			continue;
		item->hidden_lazily =
			hiding == UWF_HIDE_LAZILY && item->span.shared_off != UWF_ANONYMOUS;
		protect(&item->span, item->hidden_lazily ? item->span.range : range,
			hiding != UWF_SHOW);
	}
}

bool uwf_space_reveal(const struct uwf_snapshot *view, uint64_t addr)
{
	struct resident *item = (struct resident *)uwf_space_find(addr);
	if (!item || !item->hidden_lazily)
		return false;
	item->hidden_lazily = false;
	protect(&item->span, item->span.range, false);
	UWF_EACH(edit, view->edits->items, view->edits->count)
		protect(&item->span, uwf_edit_unmapped(edit), true);
	return true;
}

bool uwf_space_is_own(uint64_t addr)
{
	int saved_errno = errno;
	bool mapped = msync((void *)uwf_page_floor(addr), UWF_PAGE_SIZE, MS_ASYNC) == 0;
	errno = saved_errno;
	return mapped && !uwf_space_find(addr);
}
