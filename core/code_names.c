#include "core/code_names.h"

#include <stdlib.h>

void uwf_code_names_deinit(struct uwf_code_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i].name);
	free(names->items);
	*names = (struct uwf_code_names){0};
}

struct uwf_code_names uwf_code_names_clone(const struct uwf_code_names *names)
{
	struct uwf_code_names copy = {0};
	for (size_t i = 0; i < names->count; i++)
		uwf_code_names_add(&copy, names->items[i].range, names->items[i].name);
	return copy;
}

bool uwf_code_names_add(struct uwf_code_names *names, struct uwf_range range, const char *name)
{
	if (!uwf_range_is_valid(range) ||
	    (names->count && range.start < uwf_range_end(names->items[names->count - 1].range)))
		return false;
	*UWF_APPEND(names->items, names->count) =
		(struct uwf_symbol){range, uwf_alloc_string(name)};
	return true;
}

const struct uwf_symbol *uwf_code_names_find(const struct uwf_code_names *names, uint64_t addr)
{
	return uwf_range_find(names->items, names->count, sizeof(*names->items), addr);
}

void uwf_code_names_encode(const struct uwf_code_names *names, struct uwf_bytes *out)
{
	for (size_t i = 0; i < names->count; i++) {
		size_t body_off = uwf_record_begin(out, UWF_TAG_CODE_NAME);
		uwf_bytes_put_u64(out, names->items[i].range.start);
		uwf_bytes_put_u64(out, names->items[i].range.size);
		uwf_bytes_put_string(out, names->items[i].name);
		uwf_record_end(out, body_off);
	}
}

void uwf_code_names_decode_one(struct uwf_code_names *names, struct uwf_reader *body)
{
	struct uwf_range range = {.start = uwf_reader_u64(body)};
	range.size = uwf_reader_u64(body);
	UWF_AUTO(uwf_freep) char *name = uwf_reader_string(body);
	if (!uwf_code_names_add(names, range, name))
		body->failed = true;
}
