#include "base/text.h"
#include "fuzz/output/history.h"
#include "fuzz/output/layout.h"
#include "fuzz/output/tested_json.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER "/" UWF_STATE_FOLDER "/history"
#define SUFFIX ".json"
// Far beyond any real campaign, and low enough that sums of them stay exact.
#define SECONDS_MAX 1e11
#define COUNT_MAX (INT64_C(1) << 53)
enum { FORMAT = 1, FILE_MAX_SIZE = 64 << 20 };

/** JSON has no strings that are not UTF-8, so those are stored as {"hex": ...}. */
static json_t *text_json(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();
	if (string || !text)
		return string;
	UWF_AUTO(uwf_freep) char *hex = uwf_alloc(2 * strlen(text) + 1, 1);
	uwf_hex_encode(text, strlen(text), hex);
	return json_pack("{ss}", "hex", hex);
}

/** NULL if @value is not text. */
static char *read_text(const json_t *value)
{
	if (json_is_string(value))
		return uwf_alloc_string(json_string_value(value));
	const char *hex = json_string_value(json_object_get(value, "hex"));
	if (!hex)
		return NULL;
	UWF_AUTO(uwf_freep) char *text = uwf_alloc(strlen(hex) / 2 + 1, 1);
	return uwf_hex_decode(hex, strlen(hex) / 2, text) ? UWF_TAKE(text) : NULL;
}

/** Rounded to milliseconds. */
static json_t *seconds_json(double seconds)
{
	return json_real((double)((int64_t)(seconds * 2000 + 1) >> 1) / 1000);
}

static json_t *history_json(const struct uwf_history *history)
{
	json_t *verdicts = json_object(), *samples = json_array(), *findings = json_array();
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		json_object_set_new(verdicts, uwf_verdict_name(verdict),
				    json_integer((json_int_t)history->verdict_counts[verdict]));
	UWF_EACH(sample, history->samples, history->sample_count)
		json_array_append_new(samples, json_pack("[oII]", seconds_json(sample->seconds),
							 (json_int_t)sample->execs,
							 (json_int_t)sample->coverage));
	UWF_EACH(sighting, history->sightings, history->sighting_count)
		json_array_append_new(findings, json_pack("{so so}", "signature",
							  text_json(sighting->signature), "seconds",
							  seconds_json(sighting->seconds)));
	return json_pack(
		"{si so so so so so so ss so so so sb so}", "format", FORMAT, "target",
		text_json(history->target), "target_argument", text_json(history->target_argument),
		"library", text_json(history->library), "allow", text_json(history->allowed_calls),
		"seed", json_sprintf("%" PRIu64, history->seed), "started",
		seconds_json(history->started), "ending", uwf_ending_name(history->ending),
		"verdicts", verdicts, "samples", samples, "findings", findings, "tested_nothing",
		history->tested_nothing, "reached", uwf_reached_json(&history->reached));
}

struct uwf_error *uwf_history_save(const struct uwf_history *history, const char *folder)
{
	UWF_FORMAT(own_folder, "%s" FOLDER, folder);
	UWF_FORMAT(path, "%s/%s" SUFFIX, own_folder, history->name);
	json_auto_t *object = uwf_tested_put_json(&history->tested, history_json(history));
	UWF_AUTO(uwf_freep)
	char *json = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(14));
	UWF_FORMAT(line, "%s\n", json);
	UWF_TRY(uwf_folder_create(own_folder));
	return uwf_file_write(path, line, strlen(line));
}

struct uwf_error *uwf_history_list(const char *folder, struct uwf_strings *paths)
{
	UWF_FORMAT(own_folder, "%s" FOLDER, folder);
	return uwf_path_exists(own_folder) ? uwf_folder_list(own_folder, SUFFIX, paths) : NULL;
}

static bool read_seconds(const json_t *value, double *seconds_out)
{
	*seconds_out = json_number_value(value);
	return json_is_number(value) && *seconds_out >= 0 && *seconds_out <= SECONDS_MAX;
}

static bool read_count(const json_t *value, uint64_t *count_out)
{
	*count_out = (uint64_t)json_integer_value(value);
	return json_is_integer(value) && *count_out <= COUNT_MAX;
}

static bool read_samples(const json_t *list, struct uwf_history *history)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		struct uwf_history_sample *sample =
			UWF_APPEND(history->samples, history->sample_count);
		if (!read_seconds(json_array_get(item, 0), &sample->seconds) ||
		    !read_count(json_array_get(item, 1), &sample->execs) ||
		    !read_count(json_array_get(item, 2), &sample->coverage) ||
		    (i && sample->seconds < sample[-1].seconds))
			return false;
	}
	return history->sample_count;
}

static bool read_sightings(const json_t *list, struct uwf_history *history)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		struct uwf_history_sighting *sighting =
			UWF_APPEND(history->sightings, history->sighting_count);
		sighting->signature = read_text(json_object_get(item, "signature"));
		if (!sighting->signature ||
		    !read_seconds(json_object_get(item, "seconds"), &sighting->seconds))
			return false;
	}
	return json_is_array(list);
}

static bool read_verdicts(const json_t *object, struct uwf_history *history)
{
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++) {
		const json_t *count = json_object_get(object, uwf_verdict_name(verdict));
		if (count && !read_count(count, &history->verdict_counts[verdict]))
			return false;
	}
	return json_is_object(object);
}

static bool read_ending(const char *name, enum uwf_ending *ending)
{
	for (*ending = 0; name && *ending < UWF_ENDING_COUNT; ++*ending)
		if (strcmp(name, uwf_ending_name(*ending)) == 0)
			return true;
	return false;
}

/** Returns the first key whose value is missing or wrong, or NULL. */
static const char *read_history(const json_t *object, struct uwf_history *history)
{
	const char *seed = json_string_value(json_object_get(object, "seed"));
	history->target = read_text(json_object_get(object, "target"));
	history->target_argument = read_text(json_object_get(object, "target_argument"));
	history->library = read_text(json_object_get(object, "library"));
	history->allowed_calls = read_text(json_object_get(object, "allow"));
	if (!history->target)
		return "target";
	if (!seed || !uwf_number_parse(seed, &history->seed))
		return "seed";
	if (!read_seconds(json_object_get(object, "started"), &history->started))
		return "started";
	if (!read_ending(json_string_value(json_object_get(object, "ending")), &history->ending))
		return "ending";
	if (!read_verdicts(json_object_get(object, "verdicts"), history))
		return "verdicts";
	if (!uwf_tested_read_json(object, &history->tested))
		return "walks";
	history->tested_nothing = json_is_true(json_object_get(object, "tested_nothing"));
	if (!uwf_reached_add_json(&history->reached, json_object_get(object, "reached")))
		return "reached";
	if (!read_samples(json_object_get(object, "samples"), history))
		return "samples";
	return read_sightings(json_object_get(object, "findings"), history) ? NULL : "findings";
}

static struct uwf_error *damaged(struct uwf_error *err, const char *path)
{
	return uwf_error_hint(uwf_error_wrap(err, "the history %s is damaged", path),
			      "Delete it. Only that campaign's figures are lost, and no finding.");
}

struct uwf_error *uwf_history_load(const char *path, struct uwf_history *history_out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(uwf_file_read(path, FILE_MAX_SIZE, &file));
	json_error_t problem;
	json_auto_t *object = json_loadb(uwf_bytes_text(&file), file.size, 0, &problem);
	if (!object)
		return damaged(uwf_error_create("%s", problem.text), path);
	json_int_t format = json_integer_value(json_object_get(object, "format"));
	if (format > FORMAT)
		return uwf_error_hint(
			uwf_error_create("the history %s is of a later format", path),
			"Use the version of unwindfuzz that wrote it, or a newer one.");
	UWF_AUTO(uwf_history_deinit) struct uwf_history history = {0};
	const char *key = format == FORMAT ? read_history(object, &history) : "format";
	if (key)
		return damaged(uwf_error_create("'%s' is missing or wrong", key), path);
	history.name = uwf_alloc_string(uwf_path_name(path));
	if (uwf_text_ends(history.name, SUFFIX))
		history.name[strlen(history.name) - strlen(SUFFIX)] = '\0';
	*history_out = history;
	history = (struct uwf_history){0};
	return NULL;
}
