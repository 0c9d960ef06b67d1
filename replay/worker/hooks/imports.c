#include "replay/worker/hooks/imports.h"

#include "base/text.h"
#include "replay/worker/channel.h"
#include "replay/worker/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct uwf_hook *hooks;
static const struct uwf_partial_hook *partial_hooks;
static size_t hook_count, partial_hook_count;
static uwf_import_chooser *choose_watcher;

static struct uwf_import imports[UWF_THUNK_COUNT];
static uint32_t import_count;
static bool has_coverage;
/** The loader appends to its list, so all up to here are done. */
static const struct link_map *last_done;

void *uwf_imports_note(uint32_t index, uint64_t caller_pc, uint64_t caller_sp, uint64_t first,
		       uint64_t second)
{
	const struct uwf_import *import = &imports[index];
	if (import->watch)
		import->watch(import, caller_pc, caller_sp);
	return import->partial && import->partial->applies(first, second)
		       ? import->partial->replacement
		       : import->function;
}

void uwf_imports_set_partial_hooks(const struct uwf_partial_hook *list, size_t count)
{
	partial_hooks = list;
	partial_hook_count = count;
}

void uwf_imports_add_hooks(const struct uwf_hook *list)
{
	while (list->name)
		*UWF_APPEND(hooks, hook_count) = *list++;
}

static void *replacement_of(const char *name, void *function)
{
	UWF_EACH(hook, hooks, hook_count)
		if (strcmp(hook->name, name) == 0)
			return hook->replacement;
	return function;
}

static void *thunk_of(struct uwf_import import)
{
	uint32_t index = 0;
	while (index < import_count && (imports[index].function != import.function ||
					strcmp(imports[index].name, import.name) != 0))
		index++;
	if (index == UWF_THUNK_COUNT)
		uwf_channel_fail("it calls more than %d functions that need watching",
				 UWF_THUNK_COUNT);
	imports[index] = import;
	import_count += index == import_count;
	return uwf_host_thunk(index);
}

/** One module's imports that were redirected. */
struct redirections {
	const struct link_map *map;
	struct redirection {
		void *from, *to;
	} * items;
	size_t count;
};

static void overwrite(void **slot, void *value)
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	if (mprotect((void *)((uintptr_t)slot & -page_size), page_size, PROT_READ | PROT_WRITE) ==
	    0)
		*slot = value;
}

static bool redirect(void *context, const char *name, void **slot)
{
	struct redirections *done = context;
	has_coverage |= uwf_text_starts(name, "__sanitizer_cov_");
	struct uwf_import import = {.name = name, .function = replacement_of(name, *slot)};
	import.partial =
		UWF_FIND(hook, partial_hooks, partial_hook_count, strcmp(hook->name, name) == 0);
	void *destination =
		choose_watcher(&import) || import.partial ? thunk_of(import) : import.function;
	if (destination != *slot) {
		*UWF_APPEND(done->items, done->count) = (struct redirection){*slot, destination};
		overwrite(slot, destination);
	}
	return false;
}

/** A constructor may have kept an import's address, as libunwind 1.8 does with dl_iterate_phdr. */
static void redirect_copies(const struct redirections *done, uintptr_t start, uintptr_t end)
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	for (uintptr_t page = start & -page_size; done->count && page < end; page += page_size) {
		// It may also have made a guard page.
		if (access((const char *)page, F_OK) != 0 && errno == EFAULT)
			continue;
		for (void **word = (void **)page; word < (void **)(page + page_size); word++) {
			const struct redirection *found = UWF_FIND(
				item, done->items, *word ? done->count : 0, item->from == *word);
			if (found)
				overwrite(word, found->to);
		}
	}
}

static uint64_t dynamic_value(const struct link_map *map, int64_t tag)
{
	for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/** Visits each slot that holds a function of another module, until @visit returns true. */
static bool each_import(const struct link_map *map,
			bool (*visit)(void *context, const char *name, void **slot), void *context)
{
	static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
	// glibc has already added the load address to these.
	const Elf64_Sym *symbols = (const void *)dynamic_value(map, DT_SYMTAB);
	const char *names = (const char *)dynamic_value(map, DT_STRTAB);
	for (size_t i = 0; symbols && i < UWF_COUNT(tables); i++) {
		const Elf64_Rela *relocations = (const void *)dynamic_value(map, tables[i][0]);
		for (size_t j = 0;
		     relocations && j < dynamic_value(map, tables[i][1]) / sizeof(*relocations);
		     j++) {
			const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[j].r_info)];
			void **slot = (void **)(map->l_addr + relocations[j].r_offset);
			if (uwf_host_is_import((uint32_t)ELF64_R_TYPE(relocations[j].r_info)) &&
			    symbol->st_shndx == SHN_UNDEF &&
			    ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT && *slot &&
			    visit(context, names + symbol->st_name, slot))
				return true;
		}
	}
	return false;
}

static int adapt_module(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	const struct redirections *done = context;
	if (info->dlpi_addr != done->map->l_addr)
		return 0;
	for (const Elf64_Phdr *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
			uwf_host_adapt_code((void *)start, segment->p_filesz);
		if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_W))
			redirect_copies(done, start, start + segment->p_memsz);
	}
	return 1;
}

void uwf_imports_redirect(uwf_import_chooser *choose)
{
	choose_watcher = choose;
	for (const struct link_map *map = last_done ? last_done->l_next : _r_debug.r_map; map;
	     map = map->l_next) {
		last_done = map;
		if (!strchr(map->l_name, '/') || uwf_library_is_runtime(uwf_path_name(map->l_name)))
			continue;
		struct redirections done = {.map = map};
		each_import(map, redirect, &done);
		dl_iterate_phdr(adapt_module, &done);
		free(done.items);
	}
}

bool uwf_imports_have_coverage(void)
{
	return has_coverage;
}

static const struct link_map *map_of(const char *path)
{
	struct link_map *map = NULL;
	dlinfo(dlopen(path, RTLD_NOW | RTLD_NOLOAD), RTLD_DI_LINKMAP, &map);
	return map;
}

static bool is_bound_to(void *library, const char *name, void **slot)
{
	(void)name;
	struct dl_find_object found;
	return _dl_find_object(*slot, &found) == 0 && found.dlfo_link_map == library;
}

bool uwf_imports_use(const char *path, const char *library_path)
{
	return each_import(map_of(path), is_bound_to, (void *)map_of(library_path));
}
