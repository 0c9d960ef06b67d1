#include "replay/worker/hooks/heap.h"

#include "replay/worker/current.h"

#include <malloc.h>
#include <stdlib.h>

/** What the current run has allocated and not freed. */
static uint64_t held_size;

void uwf_heap_hooks_reset(void)
{
	held_size = 0;
}

/** Inlined so that the return address is the target's. */
__attribute__((always_inline)) static inline void charge(size_t size)
{
	if (!uwf_current.armed)
		return;
	uint64_t limit = uwf_current.control->memory_limit_size;
	if (size > limit || held_size > limit - size)
		UWF_ABANDON_CALLER(UWF_RUN_OVER_MEMORY, "it asked for more memory than the limit");
	held_size += size;
}

static void refund(void *memory)
{
	if (uwf_current.armed && memory)
		held_size -= uwf_min(held_size, malloc_usable_size(memory));
}

static void *charged_malloc(size_t size)
{
	charge(size);
	return malloc(size);
}

static void *charged_calloc(size_t count, size_t size)
{
	size_t total;
	charge(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
	return calloc(count, size);
}

static void *charged_realloc(void *memory, size_t size)
{
	refund(memory);
	charge(size);
	return realloc(memory, size);
}

static void *charged_memalign(size_t alignment, size_t size)
{
	charge(size);
	return memalign(alignment, size);
}

static int charged_posix_memalign(void **memory_out, size_t alignment, size_t size)
{
	charge(size);
	return posix_memalign(memory_out, alignment, size);
}

static void charged_free(void *memory)
{
	refund(memory);
	free(memory);
}

const struct uwf_hook uwf_heap_hooks[] = {
	{"malloc", charged_malloc},
	{"calloc", charged_calloc},
	{"realloc", charged_realloc},
	{"memalign", charged_memalign},
	{"aligned_alloc", charged_memalign},
	{"posix_memalign", charged_posix_memalign},
	{"free", charged_free},
	{0},
};
