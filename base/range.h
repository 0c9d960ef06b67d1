/** Half-open ranges of addresses or file offsets, with arithmetic that cannot wrap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

/** The unit in which modules are kept and mappings are aligned, whatever the host's page size. */
#define UWF_PAGE_SIZE UINT64_C(4096)
#define UWF_WORD_SIZE UINT64_C(8)

struct uwf_range {
	uint64_t start, size;
};

static inline uint64_t uwf_min(uint64_t left, uint64_t right)
{
	return left < right ? left : right;
}

static inline uint64_t uwf_max(uint64_t left, uint64_t right)
{
	return left > right ? left : right;
}

/** -1, 0 or 1, for qsort(). */
static inline int uwf_order(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static inline uint64_t uwf_page_floor(uint64_t addr)
{
	return addr & ~(UWF_PAGE_SIZE - 1);
}

static inline uint64_t uwf_page_ceil(uint64_t addr)
{
	return uwf_page_floor(addr + UWF_PAGE_SIZE - 1);
}

static inline uint64_t uwf_range_end(struct uwf_range range)
{
	return range.start + range.size;
}

static inline struct uwf_range uwf_range_between(uint64_t start, uint64_t end)
{
	return (struct uwf_range){start, end > start ? end - start : 0};
}

/** Not empty, and clear of the last page, so that its end can be rounded up. */
static inline bool uwf_range_is_valid(struct uwf_range range)
{
	uint64_t limit = uwf_page_floor(UINT64_MAX);
	return range.size && range.start < limit && range.size <= limit - range.start;
}

static inline bool uwf_range_has(struct uwf_range range, uint64_t addr)
{
	return addr - range.start < range.size;
}

static inline bool uwf_range_covers(struct uwf_range range, uint64_t addr, uint64_t size)
{
	return addr >= range.start && size <= range.size && addr - range.start <= range.size - size;
}

/** The part that two valid ranges share. Its size is 0 if there is none. */
static inline struct uwf_range uwf_range_overlap(struct uwf_range left, struct uwf_range right)
{
	return uwf_range_between(uwf_max(left.start, right.start),
				 uwf_min(uwf_range_end(left), uwf_range_end(right)));
}

/** The whole pages that hold a valid range. */
static inline struct uwf_range uwf_range_pages(struct uwf_range range)
{
	return uwf_range_between(uwf_page_floor(range.start), uwf_page_ceil(uwf_range_end(range)));
}

/**
 * Searches sorted, disjoint items whose first member is a range. Returns the index of the first one
 * that ends above @addr, or @count.
 */
static inline size_t uwf_range_search(const void *items, size_t count, size_t item_size,
				      uint64_t addr)
{
	const char *bytes = items;
	return UWF_LOWER_BOUND(i, count,
			       uwf_range_end(*(const struct uwf_range *)(bytes + i * item_size)) <=
				       addr);
}

/** As uwf_range_search(), but returns the item that holds @addr, or NULL. */
static inline const void *uwf_range_find(const void *items, size_t count, size_t item_size,
					 uint64_t addr)
{
	size_t index = uwf_range_search(items, count, item_size, addr);
	if (index == count)
		return NULL;
	const struct uwf_range *range = (const void *)((const char *)items + index * item_size);
	return range->start <= addr ? range : NULL;
}

/** Orders items whose first member is a range, for qsort(). */
static inline int uwf_range_compare(const void *left, const void *right)
{
	return uwf_order(((const struct uwf_range *)left)->start,
			 ((const struct uwf_range *)right)->start);
}
