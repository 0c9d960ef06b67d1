#include "core/origin.h"

#include "base/range.h"

#include <stdlib.h>

static const struct uwf_member members[] = {UWF_MEMBER(uwf_origin, source),
					    UWF_MEMBER(uwf_origin, name),
					    UWF_MEMBER(uwf_origin, run),
					    UWF_MEMBER(uwf_origin, event),
					    UWF_MEMBER(uwf_origin, pid),
					    UWF_MEMBER(uwf_origin, tid),
					    {0}};

static void origin_deinit(struct uwf_origin *origin)
{
	free(origin->source);
	free(origin->name);
	free(origin->function);
}

void uwf_origins_deinit(struct uwf_origins *origins)
{
	UWF_EACH(origin, origins->items, origins->count)
		origin_deinit(origin);
	free(origins->items);
	*origins = (struct uwf_origins){0};
}

void uwf_origins_add(struct uwf_origins *origins, const struct uwf_origin *origin)
{
	struct uwf_origin *copy = UWF_APPEND(origins->items, origins->count);
	*copy = *origin;
	copy->source = uwf_alloc_string(origin->source);
	copy->name = uwf_alloc_string(origin->name);
	copy->function = origin->function ? uwf_alloc_string(origin->function) : NULL;
}

int uwf_origin_compare(const void *left, const void *right)
{
	const struct uwf_origin *first = left, *second = right;
	if (first->run != second->run)
		return uwf_order(first->run, second->run);
	if (first->event != second->event)
		return uwf_order(first->event, second->event);
	return uwf_order(first->tid, second->tid);
}

void uwf_origins_tidy(struct uwf_origins *origins)
{
	struct uwf_origin *items = origins->items;
	UWF_SORT(items, origins->count, uwf_origin_compare);
	size_t kept_count = 0;
	for (size_t i = 0; i < origins->count; i++) {
		if (kept_count && uwf_origin_compare(&items[kept_count - 1], &items[i]) == 0)
			origin_deinit(&items[i]);
		else
			items[kept_count++] = items[i];
	}
	origins->count = kept_count;
}

void uwf_origin_encode(const struct uwf_origin *origin, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_ORIGIN);
	uwf_members_put(out, members, origin);
	if (origin->function)
		uwf_bytes_put_string(out, origin->function);
	uwf_record_end(out, body_off);
}

void uwf_origins_decode_one(struct uwf_origins *origins, struct uwf_reader *body)
{
	struct uwf_origin *origin = UWF_APPEND(origins->items, origins->count);
	uwf_members_read(body, members, origin);
	if (body->size)
		origin->function = uwf_reader_string(body);
}
