#include "replay/signature.h"

#include "core/text.h"
#include "corpus/digest.h"
#include "corpus/elf.h"
#include "corpus/emulator.h"
#include "corpus/module_excerpt.h"
#include "corpus/symbols.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_DEPTH = 3 };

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

void uwf_signer_deinit(struct uwf_signer *signer)
{
	uwf_id_set_clear(&signer->files, file_destroy);
}

static struct uwf_module *module_at(struct uwf_signer *signer, const char *path)
{
	for (size_t i = 0; signer->layout && i < signer->layout->placement_count; i++)
		if (strcmp(signer->layout->placements[i].path, path) == 0)
			return signer->layout->placements[i].module;
	struct file wanted = {.key = uwf_digest(path, strlen(path))};
	const struct file *known = uwf_id_set_find(&signer->files, &wanted.key);
	if (known)
		return known->module;
	UWF_AUTO(uwf_freep) char *own_path = uwf_emulator_resolve(signer->prefix, path);
	uwf_error_destroy(uwf_module_read_path(own_path, &wanted.module));
	uwf_id_set_add(&signer->files, uwf_alloc_copy(&wanted, sizeof(wanted)));
	return wanted.module;
}

char *uwf_signer_build_id(struct uwf_signer *signer, const char *path)
{
	const struct uwf_module *module = module_at(signer, path);
	if (!module)
		return uwf_alloc_string("");
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	return UWF_TAKE(facts.build_id);
}

static void name_sites(struct uwf_signer *signer, struct uwf_result *result)
{
	size_t kept_count = 0;
	bool left_runtime = false;
	for (size_t i = 0; i < result->site_count; i++) {
		struct uwf_site site = result->sites[i];
		UWF_AUTO(uwf_freep) char *path = site.module;
		free(site.symbol);
		free(UWF_TAKE(site.code));
		if (i && signer->glue_path && strcmp(path, signer->glue_path) == 0)
			continue;
		struct uwf_module *module = module_at(signer, path);
		const struct uwf_symbol *symbol =
			module ? uwf_module_find_symbol(module, site.function_offset) : NULL;
		site.symbol = uwf_alloc_string(symbol ? symbol->name : "");
		site.module = uwf_alloc_string(uwf_path_name(path));
		bool is_runtime = uwf_library_is_runtime(site.module);
		if (module && (!i || (!left_runtime && !is_runtime)))
			site.code = uwf_module_excerpt(module, site.offset, site.function_offset);
		left_runtime |= !is_runtime;
		result->sites[kept_count++] = site;
	}
	result->site_count = kept_count;
}

static void put_function(struct uwf_bytes *text, const struct uwf_site *site)
{
	// A compiler's suffixes, as in "step.isra.0" and "step.cold", come and go between builds.
	if (*site->symbol)
		uwf_bytes_printf(text, "%.*s", (int)strcspn(site->symbol + 1, ".") + 1,
				 site->symbol);
	else
		uwf_bytes_printf(text, "%s+0x%" PRIx64, site->module, site->function_offset);
}

void uwf_signer_sign(struct uwf_signer *signer, struct uwf_result *result)
{
	name_sites(signer, result);
	struct uwf_bytes text = {0};
	uwf_bytes_printf(&text, "%s:%s", signer->target_name, uwf_verdict_name(result->verdict));
	// Where a hang is interrupted is a matter of chance.
	size_t count = result->verdict == UWF_VERDICT_HANG ? 0 : result->site_count;
	if (result->subject)
		uwf_bytes_printf(&text, ":%s", result->subject);
	// An overflow belongs to the largest frame, whoever called that.
	size_t max_depth = result->verdict == UWF_VERDICT_STACK ? 1 : SIGNATURE_DEPTH;
	for (size_t i = 0, depth = 0; i < count && depth < max_depth; i++) {
		// A failure in abort() or memcpy() belongs to whoever called it.
		if (uwf_library_is_runtime(result->sites[i].module) && (depth || i + 1 < count))
			continue;
		uwf_bytes_put_u8(&text, depth++ ? ',' : ':');
		put_function(&text, &result->sites[i]);
	}
	free(result->signature);
	result->signature = uwf_bytes_text(&text);
}
