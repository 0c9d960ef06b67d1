#include "fuzz/coverage/listing.h"

#include "base/text.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/symbols.h"

static bool is_listed(struct uwf_code_place place)
{
	return !uwf_library_is_runtime(place.module->name) && !uwf_place_is_in_plt(place);
}

static uint16_t *function_marks(struct uwf_code_place place)
{
	return uwf_marks_at(place.module, uwf_function_of(place));
}

/** A cold part, or a function with no known entry, is reached if any of its blocks is. */
static void mark_functions(const struct uwf_blocks *blocks)
{
	UWF_EACH(start, blocks->starts.items, blocks->starts.count)
		if (*uwf_marks_at(start->module, start->offset) & UWF_MARK_VISITED &&
		    is_listed(*start))
			*function_marks(*start) |= UWF_MARK_VERIFIED;
}

static void list_block(struct uwf_reached *reached, struct uwf_code_place start)
{
	const struct uwf_placement *file = uwf_swept_module_file(start.module);
	struct uwf_reached_module *module = uwf_reached_get_module(
		reached, start.module->name,
		*file->build_id ? file->build_id : uwf_id_format(&start.module->id).text);
	module->function_total = start.module->function_count;
	struct uwf_reached_function *function =
		uwf_reached_get_function(module, uwf_function_of(start));
	const struct uwf_symbol *symbol =
		function->block_count ? NULL
				      : uwf_module_find_symbol(file->module, function->offset);
	if (symbol)
		function->symbol = uwf_symbol_readable(symbol->name);
	uwf_reached_add_block(function, start.offset,
			      *uwf_marks_at(start.module, start.offset) & UWF_MARK_VISITED);
}

void uwf_blocks_list(struct uwf_blocks *blocks, struct uwf_reached *reached)
{
	mark_functions(blocks);
	// Each walk adds the blocks that it can lead to.
	for (size_t i = 0; i < blocks->starts.count; i++) {
		struct uwf_code_place start = blocks->starts.items[i];
		if (!is_listed(start) || !(*function_marks(start) & UWF_MARK_VERIFIED))
			continue;
		list_block(reached, start);
		if (*uwf_marks_at(start.module, start.offset) & UWF_MARK_COUNTED)
			continue;
		struct uwf_block block = uwf_blocks_walk(blocks, start, UWF_MARK_COUNTED);
		// A branch into the middle of a block that has run gets no breakpoint.
		struct uwf_code_place target = {
			start.module, block.last.offset + (uint64_t)block.instruction.distance};
		if (block.instruction.distance &&
		    uwf_swept_module_code(target.module, target.offset).size)
			*UWF_APPEND(blocks->starts.items, blocks->starts.count) = target;
	}
}
