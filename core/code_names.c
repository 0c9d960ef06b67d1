#include "core/code_names.h"

#include <stdlib.h>

void uwf_code_names_deinit(struct uwf_code_names *names)
{
	UWF_EACH(name, names->items, names->count)
		free(name->name);
	free(names->items);
	*names = (struct uwf_code_names){0};
}

struct uwf_code_names uwf_code_names_clone(const struct uwf_code_names *names)
{
	struct uwf_code_names copy = {0};
	UWF_EACH(name, names->items, names->count)
		uwf_code_names_add(&copy, name->range, name->name);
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
	UWF_EACH(name, names->items, names->count)
		uwf_record_put_members(out, UWF_TAG_CODE_NAME, uwf_symbol_members, name);
}

void uwf_code_names_decode_one(struct uwf_code_names *names, struct uwf_reader *body)
{
	struct uwf_symbol read = {0};
	uwf_members_read(body, uwf_symbol_members, &read);
	body->failed |= !uwf_code_names_add(names, read.range, read.name);
	free(read.name);
}
