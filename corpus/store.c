#include "corpus/store.h"

#include "core/file.h"
#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/stored.h"

#define MODULE_FOLDER "modules"

static struct uwf_error *create_folder(const char *corpus_path, const char *name)
{
	UWF_TRY(uwf_folder_create(corpus_path));
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/%s", corpus_path, name);
	return uwf_folder_create(path);
}

struct uwf_error *uwf_store_put_pack(const char *corpus_path, const struct uwf_bytes *pack)
{
	UWF_TRY(create_folder(corpus_path, UWF_PACK_FOLDER));
	struct uwf_id id = uwf_digest(pack->data, pack->size);
	UWF_AUTO(uwf_freep)
	char *path = uwf_alloc_format("%s/" UWF_PACK_FOLDER "/%s" UWF_PACK_SUFFIX, corpus_path,
				      uwf_id_format(&id).text);
	return uwf_file_write(path, pack->data, pack->size);
}

static char *module_path(const char *corpus_path, const struct uwf_id *id)
{
	return uwf_alloc_format("%s/" MODULE_FOLDER "/%s.uwm", corpus_path, uwf_id_format(id).text);
}

struct uwf_error *uwf_store_put_module(const char *corpus_path, const struct uwf_module *module)
{
	UWF_AUTO(uwf_freep) char *path = module_path(corpus_path, &module->id);
	if (uwf_path_exists(path))
		return NULL;
	UWF_TRY(create_folder(corpus_path, MODULE_FOLDER));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	uwf_module_encode(module, &content);
	return uwf_container_write(&uwf_module_kind, path, &content);
}

static struct uwf_error *decode_module(struct uwf_bytes *file, const struct uwf_id *id,
				       struct uwf_module **module_out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	UWF_TRY(uwf_container_unpack(&uwf_module_kind, uwf_reader_over(file->data, file->size),
				     &content));
	uwf_bytes_deinit(file);
	UWF_TRY(uwf_stored_module(uwf_reader_over(content.data, content.size), &module));
	if (uwf_id_compare(&module->id, id))
		return uwf_error_create("its content does not match its name");
	*module_out = UWF_TAKE(module);
	return NULL;
}

struct uwf_error *uwf_store_get_module(const char *corpus_path, const struct uwf_id *id,
				       struct uwf_module **module_out)
{
	UWF_AUTO(uwf_freep) char *path = module_path(corpus_path, id);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	if (!uwf_path_exists(path))
		return uwf_error_hint(uwf_error_create("%s is missing", path),
				      "Copy the whole corpus folder, or import its source again.");
	UWF_TRY(uwf_file_read(path, UWF_FILE_MAX_SIZE, &file));
	return uwf_file_kind_blame(&uwf_module_kind, path, decode_module(&file, id, module_out));
}
