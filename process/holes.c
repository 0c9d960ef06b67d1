#include "process/holes.h"

#include "base/file.h"
#include "base/observer.h"
#include "core/runtime/pages.h"
#include "process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#define FREE_SECONDS 0.1
#define SHARE_OF_TIME 0.02

// PAGEMAP_SCAN, as <linux/fs.h> has had it since Linux 6.7.
struct scan {
	uint64_t size, flags, start, end, walk_end, regions_addr, region_count, max_pages;
	uint64_t inverted, required, any_of, returned;
};
struct scanned {
	uint64_t start, end, categories;
};
#define SCAN_REQUEST _IOWR('f', 16, struct scan)
enum { IS_SWAPPED = 1 << 4, IS_GUARD = 1 << 8, BATCH_COUNT = 64, TRIED_MAX_SIZE = 1 << 20 };

struct search {
	pid_t tid;
	int pagemap_fd;
	/** The kernel has guard regions, but reports them as swapped, as 6.13 and 6.14 do. */
	bool sees_only_swap;
	struct uwf_holes found;
};

void uwf_holes_deinit(struct uwf_holes *holes)
{
	uwf_maps_deinit(&holes->maps);
	free(holes->items);
}

static void add(struct uwf_holes *holes, struct uwf_range range, uint64_t kind)
{
	struct uwf_hole *last = holes->count ? &holes->items[holes->count - 1] : NULL;
	if (!range.size || (last && range.start < uwf_range_end(last->range)))
		return;
	if (last && last->kind == kind && range.start == uwf_range_end(last->range))
		last->range.size += range.size;
	else
		*UWF_APPEND(holes->items, holes->count) = (struct uwf_hole){range, kind};
}

static bool can_read(pid_t tid, uint64_t addr)
{
	return uwf_thread_read(tid, addr, &(uint8_t){0}, 1);
}

static void add_guard(struct search *search, struct uwf_range range)
{
	if (!search->sees_only_swap) {
		add(&search->found, range, UWF_MAP_GUARD);
		return;
	}
	for (uint64_t off = 0; range.size <= TRIED_MAX_SIZE && off < range.size;
	     off += UWF_PAGE_SIZE)
		if (!can_read(search->tid, range.start + off))
			add(&search->found, (struct uwf_range){range.start + off, UWF_PAGE_SIZE},
			    UWF_MAP_GUARD);
}

static void find_guards(struct search *search, struct uwf_range range)
{
	struct scanned regions[BATCH_COUNT] = {0};
	struct scan scan = {.size = sizeof(scan),
			    .start = range.start,
			    .end = uwf_range_end(range),
			    .regions_addr = (uint64_t)regions,
			    .region_count = BATCH_COUNT};
	while (search->pagemap_fd >= 0 && scan.start < scan.end) {
		scan.required = scan.returned = search->sees_only_swap ? IS_SWAPPED : IS_GUARD;
		int count = ioctl(search->pagemap_fd, SCAN_REQUEST, &scan);
		if (count < 0 && errno == EINVAL && !search->sees_only_swap) {
			search->sees_only_swap = true;
			continue;
		}
		for (int i = 0; i < count; i++)
			add_guard(search, uwf_range_between(regions[i].start, regions[i].end));
		if (count < BATCH_COUNT)
			return;
		scan.start = regions[count - 1].end;
	}
}

/** The part of a mapping that lies past the end of its file. Empty if the file cannot be found. */
static struct uwf_range find_tail(pid_t tid, const struct uwf_maps_entry *entry)
{
	const struct uwf_mapping *mapping = &entry->mapping;
	struct stat status;
	UWF_AUTO(uwf_freep)
	char *path = entry->inode ? uwf_maps_find_file(tid, entry, &status) : NULL;
	if (!path)
		return (struct uwf_range){0};
	uint64_t size = uwf_page_ceil((uint64_t)status.st_size);
	uint64_t used_size = uwf_min(size - uwf_min(size, mapping->file_off), mapping->range.size);
	struct uwf_range tail =
		uwf_range_between(mapping->range.start + used_size, uwf_range_end(mapping->range));
	// A file of /proc or /sys may have pages beyond the size that it gives.
	return tail.size && can_read(tid, tail.start) ? (struct uwf_range){0} : tail;
}

static void search_mapping(struct search *search, const struct uwf_maps_entry *entry)
{
	struct uwf_range range = entry->mapping.range, tail = find_tail(search->tid, entry);
	find_guards(search, (struct uwf_range){range.start, range.size - tail.size});
	add(&search->found, tail, UWF_MAP_PAST_END);
}

static size_t first_hole_in(const struct uwf_holes *holes, struct uwf_range range)
{
	return uwf_range_search(holes->items, holes->count, sizeof(*holes->items), range.start);
}

/** Returns false if @entry is new, and so has to be searched. */
static bool keep_known(struct search *search, const struct uwf_holes *known,
		       const struct uwf_maps_entry *entry)
{
	struct uwf_range range = entry->mapping.range;
	const struct uwf_maps_entry *old =
		uwf_range_find(known->maps.entries, known->maps.count, sizeof(*old), range.start);
	if (!old || old->mapping.range.start != range.start ||
	    old->mapping.range.size != range.size || old->mapping.flags != entry->mapping.flags ||
	    old->inode != entry->inode)
		return false;
	for (size_t i = first_hole_in(known, range);
	     i < known->count && known->items[i].range.start < uwf_range_end(range); i++)
		add(&search->found, uwf_range_overlap(known->items[i].range, range),
		    known->items[i].kind);
	return true;
}

static double cpu_seconds(void)
{
	struct timespec used = {0};
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static bool has_time(struct uwf_holes *holes)
{
	double now = uwf_clock_seconds();
	if (!holes->maps.count)
		holes->started = now;
	return holes->spent_seconds < FREE_SECONDS + (now - holes->started) * SHARE_OF_TIME;
}

bool uwf_holes_update(struct uwf_holes *holes, pid_t tid, const char *maps_text)
{
	bool is_thorough = has_time(holes);
	if (!is_thorough && !maps_text)
		return false;
	double before = cpu_seconds();
	// With no pages, this only tells whether the kernel knows the advice.
	bool has_guards = madvise(NULL, 0, UWF_MADV_GUARD_INSTALL) == 0;
	UWF_AUTO(uwf_fd_close) int fd = has_guards ? uwf_proc_open(tid, "pagemap", O_RDONLY) : -1;
	struct search search = {.tid = tid, .pagemap_fd = fd};
	struct uwf_holes *found = &search.found;
	if (maps_text)
		uwf_maps_add_text(&found->maps, maps_text);
	const struct uwf_maps *maps = maps_text ? &found->maps : &holes->maps;
	UWF_EACH(entry, maps->entries, maps->count)
		if (entry->mapping.flags & UWF_MAP_READ &&
		    (is_thorough || !keep_known(&search, holes, entry)))
			search_mapping(&search, entry);
	bool has_changed = maps_text || found->count != holes->count ||
			   (found->count && memcmp(found->items, holes->items,
						   found->count * sizeof(*found->items)) != 0);
	if (maps_text) {
		uwf_maps_deinit(&holes->maps);
		holes->maps = found->maps;
	}
	free(holes->items);
	holes->items = found->items;
	holes->count = found->count;
	holes->spent_seconds += is_thorough ? cpu_seconds() - before : 0;
	return has_changed;
}

static void add_part(struct uwf_maps *maps, const struct uwf_maps_entry *whole,
		     struct uwf_range range, uint64_t kind)
{
	if (!range.size)
		return;
	struct uwf_maps_entry *entry = UWF_APPEND(maps->entries, maps->count);
	*entry = *whole;
	struct uwf_mapping *part = &entry->mapping;
	part->name = uwf_alloc_string(part->name);
	part->file_off += whole->inode ? range.start - part->range.start : 0;
	part->range = range;
	if (kind)
		part->flags = uwf_hole_flags(part->flags, (uint32_t)kind);
}

void uwf_holes_split(const struct uwf_holes *holes, struct uwf_maps *maps)
{
	UWF_EACH(entry, holes->maps.entries, holes->maps.count) {
		struct uwf_range rest = entry->mapping.range;
		for (size_t i = first_hole_in(holes, rest);
		     rest.size && i < holes->count &&
		     holes->items[i].range.start < uwf_range_end(rest);
		     i++) {
			struct uwf_range hole = uwf_range_overlap(holes->items[i].range, rest);
			add_part(maps, entry, uwf_range_between(rest.start, hole.start), 0);
			add_part(maps, entry, hole, holes->items[i].kind);
			rest = uwf_range_between(uwf_range_end(hole), uwf_range_end(rest));
		}
		add_part(maps, entry, rest, 0);
	}
}
