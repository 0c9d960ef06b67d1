#include "replay/worker/heap_hooks.h"

#include "replay/worker/current.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

// glibc's own entry points. dlsym() cannot find the next malloc, since it allocates.
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *memory) __asm__("__libc_free");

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
		UWF_ABANDON_CALLER(UWF_VERDICT_OOM, "it asked for more memory than the limit");
	held_size += size;
}

static void refund(void *memory)
{
	if (uwf_current.armed && memory)
		held_size -= uwf_min(held_size, malloc_usable_size(memory));
}

void *malloc(size_t size)
{
	charge(size);
	return libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	size_t total;
	charge(__builtin_mul_overflow(nmemb, size, &total) ? SIZE_MAX : total);
	return libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	refund(ptr);
	charge(size);
	return libc_realloc(ptr, size);
}

void *memalign(size_t alignment, size_t size)
{
	charge(size);
	return libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	charge(size);
	return libc_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	if (alignment < sizeof(void *) || alignment & (alignment - 1))
		return EINVAL;
	charge(size);
	void *memory = libc_memalign(alignment, size);
	if (!memory)
		return ENOMEM;
	*memptr = memory;
	return 0;
}

void free(void *ptr)
{
	refund(ptr);
	libc_free(ptr);
}
