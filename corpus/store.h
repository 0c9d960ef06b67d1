/** Where a corpus folder keeps its files, and its store of modules. */
#pragma once

#include "base/file.h"
#include "core/module.h"

#define UWF_PACK_FOLDER "packs"
#define UWF_PACK_SUFFIX ".uwp"
#define UWF_MODULE_FOLDER "modules"
#define UWF_MODULE_SUFFIX ".uwm"

/** Both append sorted paths, and fail if there is no folder at @corpus_path. */
UWF_CHECKED struct uwf_error *uwf_store_list_packs(const char *corpus_path,
						   struct uwf_strings *paths);
UWF_CHECKED struct uwf_error *uwf_store_list_modules(const char *corpus_path,
						     struct uwf_strings *paths);

/** Whether a writer has been there, though it may have been stopped before its first pack. */
bool uwf_store_is_begun(const char *corpus_path);

/** The id that a stored file is named after. Returns false if its name is not one. */
bool uwf_store_parse_name(const char *path, struct uwf_id *id_out);

/** Makes the files that were put there so far outlast a loss of power. */
UWF_CHECKED struct uwf_error *uwf_store_sync(const char *corpus_path);

void uwf_store_drop_drafts(const char *corpus_path);

/** Names the file after its content. */
UWF_CHECKED struct uwf_error *uwf_store_put_pack(const char *corpus_path,
						 const struct uwf_bytes *pack);

/** Does nothing if the corpus has that sealed module already. */
UWF_CHECKED struct uwf_error *uwf_store_put_module(const char *corpus_path,
						   const struct uwf_module *module);

UWF_CHECKED struct uwf_error *uwf_store_get_module(const char *corpus_path, const struct uwf_id *id,
						   struct uwf_module **module_out);

/** The caller frees it. */
char *uwf_store_module_path(const char *corpus_path, const struct uwf_id *id);

/** Reads and checks a module, and keeps nothing. */
UWF_CHECKED struct uwf_error *uwf_store_check_module(const char *corpus_path,
						     const struct uwf_id *id);

/** Checks a module and copies its file, over any that is there. */
UWF_CHECKED struct uwf_error *uwf_store_copy_module(const char *from_path, const char *to_path,
						    const struct uwf_id *id);
