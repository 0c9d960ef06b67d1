#include "fuzz/output/tested_json.h"

// Far beyond any real campaign, and low enough that sums of them stay exact.
#define COUNT_MAX (INT64_C(1) << 53)

static void put_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

json_t *uwf_tested_put_json(const struct uwf_tested *tested, json_t *object)
{
	json_t *walks = json_object();
	for (enum uwf_walk_check check = 0; check < UWF_WALK_CHECK_COUNT; check++)
		put_count(walks, uwf_walk_check_name(check), tested->walk_counts[check]);
	put_count(object, "judged", uwf_tested_judged(tested));
	put_count(object, "unjudged", uwf_tested_unjudged(tested));
	put_count(object, "unconfirmed", tested->unconfirmed_count);
	put_count(object, "with_frames", tested->with_frames_count);
	json_object_set_new(object, "walks", walks);
	return object;
}

static bool read_count(const json_t *object, const char *key, uint64_t *count_out)
{
	const json_t *value = json_object_get(object, key);
	*count_out = (uint64_t)json_integer_value(value);
	return !value || (json_is_integer(value) && *count_out <= COUNT_MAX);
}

bool uwf_tested_read_json(const json_t *object, struct uwf_tested *tested)
{
	for (enum uwf_walk_check check = 0; check < UWF_WALK_CHECK_COUNT; check++)
		if (!read_count(json_object_get(object, "walks"), uwf_walk_check_name(check),
				&tested->walk_counts[check]))
			return false;
	return read_count(object, "unconfirmed", &tested->unconfirmed_count) &&
	       read_count(object, "with_frames", &tested->with_frames_count);
}
