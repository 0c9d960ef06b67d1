#include "fuzz/sweep/code/successors.h"

#include "core/cfi/landing_pads.h"
#include "fuzz/sweep/code/jump_table.h"

// Callees with unwind tables have breakpoints of their own. A PLT's slot is bound once.
enum { JUMP_PATIENCE = 64, CALL_PATIENCE = 8, SLOT_PATIENCE = 1, SHORT_CALL_MAX_DISTANCE = 64 };

static bool is_visited(struct uwf_code_place place)
{
	return *uwf_marks_at(place.module, place.offset) & UWF_MARK_VISITED;
}

static bool is_code(struct uwf_code_place place)
{
	return uwf_swept_module_code(place.module, place.offset).size;
}

static struct uwf_range function_at(struct uwf_code_place place)
{
	uwf_swept_module_rules(place.module, place.offset);
	return place.module->rules.function;
}

bool uwf_call_is_short(const struct uwf_instruction *instruction)
{
	return (uint64_t)instruction->distance <= SHORT_CALL_MAX_DISTANCE;
}

bool uwf_call_is_local(struct uwf_code_place call, const struct uwf_instruction *instruction)
{
	struct uwf_code_place callee = {call.module, call.offset + (uint64_t)instruction->distance};
	if (instruction->indirect || !is_code(callee) ||
	    *uwf_marks_at(callee.module, callee.offset) & UWF_MARK_FUNCTION)
		return false;
	struct uwf_range function = function_at(call);
	return function.size ? uwf_range_has(function, callee.offset)
			     : uwf_call_is_short(instruction);
}

static void lead_to(struct uwf_swept_code *code, struct uwf_code_place source, bool keeps_frame,
		    uint64_t offset, struct uwf_code_place reached)
{
	struct uwf_code_place place = {source.module, offset};
	if (!is_code(place) || is_visited(place) ||
	    (reached.module == place.module && reached.offset == offset))
		return;
	if (keeps_frame) {
		struct uwf_code_site *site = uwf_code_site_get(place.module, offset);
		site->source_offset = source.offset;
		site->source_is_guess = false;
	}
	uwf_swept_code_plant(code, place);
}

/** What follows a call that never returns may be data, if it lies outside the function. */
static void plant_return(struct uwf_swept_code *code, struct uwf_code_place call,
			 const struct uwf_instruction *instruction)
{
	struct uwf_code_place after = {call.module, call.offset + instruction->size};
	if (!is_code(after) || uwf_call_is_local(call, instruction))
		return;
	uwf_code_site_get(after.module, after.offset)->call_offset = call.offset;
	struct uwf_range function = function_at(call);
	if (!is_visited(after) && (!function.size || uwf_range_has(function, after.offset)))
		uwf_swept_code_plant(code, after);
}

void uwf_successors_plant(struct uwf_swept_code *code, struct uwf_code_place place,
			  const struct uwf_instruction *instruction, struct uwf_code_place reached)
{
	enum uwf_instruction_kind kind = instruction->kind;
	uint64_t target = place.offset + (uint64_t)instruction->distance;
	// The thread is still there after one round of a string instruction, or if it is to pass a
	// simple one unstepped.
	bool keeps_frame = kind != UWF_INSTRUCTION_PLAIN || reached.offset == place.offset;
	*uwf_marks_at(place.module, place.offset) |= UWF_MARK_FOLLOWED;
	if (kind == UWF_INSTRUCTION_CALL)
		plant_return(code, place, instruction);
	else if (kind != UWF_INSTRUCTION_JUMP && kind != UWF_INSTRUCTION_RETURN &&
		 instruction->size && !instruction->traps)
		lead_to(code, place, keeps_frame, place.offset + instruction->size, reached);
	if (kind == UWF_INSTRUCTION_BRANCH ||
	    (kind == UWF_INSTRUCTION_JUMP && !instruction->indirect))
		lead_to(code, place, true, target, reached);
}

struct planting {
	struct uwf_swept_code *code;
	struct uwf_code_place source;
};

static void plant_unvisited(void *context, uint64_t offset)
{
	const struct planting *planting = context;
	struct uwf_code_place place = {planting->source.module, offset};
	if (is_code(place) && !is_visited(place))
		uwf_swept_code_plant(planting->code, place);
}

void uwf_landing_pads_plant(struct uwf_swept_code *code, struct uwf_code_place place)
{
	struct uwf_cfi cfi;
	if (uwf_cfi_find(place.module->tables, place.offset, &cfi))
		uwf_landing_pads_each(place.module->tables, &cfi, plant_unvisited,
				      &(struct planting){code, place});
}

static void plant_case(void *context, uint64_t offset)
{
	const struct planting *planting = context;
	struct uwf_code_site *site = uwf_code_site_get(planting->source.module, offset);
	if (!site->source_offset) {
		site->source_offset = planting->source.offset;
		site->source_is_guess = true;
	}
	plant_unvisited(context, offset);
}

void uwf_indirect_follow(struct uwf_space *space, struct uwf_code_place place,
			 const struct uwf_instruction *instruction, const struct uwf_regs *regs,
			 struct uwf_code_place reached)
{
	struct uwf_code_site *site = uwf_code_site_get(place.module, place.offset);
	bool is_jump = instruction->kind == UWF_INSTRUCTION_JUMP, is_first = !site->has_patience;
	bool is_new = reached.module && reached.module->is_swept && !is_visited(reached);
	if (is_first || (is_new && site->patience))
		site->patience = instruction->has_fixed_slot ? SLOT_PATIENCE
				 : is_jump		     ? JUMP_PATIENCE
							     : CALL_PATIENCE;
	else
		site->patience -= !!site->patience;
	site->has_patience = true;
	struct uwf_range function = function_at(place);
	if (is_first && is_jump && !instruction->has_fixed_slot && reached.module == place.module &&
	    uwf_range_has(function, reached.offset)) {
		struct uwf_jump jump = {space->code->disassembler,
					place.module,
					function,
					instruction->table_addr,
					regs,
					regs->value[uwf_arch_host()->pc_reg] - reached.offset,
					reached.offset};
		if (uwf_jump_table_each(&jump, plant_case, &(struct planting){space->code, place}))
			site->patience = 0;
	}
	if (site->patience)
		uwf_swept_code_plant(space->code, place);
}
