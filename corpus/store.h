/** Where a corpus folder keeps its files, and its store of modules. */
#pragma once

#include "core/module.h"

#define UWF_PACK_FOLDER "packs"
#define UWF_PACK_SUFFIX ".uwp"

/** Names the file after its content. */
UWF_CHECKED struct uwf_error *uwf_store_put_pack(const char *corpus_path,
						 const struct uwf_bytes *pack);

/** Does nothing if the corpus has that sealed module already. */
UWF_CHECKED struct uwf_error *uwf_store_put_module(const char *corpus_path,
						   const struct uwf_module *module);

UWF_CHECKED struct uwf_error *uwf_store_get_module(const char *corpus_path, const struct uwf_id *id,
						   struct uwf_module **module_out);
