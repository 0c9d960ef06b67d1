/** The heap of 1 GiB that a benchmark and its baseline both have. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

/** Every page is written, so that a fork has as much to copy as in a real server. */
static inline void fill_large_heap(void)
{
	size_t size = (size_t)1 << 30;
	char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(heap, size, MADV_NOHUGEPAGE);
	for (size_t off = 0; off < size; off += 4096)
		heap[off] = 1;
}
