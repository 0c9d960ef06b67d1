#include "replay/symbolizer.h"

#include "base/text.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"
#include "corpus/elf/excerpt.h"
#include "corpus/elf/symbols.h"
#include "process/emulator.h"

#include <stdlib.h>
#include <string.h>

struct file {
	/** The hash of its path. */
	struct uwf_id key;
	/** NULL if it cannot be read. */
	struct uwf_module *module;
};

static void file_destroy(void *file)
{
	uwf_module_unref(((struct file *)file)->module);
	free(file);
}

void uwf_symbolizer_deinit(struct uwf_symbolizer *symbolizer)
{
	uwf_id_set_clear(&symbolizer->files, file_destroy);
}

static struct uwf_module *module_at(struct uwf_symbolizer *symbolizer, const char *path)
{
	for (size_t i = 0; symbolizer->layout && i < symbolizer->layout->placement_count; i++)
		if (strcmp(symbolizer->layout->placements[i].path, path) == 0)
			return symbolizer->layout->placements[i].module;
	struct file wanted = {.key = uwf_digest(path, strlen(path))};
	const struct file *known = uwf_id_set_find(&symbolizer->files, &wanted.key);
	if (known)
		return known->module;
	UWF_AUTO(uwf_freep) char *own_path = uwf_emulator_resolve(symbolizer->prefix, path);
	uwf_error_destroy(uwf_module_read_path(own_path, &wanted.module));
	uwf_id_set_add(&symbolizer->files, uwf_alloc_copy(&wanted, sizeof(wanted)));
	return wanted.module;
}

char *uwf_symbolizer_build_id(struct uwf_symbolizer *symbolizer, const char *path)
{
	struct uwf_module *module = module_at(symbolizer, path);
	if (!module)
		return uwf_alloc_string("");
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	if (*facts.build_id)
		return UWF_TAKE(facts.build_id);
	uwf_module_seal(module);
	return uwf_alloc_format("sha256:%s", uwf_id_format(&module->id).text);
}

void uwf_symbolizer_name_sites(struct uwf_symbolizer *symbolizer, struct uwf_result *result)
{
	size_t kept_count = 0;
	bool left_runtime = false;
	for (size_t i = 0; i < result->site_count; i++) {
		struct uwf_site site = result->sites[i];
		UWF_AUTO(uwf_freep) char *path = site.module;
		free(site.symbol);
		free(UWF_TAKE(site.code));
		free(site.path);
		free(site.build_id);
		if (i && symbolizer->glue_path && strcmp(path, symbolizer->glue_path) == 0)
			continue;
		struct uwf_module *module = module_at(symbolizer, path);
		const struct uwf_symbol *symbol =
			module ? uwf_module_find_symbol(module, site.function_offset) : NULL;
		site.symbol = uwf_alloc_string(symbol ? symbol->name : "");
		site.module = uwf_alloc_string(uwf_path_name(path));
		site.path = uwf_emulator_resolve(symbolizer->prefix, path);
		site.build_id = uwf_symbolizer_build_id(symbolizer, path);
		bool is_runtime = uwf_library_is_runtime(site.module);
		if (module && (!i || (!left_runtime && !is_runtime)))
			site.code = uwf_module_excerpt(module, site.offset, site.function_offset);
		left_runtime |= !is_runtime;
		result->sites[kept_count++] = site;
	}
	result->site_count = kept_count;
}
