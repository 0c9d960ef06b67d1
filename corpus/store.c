#include "corpus/store.h"

#include "base/text.h"
#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static struct uwf_error *list(const char *corpus_path, const char *name, const char *suffix,
			      struct uwf_strings *paths)
{
	if (!uwf_path_is_folder(corpus_path))
		return uwf_error_hint(
			uwf_error_create("there is no corpus at '%s'", corpus_path),
			"Name one with -c DIR, or make one with 'import' or 'record'.");
	UWF_FORMAT(folder, "%s/%s", corpus_path, name);
	return uwf_path_exists(folder) ? uwf_folder_list(folder, suffix, paths) : NULL;
}

struct uwf_error *uwf_store_list_packs(const char *corpus_path, struct uwf_strings *paths)
{
	return list(corpus_path, UWF_PACK_FOLDER, UWF_PACK_SUFFIX, paths);
}

struct uwf_error *uwf_store_list_modules(const char *corpus_path, struct uwf_strings *paths)
{
	return list(corpus_path, UWF_MODULE_FOLDER, UWF_MODULE_SUFFIX, paths);
}

bool uwf_store_is_begun(const char *corpus_path)
{
	UWF_FORMAT(packs, "%s/" UWF_PACK_FOLDER, corpus_path);
	UWF_FORMAT(modules, "%s/" UWF_MODULE_FOLDER, corpus_path);
	return uwf_path_is_folder(packs) || uwf_path_is_folder(modules);
}

bool uwf_store_parse_name(const char *path, struct uwf_id *id_out)
{
	const char *name = uwf_path_name(path);
	size_t length = strspn(name, "0123456789abcdef");
	return length == 2 * sizeof(*id_out) && name + length == strrchr(name, '.') &&
	       uwf_hex_decode(name, UWF_ID_SIZE, id_out->bytes);
}

struct uwf_error *uwf_store_sync(const char *corpus_path)
{
	UWF_FORMAT(folder, "%s/" UWF_PACK_FOLDER, corpus_path);
	UWF_AUTO(uwf_fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	// Some file systems cannot sync a folder.
	if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL))
		return uwf_error_from_errno("cannot sync %s", folder);
	return NULL;
}

void uwf_store_drop_drafts(const char *corpus_path)
{
	UWF_FORMAT(packs, "%s/" UWF_PACK_FOLDER, corpus_path);
	UWF_FORMAT(modules, "%s/" UWF_MODULE_FOLDER, corpus_path);
	uwf_folder_drop_drafts(packs);
	uwf_folder_drop_drafts(modules);
}

static struct uwf_error *create_folder(const char *corpus_path, const char *name)
{
	UWF_TRY(uwf_folder_create(corpus_path));
	UWF_FORMAT(path, "%s/%s", corpus_path, name);
	return uwf_folder_create(path);
}

struct uwf_error *uwf_store_put_pack(const char *corpus_path, const struct uwf_bytes *pack)
{
	UWF_TRY(create_folder(corpus_path, UWF_PACK_FOLDER));
	struct uwf_id id = uwf_digest(pack->data, pack->size);
	UWF_FORMAT(path, "%s/" UWF_PACK_FOLDER "/%s" UWF_PACK_SUFFIX, corpus_path,
		   uwf_id_format(&id).text);
	return uwf_file_write(path, pack->data, pack->size);
}

char *uwf_store_module_path(const char *corpus_path, const struct uwf_id *id)
{
	return uwf_alloc_format("%s/" UWF_MODULE_FOLDER "/%s" UWF_MODULE_SUFFIX, corpus_path,
				uwf_id_format(id).text);
}

struct uwf_error *uwf_store_put_module(const char *corpus_path, const struct uwf_module *module)
{
	UWF_AUTO(uwf_freep) char *path = uwf_store_module_path(corpus_path, &module->id);
	if (uwf_path_exists(path))
		return NULL;
	UWF_TRY(create_folder(corpus_path, UWF_MODULE_FOLDER));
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
	UWF_AUTO(uwf_freep) char *path = uwf_store_module_path(corpus_path, id);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	if (!uwf_path_exists(path))
		return uwf_error_hint(uwf_error_create("%s is missing", path),
				      "Copy the whole corpus folder, or import its source again.");
	UWF_TRY(uwf_file_read(path, UWF_FILE_MAX_SIZE, &file));
	return uwf_file_kind_blame(&uwf_module_kind, path, decode_module(&file, id, module_out));
}

struct uwf_error *uwf_store_check_module(const char *corpus_path, const struct uwf_id *id)
{
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	return uwf_store_get_module(corpus_path, id, &module);
}

struct uwf_error *uwf_store_copy_module(const char *from_path, const char *to_path,
					const struct uwf_id *id)
{
	UWF_TRY(uwf_store_check_module(from_path, id));
	UWF_AUTO(uwf_freep) char *source = uwf_store_module_path(from_path, id);
	UWF_AUTO(uwf_freep) char *copy = uwf_store_module_path(to_path, id);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(uwf_file_read(source, UWF_FILE_MAX_SIZE, &file));
	UWF_TRY(create_folder(to_path, UWF_MODULE_FOLDER));
	return uwf_file_write(copy, file.data, file.size);
}
