#include "fuzz/sweep/code/jump_table.h"

#include "core/view.h"

#include <stdlib.h>

enum { ENTRIES_MAX = 4096, RELATIVE_SIZE = 4 };

struct search {
	const struct uwf_jump *jump;
	/** For each byte of the function, whether an instruction starts there. */
	bool *starts;
	uint64_t *targets;
	size_t count;
};

static bool find_starts(struct search *search)
{
	const struct uwf_jump *jump = search->jump;
	uint64_t done = 0;
	for (uint8_t size = 1; size && done < jump->function.size; done += size) {
		search->starts[done] = true;
		size = uwf_swept_module_decode(jump->module, jump->disassembler,
					       jump->function.start + done)
			       .size;
	}
	return done == jump->function.size;
}

/** Returns false for what no table of this function would hold. A case may lie in its cold part. */
static bool add_target(struct search *search, uint64_t offset)
{
	const struct uwf_jump *jump = search->jump;
	if (!uwf_range_has(jump->function, offset))
		return uwf_swept_module_code(jump->module, offset).size;
	if (!search->starts[offset - jump->function.start])
		return false;
	*UWF_APPEND(search->targets, search->count) = offset;
	return true;
}

static struct uwf_reader data_at(const struct uwf_swept_module *module, uint64_t offset)
{
	return uwf_swept_module_code(module, offset).size
		       ? (struct uwf_reader){0}
		       : uwf_view_unedited_bytes(module->tables, offset);
}

/** Forgets the targets so far, unless the one that was taken is among them. */
static bool keep_if_taken(struct search *search)
{
	if (!UWF_FIND(item, search->targets, search->count, *item == search->jump->target_offset))
		search->count = 0;
	return search->count;
}

static bool read_table(struct search *search, uint64_t offset, bool is_relative)
{
	struct uwf_reader data = data_at(search->jump->module, offset);
	for (size_t i = 0; i < ENTRIES_MAX && data.size >= UWF_WORD_SIZE; i++)
		if (!add_target(search, is_relative
						? offset + (uint64_t)(int32_t)uwf_reader_u32(&data)
						: uwf_reader_u64(&data)))
			break;
	return keep_if_taken(search);
}

/** An interpreter's table of labels is loaded long before its jump. Relocations hold them too. */
static bool search_data(struct search *search)
{
	const struct uwf_layout *layout = search->jump->module->tables->layout;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		struct uwf_reader data = data_at(search->jump->module, mapping->range.start);
		for (size_t off = 0; off + UWF_WORD_SIZE <= data.size; off += UWF_WORD_SIZE) {
			uint64_t word = uwf_le_load(data.data + off, UWF_WORD_SIZE);
			if (uwf_range_has(search->jump->function, word))
				add_target(search, word);
		}
	}
	return keep_if_taken(search);
}

bool uwf_jump_table_each(const struct uwf_jump *jump, void (*visit)(void *context, uint64_t offset),
			 void *context)
{
	UWF_AUTO(uwf_freep) bool *starts = uwf_alloc(jump->function.size, sizeof(*starts));
	struct search search = {jump, .starts = starts};
	if (!find_starts(&search))
		return false;
	bool found = jump->table_addr && read_table(&search, jump->table_addr - jump->bias, false);
	for (unsigned reg = 0; !found && reg < jump->module->tables->arch->dwarf_reg_count; reg++)
		found = jump->regs->value[reg] % RELATIVE_SIZE == 0 &&
			read_table(&search, jump->regs->value[reg] - jump->bias, true);
	found = found || search_data(&search);
	UWF_EACH(target, search.targets, search.count)
		visit(context, *target);
	free(search.targets);
	return found;
}
