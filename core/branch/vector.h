/** Arrays that keep their capacity, for stacks and queues that fill and drain at every record. */
#pragma once

#include "base/alloc.h"

/** `{0}` is an empty one. Release `items` with free(). */
#define UWF_VECTOR(type)                \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/** Adds one uninitialized element and yields its address. */
#define UWF_VECTOR_PUSH(vector)                                                                    \
	((vector).items = uwf_vector_make_room((vector).items, (vector).count, &(vector).capacity, \
					       sizeof(*(vector).items)),                           \
	 &(vector).items[(vector).count++])

static inline void *uwf_vector_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return items;
	*capacity = count ? 2 * count : 4;
	return uwf_alloc_resize(items, *capacity, size);
}
