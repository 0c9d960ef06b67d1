#include "fuzz/coverage/blocks.h"

#include "base/text.h"
#include "fuzz/sweep/code/successors.h"

#include <stdlib.h>

static void add(struct uwf_code_places *places, struct uwf_code_place place)
{
	*UWF_APPEND(places->items, places->count) = place;
}

static void note_page(struct uwf_blocks *blocks, struct uwf_code_place place)
{
	place.offset = uwf_page_floor(place.offset);
	for (size_t i = blocks->pages.count; i--;)
		if (blocks->pages.items[i].module == place.module &&
		    blocks->pages.items[i].offset == place.offset)
			return;
	add(&blocks->pages, place);
}

static void on_plant(void *context, struct uwf_code_place place)
{
	struct uwf_blocks *blocks = context;
	add(&blocks->changes, place);
	if (!blocks->plants_all_functions)
		note_page(blocks, place);
	if (!(*uwf_marks_at(place.module, place.offset) & UWF_MARK_VISITED))
		add(&blocks->starts, place);
}

/** A new module has a breakpoint at each function. */
static void on_module(void *context, struct uwf_swept_module *module)
{
	struct uwf_blocks *blocks = context;
	const uint16_t planted = UWF_MARK_PLANTED | UWF_MARK_WAS_PLANTED;
	for (uint64_t page = module->span.start; page < uwf_range_end(module->span);
	     page += UWF_PAGE_SIZE) {
		if (!uwf_swept_module_code(module, page).size)
			continue;
		if (blocks->plants_all_functions) {
			add(&blocks->pages, (struct uwf_code_place){module, page});
			continue;
		}
		UWF_EACH(marks, uwf_marks_at(module, page), UWF_PAGE_SIZE)
			if (*marks & planted)
				*marks &= (uint16_t)~planted;
	}
}

static bool wants(void *context, const struct uwf_placement *placement)
{
	(void)context, (void)placement;
	return true;
}

struct uwf_error *uwf_blocks_init(struct uwf_blocks *blocks, bool plants_all_functions)
{
	*blocks = (struct uwf_blocks){
		.code = {.wants = wants,
			 .on_module = on_module,
			 .on_plant = on_plant,
			 .context = blocks},
		.plants_all_functions = plants_all_functions,
	};
	return uwf_disassembler_create(&blocks->code.disassembler);
}

void uwf_blocks_deinit(struct uwf_blocks *blocks)
{
	uwf_disassembler_destroy(blocks->code.disassembler);
	uwf_swept_code_deinit(&blocks->code);
	free(blocks->changes.items);
	free(blocks->pages.items);
	free(blocks->starts.items);
}

struct uwf_code_place uwf_blocks_locate(struct uwf_blocks *blocks, const struct uwf_layout *layout,
					uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	if (!uwf_layout_can_patch(layout, mapping))
		return (struct uwf_code_place){0};
	// The vdso is the kernel's, and rr knows its own library by addresses and bytes.
	const struct uwf_placement *placement = &layout->placements[mapping->placement];
	if (!strchr(placement->path, '/') ||
	    uwf_text_starts(uwf_path_name(placement->path), "librrp"))
		return (struct uwf_code_place){0};
	struct uwf_code_place place = {uwf_swept_code_meet(&blocks->code, placement),
				       addr - placement->bias};
	return uwf_swept_module_code(place.module, place.offset).size ? place
								      : (struct uwf_code_place){0};
}

void uwf_blocks_lift(struct uwf_blocks *blocks, struct uwf_code_place place)
{
	if (*uwf_marks_at(place.module, place.offset) & UWF_MARK_PLANTED)
		add(&blocks->changes, place);
	uwf_swept_code_lift(&blocks->code, NULL, place);
}

bool uwf_blocks_must_follow(const struct uwf_blocks *blocks,
			    const struct uwf_instruction *instruction)
{
	return instruction->indirect &&
	       (!blocks->plants_all_functions ||
		(instruction->kind == UWF_INSTRUCTION_JUMP && !instruction->has_fixed_slot));
}

/** Whether the next instruction belongs to the same block, as far as is known. */
static bool goes_on(const struct uwf_block *block, enum uwf_code_mark mark)
{
	const struct uwf_instruction *instruction = &block->instruction;
	uint64_t next = block->last.offset + instruction->size;
	return instruction->kind == UWF_INSTRUCTION_PLAIN && instruction->size &&
	       !instruction->traps && uwf_swept_module_code(block->last.module, next).size &&
	       !(*uwf_marks_at(block->last.module, next) & (mark | UWF_MARK_PLANTED));
}

struct uwf_block uwf_blocks_walk(struct uwf_blocks *blocks, struct uwf_code_place start,
				 enum uwf_code_mark mark)
{
	struct uwf_swept_module *module = start.module;
	struct uwf_block block = {.last = start};
	if (mark == UWF_MARK_VISITED)
		add(&blocks->starts, start);
	if (*uwf_marks_at(module, start.offset) & UWF_MARK_FUNCTION)
		uwf_landing_pads_plant(&blocks->code, start);
	for (;; block.last.offset += block.instruction.size) {
		*uwf_marks_at(module, block.last.offset) |= (uint16_t)mark;
		block.instruction = uwf_swept_module_decode(module, blocks->code.disassembler,
							    block.last.offset);
		if (!goes_on(&block, mark))
			break;
		memmove(block.earlier_offsets + 1, block.earlier_offsets,
			(UWF_BLOCK_EARLIER_MAX - 1) * sizeof(*block.earlier_offsets));
		block.earlier_offsets[0] = block.last.offset;
		block.earlier_count += block.earlier_count < UWF_BLOCK_EARLIER_MAX;
	}
	const struct uwf_instruction *last = &block.instruction;
	if (last->kind != UWF_INSTRUCTION_PLAIN)
		uwf_successors_plant(&blocks->code, block.last, last, (struct uwf_code_place){0});
	struct uwf_code_place callee = {module, block.last.offset + (uint64_t)last->distance};
	if (last->kind == UWF_INSTRUCTION_CALL && !last->indirect &&
	    uwf_swept_module_code(module, callee.offset).size &&
	    !(*uwf_marks_at(module, callee.offset) & UWF_MARK_VISITED))
		uwf_swept_code_plant(&blocks->code, callee);
	if (mark == UWF_MARK_VISITED && uwf_blocks_must_follow(blocks, last))
		uwf_swept_code_plant(&blocks->code, block.last);
	return block;
}

uint64_t uwf_function_of(struct uwf_code_place place)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(place.module->tables->layout, place.offset);
	uint64_t offset = place.offset;
	while (offset > mapping->range.start &&
	       !(*uwf_marks_at(place.module, offset) & UWF_MARK_FUNCTION))
		offset--;
	return offset;
}

bool uwf_place_is_in_plt(struct uwf_code_place place)
{
	const struct uwf_module *file = uwf_swept_module_file(place.module)->module;
	return UWF_FIND(item, file->plts, file->plt_count, uwf_range_has(*item, place.offset));
}

bool uwf_blocks_follow(struct uwf_blocks *blocks, struct uwf_code_place from,
		       struct uwf_code_place to, const struct uwf_regs *regs)
{
	struct uwf_instruction instruction =
		uwf_swept_module_decode(from.module, blocks->code.disassembler, from.offset);
	struct uwf_cfi cfi;
	bool is_sound =
		to.module &&
		(*uwf_marks_at(to.module, to.offset) & UWF_MARK_FUNCTION ||
		 uwf_place_is_in_plt(to) || !uwf_cfi_find(to.module->tables, to.offset, &cfi) ||
		 (instruction.kind == UWF_INSTRUCTION_JUMP && to.module == from.module &&
		  uwf_range_has(cfi.function, from.offset)));
	uwf_indirect_follow(&(struct uwf_space){.code = &blocks->code}, from, &instruction, regs,
			    is_sound ? to : (struct uwf_code_place){0});
	return is_sound;
}
