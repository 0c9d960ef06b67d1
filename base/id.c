#include "base/id.h"

#include "base/range.h"
#include "base/text.h"

#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct uwf_id_text uwf_id_format(const struct uwf_id *id)
{
	struct uwf_id_text hex;
	uwf_hex_encode(id->bytes, UWF_ID_SIZE, hex.text);
	return hex;
}

int uwf_id_compare(const void *left, const void *right)
{
	return memcmp(left, right, UWF_ID_SIZE);
}

uint64_t uwf_id_key(const struct uwf_id *id)
{
	uint64_t key;
	memcpy(&key, id->bytes, sizeof(key));
	return be64toh(key);
}

static int compare_key(const void *key, const void *id)
{
	return uwf_order(*(const uint64_t *)key, uwf_id_key(id));
}

size_t uwf_id_search_key(const void *items, size_t count, size_t item_size, uint64_t key)
{
	const char *found = count ? bsearch(&key, items, count, item_size, compare_key) : NULL;
	return found ? (size_t)(found - (const char *)items) / item_size : count;
}

void *uwf_id_set_find(const struct uwf_id_set *set, const struct uwf_id *id)
{
	void **node = tfind(id, &set->root, uwf_id_compare);
	return node ? *node : NULL;
}

void uwf_id_set_add(struct uwf_id_set *set, void *object)
{
	tsearch(object, &set->root, uwf_id_compare);
}

bool uwf_id_set_note(struct uwf_id_set *set, const struct uwf_id *id)
{
	bool is_new;
	uwf_id_set_get(set, *id, sizeof(*id), &is_new);
	return is_new;
}

void uwf_id_set_clear(struct uwf_id_set *set, void (*release)(void *object))
{
	tdestroy(set->root, release);
	set->root = NULL;
}

struct uwf_id uwf_id_of_number(uint64_t number)
{
	struct uwf_id id = {0};
	uwf_le_store(id.bytes, number, sizeof(number));
	return id;
}

void *uwf_id_set_get(struct uwf_id_set *set, struct uwf_id id, size_t size, bool *is_new_out)
{
	void *found = uwf_id_set_find(set, &id);
	if (is_new_out)
		*is_new_out = !found;
	if (!found)
		uwf_id_set_add(set, found = memcpy(uwf_alloc(1, size), &id, sizeof(id)));
	return found;
}
