#include "capture/step/entries.h"

#include "base/text.h"
#include "capture/jit/lookup.h"
#include "capture/live/snapshot.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

// HotSpot's check of the receiver's class, and the padding after it, are shorter than this.
enum { METHOD_HEAD_SIZE = 192 };

struct searched_file {
	struct uwf_id key;
	struct uwf_definitions definitions;
};

struct search {
	struct uwf_entry_finder *finder;
	pid_t tid;
	struct uwf_maps maps;
	struct uwf_entries entries;
	uint64_t resolvers[UWF_BREAKPOINT_MAX];
	size_t resolver_count;
};

static void searched_file_destroy(void *file)
{
	uwf_definitions_deinit(&((struct searched_file *)file)->definitions);
	free(file);
}

void uwf_entry_finder_deinit(struct uwf_entry_finder *finder)
{
	uwf_id_set_clear(&finder->files, searched_file_destroy);
	free(finder->choices);
}

/** NULL unless @code is a file's code, or the vdso. */
static const struct uwf_definitions *learn_file(const struct search *search,
						const struct uwf_maps_entry *code)
{
	if (!(code->mapping.flags & UWF_MAP_EXEC) ||
	    (!code->inode && strcmp(code->mapping.name, "[vdso]") != 0))
		return NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes identity = {0};
	uwf_bytes_put_u64(&identity, code->device);
	uwf_bytes_put_u64(&identity, code->inode);
	uwf_bytes_put_string(&identity, code->mapping.name);
	struct uwf_id key = uwf_digest(identity.data, identity.size);
	bool is_new;
	struct searched_file *file =
		uwf_id_set_get(&search->finder->files, key, sizeof(*file), &is_new);
	struct uwf_process process = uwf_live_process(search->tid);
	if (is_new)
		uwf_definitions_init(&file->definitions, search->finder->function, &process, code);
	return &file->definitions;
}

/** 0 if @mapping does not hold that part of its file. */
static uint64_t mapped_at(const struct uwf_mapping *mapping, uint64_t off)
{
	uint64_t inside = off - mapping->file_off;
	return off && inside < mapping->range.size ? mapping->range.start + inside : 0;
}

static void add_entry(struct search *search, uint64_t addr)
{
	struct uwf_entries *entries = &search->entries;
	if (UWF_FIND(item, entries->addrs, entries->count, *item == addr))
		return;
	if (entries->count < UWF_COUNT(entries->addrs))
		entries->addrs[entries->count++] = addr;
	else
		search->finder->found_too_many = true;
}

static void search_module(struct search *search, const struct uwf_mapping *code,
			  const struct uwf_definitions *definitions)
{
	struct uwf_entries *entries = &search->entries;
	if (!entries->loader_addr)
		entries->loader_addr = mapped_at(code, definitions->loader_off);
	if (uwf_text_starts(uwf_path_name(code->name), "libjvm.so"))
		entries->runtime = UWF_RUNTIME_HOTSPOT;
	else if (definitions->has_go_runtime && !entries->runtime)
		entries->runtime = UWF_RUNTIME_GO;
	UWF_EACH(item, definitions->items, definitions->count) {
		uint64_t addr = mapped_at(code, item->off);
		if (addr && !item->is_resolver)
			add_entry(search, addr);
		else if (addr && search->resolver_count < UWF_COUNT(search->resolvers) &&
			 !UWF_FIND(known, search->resolvers, search->resolver_count,
				   *known == addr))
			search->resolvers[search->resolver_count++] = addr;
	}
}

static void add_if_code(struct search *search, uint64_t addr)
{
	const struct uwf_maps_entry *entry =
		uwf_range_find(search->maps.entries, search->maps.count, sizeof(*entry), addr);
	if (entry && entry->mapping.flags & UWF_MAP_EXEC)
		add_entry(search, addr);
}

/** A slot that is not bound yet holds its initial value, with or without the bias. */
static void read_slots(struct search *search, const struct uwf_mapping *code,
		       const struct uwf_definitions *definitions)
{
	if (code->file_off != uwf_page_floor(definitions->code_off))
		return;
	uint64_t bias = code->range.start - uwf_page_floor(definitions->code_addr);
	UWF_EACH(slot, definitions->slots, definitions->slot_count) {
		uint64_t value = uwf_thread_read_word(search->tid, bias + slot->addr);
		if (value != slot->initial_value && value != slot->initial_value + bias)
			add_if_code(search, value);
	}
}

/** The slots show what a resolver has picked. */
static void search_indirect(struct search *search)
{
	const struct uwf_entry_finder *finder = search->finder;
	UWF_EACH(choice, finder->choices, finder->choice_count)
		if (UWF_FIND(addr, search->resolvers, search->resolver_count,
			     *addr == choice->resolver_addr))
			add_if_code(search, choice->addr);
	UWF_EACH(entry, search->maps.entries, search->maps.count) {
		const struct uwf_definitions *definitions = learn_file(search, entry);
		if (definitions)
			read_slots(search, &entry->mapping, definitions);
	}
}

/** They come last, since they matter only until they have picked. */
static void watch_resolvers(struct search *search)
{
	struct uwf_entries *entries = &search->entries;
	while (entries->resolver_count < search->resolver_count &&
	       entries->count < UWF_COUNT(entries->addrs))
		entries->addrs[entries->count++] = search->resolvers[entries->resolver_count++];
}

/**
 * Callers that know the receiver's class skip the start of a compiled method. All pass its first
 * use of the stack. Returns 0 for a method that is out of use, where a jump has replaced that.
 */
static uint64_t verified_entry(const struct search *search, struct uwf_range method)
{
	uint8_t code[METHOD_HEAD_SIZE];
	size_t size = uwf_thread_read(search->tid, method.start, code,
				      uwf_min(method.size, sizeof(code)));
	for (size_t off = 0; off < size;) {
		struct uwf_instruction instruction = uwf_disassembler_decode(
			search->finder->disassembler, code + off, size - off);
		if (instruction.stack_effect || instruction.stores_to_stack)
			return method.start + off;
		// On aarch64, the check of the class ends in a jump.
		if (!instruction.size ||
		    (instruction.kind == UWF_INSTRUCTION_JUMP && uwf_arch_host()->call_push_size))
			break;
		off += instruction.size;
	}
	return 0;
}

static void add_jit_entry(void *context, const struct uwf_jit_function *found)
{
	struct search *search = context;
	struct uwf_entries *entries = &search->entries;
	bool is_hotspot = entries->runtime == UWF_RUNTIME_HOTSPOT;
	entries->runtime = is_hotspot ? UWF_RUNTIME_HOTSPOT : UWF_RUNTIME_OTHER_JIT;
	search->finder->found = true;
	add_if_code(search, is_hotspot && strchr(found->name, '(')
				    ? verified_entry(search, found->range)
				    : found->range.start);
}

struct uwf_entries uwf_entries_find(struct uwf_entry_finder *finder, pid_t pid, pid_t tid)
{
	struct search search = {.finder = finder, .tid = tid};
	uwf_maps_add_thread(&search.maps, tid);
	UWF_EACH(entry, search.maps.entries, search.maps.count) {
		const struct uwf_definitions *definitions = learn_file(&search, entry);
		if (definitions)
			search_module(&search, &entry->mapping, definitions);
		finder->found_jit_code |= uwf_jit_mapping_is_code(entry);
	}
	if (search.resolver_count)
		search_indirect(&search);
	finder->found |= search.entries.count || search.resolver_count;
	uwf_jit_lookup(finder->jit, pid, &search.maps, finder->function, add_jit_entry, &search);
	watch_resolvers(&search);
	uwf_maps_deinit(&search.maps);
	return search.entries;
}

void uwf_entry_finder_note_choice(struct uwf_entry_finder *finder, struct uwf_choice choice)
{
	struct uwf_choice *known = UWF_FIND(item, finder->choices, finder->choice_count,
					    item->resolver_addr == choice.resolver_addr);
	*(known ? known : UWF_APPEND(finder->choices, finder->choice_count)) = choice;
}

struct uwf_error *uwf_entry_finder_explain(const struct uwf_entry_finder *finder)
{
	if (finder->found_jit_code)
		return uwf_error_hint(
			uwf_error_create(
				"there is no function '%s' in the program, its libraries or "
				"the JIT code that it has named",
				finder->function),
			"Check the name in /tmp/perf-PID.map. A JVM writes that on 'jcmd PID "
			"Compiler.perfmap', and node with --perf-basic-prof. With -p, --wait waits "
			"for the name.");
	return uwf_error_hint(
		uwf_error_create("there is no function '%s' in the program or its libraries",
				 finder->function),
		"Check the name with 'nm': it may be inlined, renamed or stripped. With -p, --wait "
		"waits for a library that has it.");
}
