#include "report/describe/frames_json.h"

#include "base/random.h"
#include "base/text.h"
#include "corpus/elf/symbols.h"
#include "fuzz/output/json_value.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_COUNT = 1 << 16, RECENT_COUNT = 1 << 11 };

/** All that a frame's text depends on, apart from its pc. */
struct place {
	struct uwf_id module_id;
	uint64_t name_hash, offset, is_caller;
};

struct uwf_frames_memo {
	struct entry {
		struct place place;
		char *text;
	} places[CACHE_COUNT];
	/** Whole frames. One sample of a process has most of the callers of the one before. */
	struct recent {
		uint64_t layout_key, pc;
		struct uwf_bytes text;
	} recents[RECENT_COUNT];
};

struct uwf_frames_memo *uwf_frames_memo_create(void)
{
	return uwf_alloc(1, sizeof(struct uwf_frames_memo));
}

void uwf_frames_memo_destroy(struct uwf_frames_memo *memo)
{
	if (!memo)
		return;
	UWF_EACH(place, memo->places, CACHE_COUNT)
		free(place->text);
	UWF_EACH(recent, memo->recents, RECENT_COUNT)
		uwf_bytes_deinit(&recent->text);
	free(memo);
}

static json_t *place_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			  size_t index)
{
	struct uwf_location at = uwf_locate_code_frame(snapshot, result->frames, index);
	return json_pack("{so so so}", "module",
			 uwf_json_text(at.placement ? uwf_path_name(at.placement->path) : NULL),
			 "offset", at.placement ? uwf_json_addr(at.offset) : json_null(), "symbol",
			 uwf_json_text(at.symbol ? at.symbol->name : NULL));
}

static uint64_t hash_name(const char *path)
{
	uint64_t hash = 0;
	const char *name = uwf_path_name(path);
	for (size_t left = strlen(name), size; left; name += size, left -= size) {
		size = uwf_min(left, sizeof(hash));
		hash = uwf_mix(hash, uwf_le_load((const uint8_t *)name, size));
	}
	return hash;
}

static const char *place_text(struct uwf_frames_memo *memo, const struct uwf_snapshot *snapshot,
			      const struct uwf_result *result, size_t index)
{
	uint64_t pc = result->frames[index].pc;
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, pc);
	// The names of JIT code belong to one snapshot, so entry 0 is never found again.
	struct entry *entry = &memo->places[0];
	if (placement && placement->module) {
		struct place place = {placement->module_id, hash_name(placement->path),
				      pc - placement->bias, index > 0};
		uint64_t hash =
			uwf_mix(uwf_id_key(&place.module_id) + place.is_caller, place.offset);
		entry = &memo->places[1 + hash % (CACHE_COUNT - 1)];
		if (entry->text && memcmp(&entry->place, &place, sizeof(place)) == 0)
			return entry->text;
		entry->place = place;
	}
	free(entry->text);
	json_t *object = place_json(snapshot, result, index);
	entry->text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
	json_decref(object);
	return entry->text;
}

static void encode_frame(struct uwf_frames_memo *memo, const struct uwf_snapshot *snapshot,
			 const struct uwf_result *result, size_t index, struct uwf_bytes *out)
{
	out->size = 0;

	uwf_bytes_put_text(out, index ? ",{\"pc\":\"0x" : "{\"pc\":\"0x");
	uwf_bytes_put_number(out, result->frames[index].pc, 16, 0, 0);
	uwf_bytes_put_text(out, "\",");
	uwf_bytes_put_text(out, place_text(memo, snapshot, result, index));
	uwf_bytes_put_text(out, "}");
}

static const struct uwf_bytes *frame_text(struct uwf_frames_memo *memo,
					  const struct uwf_snapshot *snapshot,
					  const struct uwf_result *result, size_t index)
{
	uint64_t key = uwf_id_key(&snapshot->layout->id), pc = result->frames[index].pc;
	bool may_repeat = index && key && !snapshot->code_names.count;
	struct recent *recent =
		&memo->recents[may_repeat ? 1 + uwf_mix(key, pc) % (RECENT_COUNT - 1) : 0];
	if (!may_repeat || recent->layout_key != key || recent->pc != pc)
		encode_frame(memo, snapshot, result, index, &recent->text);
	recent->layout_key = key;
	recent->pc = pc;
	return &recent->text;
}

void uwf_frames_json_put(struct uwf_frames_memo *memo, const struct uwf_snapshot *snapshot,
			 const struct uwf_result *result, struct uwf_bytes *out)
{
	uwf_bytes_put_text(out, "[");
	for (size_t i = 0; i < result->frame_count; i++) {
		const struct uwf_bytes *text = frame_text(memo, snapshot, result, i);
		uwf_bytes_put(out, text->data, text->size);
	}
	uwf_bytes_put_text(out, "]");
}

json_t *uwf_frames_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	struct uwf_frames_memo *memo = uwf_frames_memo_create();
	uwf_frames_json_put(memo, snapshot, result, &text);
	uwf_frames_memo_destroy(memo);
	return json_loads(uwf_bytes_text(&text), 0, NULL);
}
