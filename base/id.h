/** Content ids, and sets of objects that start with one. corpus/digest.h computes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UWF_ID_SIZE = 32, UWF_ID_SHORT_LENGTH = 12 };

struct uwf_id {
	uint8_t bytes[UWF_ID_SIZE];
};

struct uwf_id_text {
	char text[2 * UWF_ID_SIZE + 1];
};

struct uwf_id_text uwf_id_format(const struct uwf_id *id);
struct uwf_id uwf_id_of_number(uint64_t number);

int uwf_id_compare(const void *left, const void *right);

/** The first 8 bytes, as a number that sorts like the id. */
uint64_t uwf_id_key(const struct uwf_id *id);

/** Searches items sorted by id for one whose key is @key. Returns its index, or @count. */
size_t uwf_id_search_key(const void *items, size_t count, size_t item_size, uint64_t key);

/** Objects whose first member is their id. `{0}` is an empty set. */
struct uwf_id_set {
	void *root;
};

void *uwf_id_set_find(const struct uwf_id_set *set, const struct uwf_id *id);
void uwf_id_set_add(struct uwf_id_set *set, void *object);

/** Finds the object with @id, or adds a zeroed one of @size bytes. @is_new_out may be NULL. */
void *uwf_id_set_get(struct uwf_id_set *set, struct uwf_id id, size_t size, bool *is_new_out);

/** Adds a copy of @id itself, to be released with free(). Returns false if it was there. */
bool uwf_id_set_note(struct uwf_id_set *set, const struct uwf_id *id);

/** Empties the set, passing each object to @release. */
void uwf_id_set_clear(struct uwf_id_set *set, void (*release)(void *object));
