/** Interned text: within one table, equal names are the same pointer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct uwf_name {
	struct uwf_name *next;
	uint64_t hash;
	size_t hold_count, size;
	/** Scratch space for whoever is writing the names out. */
	size_t number;
	char text[];
};

/** `{0}` is an empty table. It must outlive whatever holds its names. */
struct uwf_names {
	struct uwf_name **buckets;
	size_t bucket_count, count;
	/** Bytes in all names, and in those that the last collection kept. */
	size_t size, kept_size;
};

void uwf_names_deinit(struct uwf_names *names);

/** The name lasts until the next uwf_names_collect(), and after that for as long as it is held. */
struct uwf_name *uwf_names_intern(struct uwf_names *names, const char *text, size_t size);
struct uwf_name *uwf_names_intern_text(struct uwf_names *names, const char *text);

/** Frees the names that nobody holds, once enough have piled up. Cheap to call for each record. */
void uwf_names_collect(struct uwf_names *names);

/** Both accept NULL. */
static inline struct uwf_name *uwf_name_hold(struct uwf_name *name)
{
	if (name)
		name->hold_count++;
	return name;
}

static inline void uwf_name_release(struct uwf_name *name)
{
	if (name)
		name->hold_count--;
}
