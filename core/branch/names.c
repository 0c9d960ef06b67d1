#include "core/branch/names.h"

#include "base/alloc.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BUCKET_COUNT = 64, GARBAGE_MIN_SIZE = 1 << 20 };

static void free_unheld(struct uwf_names *names, bool also_held)
{
	UWF_EACH(bucket, names->buckets, names->bucket_count) {
		for (struct uwf_name **link = bucket, *name; (name = *link);) {
			if (name->hold_count && !also_held) {
				link = &name->next;
				continue;
			}
			*link = name->next;
			names->count--;
			names->size -= sizeof(*name) + name->size;
			free(name);
		}
	}
	names->kept_size = names->size;
}

void uwf_names_deinit(struct uwf_names *names)
{
	free_unheld(names, true);
	free(names->buckets);
	*names = (struct uwf_names){0};
}

void uwf_names_collect(struct uwf_names *names)
{
	if (names->size > 2 * names->kept_size + GARBAGE_MIN_SIZE)
		free_unheld(names, false);
}

/** Every line has four names, so a word gets one multiplication and only the sum a full mix. */
static uint64_t hash_text(const char *text, size_t size)
{
	uint64_t hash = size, word = 0;
	if (size < sizeof(word)) {
		memcpy(&word, text, size);
		return uwf_mix(hash, word);
	}
	const char *last = text + size - sizeof(word);
	for (; text < last; text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		__uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	memcpy(&word, last, sizeof(word));
	return uwf_mix(hash, word);
}

static struct uwf_name **bucket_of(const struct uwf_names *names, uint64_t hash)
{
	return &names->buckets[hash & (names->bucket_count - 1)];
}

static void link_name(struct uwf_names *names, struct uwf_name *name)
{
	struct uwf_name **bucket = bucket_of(names, name->hash);
	name->next = *bucket;
	*bucket = name;
}

static void grow(struct uwf_names *names)
{
	struct uwf_names old = *names;
	names->bucket_count = old.bucket_count ? 2 * old.bucket_count : FIRST_BUCKET_COUNT;
	names->buckets = uwf_alloc(names->bucket_count, sizeof(struct uwf_name *));
	for (size_t i = 0; i < old.bucket_count; i++) {
		for (struct uwf_name *name = old.buckets[i], *next; name; name = next) {
			next = name->next;
			link_name(names, name);
		}
	}
	free(old.buckets);
}

struct uwf_name *uwf_names_intern(struct uwf_names *names, const char *text, size_t size)
{
	if (names->count == names->bucket_count)
		grow(names);
	uint64_t hash = hash_text(text, size);
	struct uwf_name *name;
	for (name = *bucket_of(names, hash); name; name = name->next)
		if (name->hash == hash && name->size == size && memcmp(name->text, text, size) == 0)
			return name;
	name = uwf_alloc(1, sizeof(*name) + size + 1);
	name->hash = hash;
	name->size = size;
	memcpy(name->text, text, size);
	link_name(names, name);
	names->count++;
	names->size += sizeof(*name) + size;
	return name;
}

struct uwf_name *uwf_names_intern_text(struct uwf_names *names, const char *text)
{
	return uwf_names_intern(names, text, strlen(text));
}
