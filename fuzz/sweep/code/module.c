#include "fuzz/sweep/code/module.h"

#include "base/text.h"
#include "capture/step/entries.h"
#include "core/view.h"
#include "corpus/elf/elf.h"
#include "corpus/elf/symbols.h"

#include <stdlib.h>
#include <sys/mman.h>

/** A process may be seen while its loader is still mapping the module, so its layout will not do.
 */
static struct uwf_layout *lay_out(const struct uwf_placement *placement)
{
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, placement->module);
	struct uwf_layout *layout = uwf_layout_create();
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = facts.span,
		.module = uwf_module_ref(placement->module),
		.path = uwf_alloc_string(placement->path),
		.build_id = UWF_TAKE(facts.build_id),
		.eh_frame_hdr_addr = facts.eh_frame_hdr_addr,
		.eh_frame_addr = facts.eh_frame_addr,
	};
	UWF_EACH(segment, facts.segments, facts.segment_count) {
		// rr's stand-in for the vdso has no executable segment.
		bool is_code = segment->executable || facts.segment_count == 1;
		struct uwf_range range = {segment->range.start, segment->file_size};
		if (uwf_range_is_valid(range))
			uwf_layout_add_mapping(
				layout, &(struct uwf_mapping){uwf_range_pages(range),
							      uwf_page_floor(segment->file_off),
							      UWF_MAP_READ | UWF_MAP_BACKED |
								      (is_code ? UWF_MAP_EXEC : 0),
							      0, (char *)""});
	}
	for (size_t i = 0; i < layout->mapping_count; i++)
		layout->mappings[i].placement = 0;
	return layout;
}

static void add_function(struct uwf_swept_module *module, uint64_t offset)
{
	if (!uwf_swept_module_code(module, offset).size ||
	    *uwf_marks_at(module, offset) & UWF_MARK_FUNCTION)
		return;
	*uwf_marks_at(module, offset) |= UWF_MARK_FUNCTION;
	module->function_count++;
	uwf_swept_module_plant(module, offset);
}

static void add_described_function(void *module, const struct uwf_cfi *cfi)
{
	// A trampoline's FDE starts a byte early, and unwinders recognise its code by its bytes.
	if (!cfi->is_signal_frame)
		add_function(module, cfi->function.start);
}

static void add_named_functions(struct uwf_swept_module *module, struct uwf_module *file)
{
	uwf_module_index(file);
	UWF_EACH(symbol, file->symbols.items, file->symbols.count) {
		uint64_t offset = symbol->range.start;
		struct uwf_cfi cfi;
		if (!uwf_swept_module_code(module, offset).size)
			continue;
		if (strcmp(symbol->name, UWF_LOADER_HOOK) == 0) {
			*uwf_marks_at(module, offset) |= UWF_MARK_LOADER_HOOK;
			uwf_swept_module_plant(module, offset);
		}
		if (module->is_swept && !(*uwf_marks_at(module, offset) & UWF_MARK_FUNCTION) &&
		    !strstr(symbol->name, "sigreturn") && !strstr(symbol->name, "restore_rt") &&
		    !uwf_cfi_find(module->tables, offset, &cfi))
			add_function(module, offset);
	}
}

struct uwf_swept_module *uwf_swept_module_create(const struct uwf_placement *placement,
						 bool is_swept)
{
	struct uwf_swept_module *module = uwf_alloc(1, sizeof(*module));
	module->id = placement->module_id;
	module->name = uwf_alloc_string(uwf_path_name(placement->path));
	module->is_swept = is_swept;
	module->tables = uwf_snapshot_create(uwf_arch_host());
	module->tables->layout = lay_out(placement);
	module->span = uwf_range_pages(module->tables->layout->placements[0].range);
	module->marks = uwf_alloc_pages(module->span.size * sizeof(*module->marks));
	if (is_swept) {
		module->stubs = uwf_startup_stubs_find(placement->module);
		uwf_cfi_each(module->tables, module->tables->layout->placements,
			     add_described_function, module);
	}
	add_named_functions(module, placement->module);
	return module;
}

static void site_destroy(void *site)
{
	free(((struct uwf_code_site *)site)->rules);
	free(site);
}

void uwf_swept_module_destroy(struct uwf_swept_module *module)
{
	uwf_id_set_clear(&module->sites, site_destroy);
	munmap(module->marks, module->span.size * sizeof(*module->marks));
	uwf_snapshot_unref(module->tables);
	free(module->name);
	free(module);
}

struct uwf_reader uwf_swept_module_code(const struct uwf_swept_module *module, uint64_t offset)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(module->tables->layout, offset);
	return mapping && mapping->flags & UWF_MAP_EXEC && uwf_range_has(module->span, offset)
		       ? uwf_view_unedited_bytes(module->tables, offset)
		       : (struct uwf_reader){0};
}

struct uwf_instruction uwf_swept_module_decode(const struct uwf_swept_module *module,
					       struct uwf_disassembler *disassembler,
					       uint64_t offset)
{
	struct uwf_reader code = uwf_swept_module_code(module, offset);
	return uwf_disassembler_decode(disassembler, code.data,
				       uwf_min(code.size, UWF_INSTRUCTION_MAX_SIZE));
}

bool uwf_swept_module_takes_breakpoint(const struct uwf_swept_module *module, uint64_t offset)
{
	const struct uwf_arch *arch = module->tables->arch;
	struct uwf_reader code = uwf_swept_module_code(module, offset);
	// A breakpoint of the program's own must stay the program's.
	if (!code.data || code.size < arch->breakpoint_size ||
	    offset & (arch->breakpoint_size - 1U) ||
	    memcmp(code.data, arch->breakpoint, arch->breakpoint_size) == 0)
		return false;
	// It would break the longer instruction for a thread that does not take the branch.
	return !uwf_instruction_follows_prefix(
		code.data, (size_t)(code.data - module->tables->layout->placements->module->image));
}

bool uwf_swept_module_plant(struct uwf_swept_module *module, uint64_t offset)
{
	if (!uwf_swept_module_takes_breakpoint(module, offset) ||
	    *uwf_marks_at(module, offset) & UWF_MARK_PLANTED)
		return false;
	*uwf_marks_at(module, offset) |= UWF_MARK_PLANTED | UWF_MARK_WAS_PLANTED;
	return true;
}

struct uwf_code_site *uwf_code_site_find(const struct uwf_swept_module *module, uint64_t offset)
{
	struct uwf_id key = uwf_id_of_number(offset);
	return uwf_id_set_find(&module->sites, &key);
}

struct uwf_code_site *uwf_code_site_get(struct uwf_swept_module *module, uint64_t offset)
{
	return uwf_id_set_get(&module->sites, uwf_id_of_number(offset),
			      sizeof(struct uwf_code_site), NULL);
}

const struct uwf_unwind_rules *uwf_swept_module_rules(struct uwf_swept_module *module,
						      uint64_t offset)
{
	return uwf_range_has(module->rules.row, offset) ||
			       uwf_unwind_rules_find(module->tables, offset, &module->rules)
		       ? &module->rules
		       : NULL;
}
