#include "capture/placer.h"

#include "base/file.h"
#include "capture/stamps.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"

#include <stdlib.h>
#include <string.h>

enum { DYNAMIC_MAX_SIZE = 64 << 10, STACK_GUARD_GAP = 1 << 20 };

struct known_file {
	/** A hash of what tells the file from others, which is not its content. */
	struct uwf_id key;
	struct uwf_id module_id;
	/** No segments if it is not a module. */
	struct uwf_elf_facts facts;
	/** Neither the file nor the process gave its code. */
	bool lost;
	bool is_go;
};

static void known_file_destroy(void *file)
{
	uwf_elf_facts_deinit(&((struct known_file *)file)->facts);
	free(file);
}

void uwf_placer_deinit(struct uwf_placer *placer)
{
	uwf_id_set_clear(&placer->files, known_file_destroy);
}

/** For the vdso and deleted files: as much of the file as is mapped. NULL if it is not ELF. */
static struct uwf_module *read_from_memory(const struct uwf_process *process,
					   const struct uwf_maps *maps,
					   const struct uwf_maps_entry *code)
{
	uint64_t size = 0;
	uint8_t magic[SELFMAG] = {0};
	UWF_EACH(entry, maps->entries, maps->count) {
		const struct uwf_mapping *mapping = &entry->mapping;
		if (!uwf_maps_is_unwritten_part(entry, code))
			continue;
		size = uwf_max(size, mapping->file_off + mapping->range.size);
		if (!mapping->file_off)
			process->read(process->context, mapping->range.start, magic, sizeof(magic));
	}
	if (!size || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	struct uwf_module *module = uwf_module_create(size);
	for (size_t i = 0; i < maps->count; i++) {
		const struct uwf_mapping *mapping = &maps->entries[i].mapping;
		if (!uwf_maps_is_unwritten_part(&maps->entries[i], code) ||
		    uwf_module_find_extent(module, mapping->file_off + mapping->range.size - 1))
			continue;
		size_t got = process->read(process->context, mapping->range.start,
					   module->image + mapping->file_off, mapping->range.size);
		if (got >= UWF_PAGE_SIZE)
			uwf_module_keep(module,
					(struct uwf_range){mapping->file_off, uwf_page_floor(got)});
	}
	return module;
}

static bool is_go(const struct uwf_module *module)
{
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; elf && uwf_elf_next_section(elf, &section, &header, &name);)
		if (strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".note.go.buildid") == 0)
			return true;
	return false;
}

static struct uwf_id file_key(struct uwf_placer *placer, const struct uwf_process *process,
			      const struct uwf_maps *maps, const struct uwf_maps_entry *code,
			      int fd)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes key = {0};
	// A file that may still change unseen gets a key that is never asked for again.
	if (!uwf_stamp_file(process, maps, code, fd, &key))
		uwf_bytes_put_u64(&key, ++placer->unsettled_count);
	return uwf_digest(key.data, key.size);
}

static struct uwf_error *learn_file(struct uwf_placer *placer, const struct uwf_process *process,
				    const struct uwf_maps *maps, const struct uwf_maps_entry *code,
				    const struct known_file **file_out)
{
	UWF_AUTO(uwf_fd_close)
	int fd = code->inode && !process->numbers_files ? process->open_file(process->context, code)
							: -1;
	struct uwf_id key = file_key(placer, process, maps, code, fd);
	*file_out = uwf_id_set_find(&placer->files, &key);
	if (*file_out)
		return NULL;
	if (code->inode && process->numbers_files)
		fd = process->open_file(process->context, code);

	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	struct uwf_error *err = fd < 0 ? NULL : uwf_module_read(fd, &module);
	if (err)
		return uwf_error_wrap(err, "%s", code->mapping.name);
	uint8_t byte;
	bool lost = fd < 0 && !process->read(process->context, code->mapping.range.start, &byte, 1);
	if (!module)
		module = read_from_memory(process, maps, code);
	if (module)
		uwf_module_seal(module);
	// Remember the file only after storing it, in case the write fails.
	if (module && !placer->kept_modules)
		UWF_TRY(uwf_capture_add_module(placer->capture, module));
	struct known_file *file = uwf_alloc(1, sizeof(*file));
	file->key = key;
	file->lost = lost;
	uwf_id_set_add(&placer->files, file);
	*file_out = file;
	if (!module)
		return NULL;
	uwf_elf_facts_init(&file->facts, module);
	file->is_go = is_go(module);
	file->module_id = module->id;
	if (placer->kept_modules && !uwf_id_set_find(placer->kept_modules, &module->id))
		uwf_id_set_add(placer->kept_modules, UWF_TAKE(module));
	return NULL;
}

/** Whether @mapping is where a loader that adds @bias would put a part of @segment. */
static bool maps_segment(const struct uwf_mapping *mapping, const struct uwf_segment *segment,
			 uint64_t bias)
{
	uint64_t addr = mapping->range.start - bias;
	return addr - mapping->file_off == segment->range.start - segment->file_off &&
	       uwf_range_has(uwf_range_pages(segment->range), addr);
}

static bool find_bias(const struct uwf_elf_facts *facts, const struct uwf_mapping *code,
		      uint64_t *bias_out)
{
	// Two segments may share a page of the file. rr's stand-in for the vdso has no executable
	// one.
	bool found = false;
	UWF_EACH(segment, facts->segments, facts->segment_count) {
		uint64_t bias = code->range.start - code->file_off -
				(segment->range.start - segment->file_off);
		if (!maps_segment(code, segment, bias))
			continue;
		*bias_out = bias;
		found = true;
		if (segment->executable)
			break;
	}
	return found;
}

static bool is_backed(const struct uwf_mapping *mapping, const struct uwf_elf_facts *facts,
		      uint64_t bias)
{
	bool backed = false;
	UWF_EACH(segment, facts->segments, facts->segment_count) {
		if (!maps_segment(mapping, segment, bias))
			continue;
		if (segment->writable &&
		    (mapping->flags & (UWF_MAP_WRITE | UWF_MAP_EXEC)) != UWF_MAP_EXEC)
			return false;
		backed = true;
	}
	return backed && mapping->flags & UWF_MAP_READ && mapping->file_off % UWF_PAGE_SIZE == 0;
}

static uint64_t moved(uint64_t addr, uint64_t bias)
{
	return addr ? addr + bias : 0;
}

/** libunwind reads this, and the loader has relocated it, so the file's bytes will not do. */
static void capture_dynamic(struct uwf_layout *layout, const struct uwf_process *process,
			    struct uwf_range range)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, range.start);
	if (!mapping || mapping->flags & UWF_MAP_BACKED || range.size > DYNAMIC_MAX_SIZE)
		return;
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(range.size, 1);
	range.size = process->read(process->context, range.start, bytes, range.size);
	uwf_memory_add(&layout->memory, range, bytes);
}

/**
 * Segments that are aligned for 64 KiB pages leave holes, and the kernel puts the vdso in the
 * loader's. The module with the hole then counts as ending there, which is past its code.
 */
static bool make_way(struct uwf_layout *layout, uint64_t addr)
{
	struct uwf_range *last = layout->placement_count
					 ? &layout->placements[layout->placement_count - 1].range
					 : NULL;
	if (!last || addr >= uwf_range_end(*last))
		return true;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	if (addr <= last->start || !mapping || mapping->placement != UWF_NO_PLACEMENT)
		return false;
	last->size = addr - last->start;
	return true;
}

/** V8 maps a part of its code a second time. The loader knows nothing of such a copy. */
static bool is_copy_of_code(const struct uwf_layout *layout, const struct uwf_maps *maps,
			    size_t code_index, const struct uwf_elf_facts *facts, uint64_t bias)
{
	uint64_t start = layout->mappings[code_index].range.start - bias;
	const struct uwf_mapping *header =
		uwf_layout_find_mapping(layout, facts->span.start + bias);
	return !UWF_FIND(segment, facts->segments, facts->segment_count,
			 uwf_page_floor(segment->range.start) == start) &&
	       (!header || !uwf_maps_is_same_file(&maps->entries[header - layout->mappings],
						  &maps->entries[code_index]));
}

static void place(struct uwf_layout *layout, const struct uwf_process *process,
		  const struct uwf_maps *maps, size_t code_index, const struct known_file *file)
{
	const struct uwf_elf_facts *facts = &file->facts;
	uint64_t bias = 0;
	if (!find_bias(facts, &layout->mappings[code_index], &bias))
		return;
	struct uwf_range range = {facts->span.start + bias, facts->span.size};
	uint32_t index = (uint32_t)layout->placement_count;
	struct uwf_elf_facts code_alone = {.segments = facts->segments,
					   .segment_count = facts->segment_count};
	if (is_copy_of_code(layout, maps, code_index, facts, bias)) {
		range = layout->mappings[code_index].range;
		facts = &code_alone;
	}
	if (!uwf_range_is_valid(range) || !make_way(layout, range.start))
		return;
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = range,
		.module_id = file->module_id,
		.path = uwf_alloc_string(layout->mappings[code_index].name),
		.build_id = uwf_alloc_string(file->facts.build_id),
		.bias = bias,
		.phdr_addr = moved(facts->phdr_addr, bias),
		.phdr_count = facts->phdr_count,
		.eh_frame_hdr_addr = moved(facts->eh_frame_hdr_addr, bias),
		.eh_frame_addr = moved(facts->eh_frame_addr, bias),
	};
	for (size_t i = uwf_range_search(layout->mappings, layout->mapping_count,
					 sizeof(*layout->mappings), range.start);
	     i < layout->mapping_count && layout->mappings[i].range.start < uwf_range_end(range);
	     i++) {
		struct uwf_mapping *mapping = &layout->mappings[i];
		if (!uwf_maps_is_same_file(&maps->entries[i], &maps->entries[code_index]))
			continue;
		mapping->placement = index;
		if (is_backed(mapping, facts, bias))
			mapping->flags |= UWF_MAP_BACKED;
	}
	capture_dynamic(layout, process,
			(struct uwf_range){facts->dynamic.start + bias, facts->dynamic.size});
}

static void mark_lost(struct uwf_layout *layout, const struct uwf_maps *maps,
		      const struct uwf_maps_entry *code)
{
	for (size_t i = 0; i < maps->count; i++)
		if (layout->mappings[i].flags & UWF_MAP_EXEC &&
		    uwf_maps_is_same_file(&maps->entries[i], code))
			layout->mappings[i].flags |= UWF_MAP_LOST;
}

static struct uwf_range stack_growth(const struct uwf_layout *layout, uint64_t limit)
{
	for (size_t i = 0; i < layout->mapping_count; i++) {
		struct uwf_range stack = layout->mappings[i].range;
		if (strcmp(layout->mappings[i].name, "[stack]") != 0)
			continue;
		uint64_t below = i ? uwf_range_end(layout->mappings[i - 1].range) : 0;
		uint64_t floor = uwf_range_end(stack) - uwf_min(limit, uwf_range_end(stack));
		return uwf_range_between(uwf_max(uwf_page_ceil(floor), below + STACK_GUARD_GAP),
					 stack.start);
	}
	return (struct uwf_range){0};
}

struct uwf_error *uwf_placer_build(struct uwf_placer *placer, const struct uwf_process *process,
				   const struct uwf_maps *maps, struct uwf_layout **layout_out)
{
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = uwf_layout_create();
	// /proc lists a mapping twice if another thread changes it while the list is being read.
	UWF_AUTO(uwf_freep)
	struct uwf_maps_entry *entries = uwf_alloc(maps->count, sizeof(*entries));
	struct uwf_maps usable = {.entries = entries};
	layout->partial = maps->partial;
	for (size_t i = 0; i < maps->count; i++)
		if (uwf_layout_add_mapping(layout, &maps->entries[i].mapping))
			entries[usable.count++] = maps->entries[i];

	for (size_t i = 0; i < usable.count; i++) {
		const struct uwf_mapping *mapping = &layout->mappings[i];
		if (!(mapping->flags & UWF_MAP_EXEC) || mapping->placement != UWF_NO_PLACEMENT ||
		    (!entries[i].inode && strcmp(mapping->name, "[vdso]") != 0))
			continue;
		const struct known_file *file;
		UWF_TRY(learn_file(placer, process, &usable, &entries[i], &file));
		place(layout, process, &usable, i, file);
		layout->has_goroutines |= file->is_go;
		if (file->lost)
			mark_lost(layout, &usable, &entries[i]);
	}
	layout->stack_growth = stack_growth(layout, process->stack_limit);
	uwf_layout_seal(layout);
	*layout_out = UWF_TAKE(layout);
	return NULL;
}
