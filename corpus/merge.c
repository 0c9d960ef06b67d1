#include "corpus/merge.h"

#include "base/text.h"
#include "corpus/case_file.h"
#include "corpus/pack_check.h"
#include "corpus/store.h"

#include <stdlib.h>

void uwf_merge_deinit(struct uwf_merge *merge)
{
	uwf_writer_deinit(&merge->writer);
	uwf_id_set_clear(&merge->sound_modules, free);
}

/** Takes @err. */
static bool succeeded(struct uwf_error *err)
{
	bool success = !err;
	uwf_error_destroy(err);
	return success;
}

static struct uwf_error *add_module(struct uwf_merge *merge, const char *source,
				    const struct uwf_id *id)
{
	const char *destination = merge->writer.corpus_path;
	if (uwf_id_set_find(&merge->sound_modules, id))
		return NULL;
	if (!succeeded(uwf_store_check_module(destination, id))) {
		UWF_TRY(uwf_store_copy_module(source, destination, id));
		merge->module_count++;
	}
	uwf_id_set_note(&merge->sound_modules, id);
	return NULL;
}

static bool has_pack(const char *corpus_path, const char *name)
{
	UWF_FORMAT(path, "%s/" UWF_PACK_FOLDER "/%s", corpus_path, name);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	return succeeded(uwf_pack_read_file(path, &file));
}

/** Its modules go first, so that the destination is sound at every moment. */
static struct uwf_error *add_pack(struct uwf_merge *merge, const char *source, const char *path)
{
	UWF_AUTO(uwf_checked_pack_deinit) struct uwf_checked_pack pack;
	UWF_TRY(uwf_checked_pack_init(&pack, path));
	UWF_EACH(module_id, pack.module_ids, pack.module_count) {
		struct uwf_error *err = add_module(merge, source, module_id);
		if (err)
			return uwf_error_wrap(err, "leaving out %s", path);
	}
	if (has_pack(merge->writer.corpus_path, uwf_path_name(path))) {
		merge->present_count++;
		return NULL;
	}
	UWF_TRY(uwf_store_put_pack(merge->writer.corpus_path, &pack.file));
	merge->pack_count++;
	return NULL;
}

static struct uwf_error *add_file(struct uwf_merge *merge, const char *path)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_case_load(path, &kase));
	if (kase->edits.count)
		return uwf_error_hint(
			uwf_error_create("%s has edits, and a corpus holds only snapshots", path),
			"Keep it as a file. 'merge -o DIR' merges folders of findings.");
	UWF_TRY(uwf_writer_add(&merge->writer, kase));
	merge->file_count++;
	return NULL;
}

struct uwf_error *uwf_merge_add(struct uwf_merge *merge, const char *source)
{
	if (!uwf_path_is_folder(source))
		return add_file(merge, source);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_store_list_packs(source, &paths));
	size_t pack_count = paths.count;
	UWF_TRY(uwf_folder_list(source, ".uwf", &paths));
	if (!paths.count)
		return uwf_error_hint(uwf_error_create("%s has no packs and no .uwf files", source),
				      "Name a corpus: the folder that holds '" UWF_PACK_FOLDER
				      "'.");
	for (size_t i = 0; i < paths.count && !merge->observer->interrupted(); i++) {
		merge->observer->problem(i < pack_count ? add_pack(merge, source, paths.items[i])
							: add_file(merge, paths.items[i]));
		merge->observer->progress("files", i + 1, paths.count);
	}
	return NULL;
}
