#include "corpus/verify.h"

#include "corpus/pack_check.h"
#include "corpus/store.h"

#include <stdlib.h>

struct verifying {
	const char *corpus_path;
	struct uwf_verification *result;
	struct uwf_id_set checked_modules;
};

/** Takes @err, and says whether the file is sound. */
static bool passes(struct uwf_verification *result, const char *path, struct uwf_error *err)
{
	if (!err)
		return true;
	result->damaged_count++;
	result->on_damage(result->context, path, err);
	return false;
}

static void verify_module(struct verifying *verifying, const struct uwf_id *id)
{
	if (!uwf_id_set_note(&verifying->checked_modules, id))
		return;
	UWF_AUTO(uwf_freep) char *path = uwf_store_module_path(verifying->corpus_path, id);
	if (passes(verifying->result, path, uwf_store_check_module(verifying->corpus_path, id)))
		verifying->result->module_count++;
}

static void verify_module_file(struct verifying *verifying, const char *path)
{
	struct uwf_id id;
	if (uwf_store_parse_name(path, &id))
		verify_module(verifying, &id);
	else
		passes(verifying->result, path,
		       uwf_error_hint(uwf_error_create("%s is not named after an id", path),
				      "Give it its name back, or remove it."));
}

static void verify_pack(struct verifying *verifying, const char *path)
{
	UWF_AUTO(uwf_checked_pack_deinit) struct uwf_checked_pack pack;
	if (passes(verifying->result, path, uwf_checked_pack_init(&pack, path))) {
		verifying->result->pack_count++;
		verifying->result->snapshot_count += pack.snapshot_count;
	}
	UWF_EACH(module_id, pack.module_ids, pack.module_count)
		verify_module(verifying, module_id);
}

struct uwf_error *uwf_verify(const char *corpus_path, const struct uwf_observer *observer,
			     struct uwf_verification *verification)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_store_list_packs(corpus_path, &paths));
	size_t pack_count = paths.count;
	UWF_TRY(uwf_store_list_modules(corpus_path, &paths));
	struct verifying verifying = {.corpus_path = corpus_path, .result = verification};
	for (size_t i = 0; i < paths.count && !observer->interrupted(); i++) {
		(i < pack_count ? verify_pack : verify_module_file)(&verifying, paths.items[i]);
		observer->progress("files", i + 1, paths.count);
	}
	uwf_id_set_clear(&verifying.checked_modules, free);
	return observer->interrupted() ? uwf_error_create("interrupted") : NULL;
}
