#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("unwindfuzz: out of memory\n  Raise the memory limit, or work on fewer cases at "
	      "once.\n",
	      stderr);
	_exit(2);
}

void *uwf_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *uwf_alloc_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

void *uwf_alloc_copy(const void *bytes, size_t size)
{
	void *copy = uwf_alloc_resize(NULL, size, 1);
	return size ? memcpy(copy, bytes, size) : copy;
}

char *uwf_alloc_string(const char *text)
{
	return checked(strdup(text));
}

char *uwf_alloc_format(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *uwf_alloc_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return checked(pages == MAP_FAILED ? NULL : pages);
}

void *uwf_alloc_grow(void *array, size_t count, size_t size)
{
	if ((count & (count - 1)) == 0)
		array = uwf_alloc_resize(array, count ? 2 * count : 1, size);
	memset((uint8_t *)array + count * size, 0, size);
	return array;
}

void uwf_array_sort(void *array, size_t count, size_t size,
		    int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}

void uwf_freep(void *pointer)
{
	void *memory;
	memcpy(&memory, pointer, sizeof(memory));
	free(memory);
}
