#include "fuzz/sweep/code/block.h"

#include "fuzz/sweep/code/successors.h"

static bool has_mark(struct uwf_code_place place, enum uwf_code_mark mark)
{
	return *uwf_marks_at(place.module, place.offset) & mark;
}

/** The registers that @rule reads, if it is that of @reg. */
static uint64_t regs_read_by(const struct uwf_cfi_rule *rule, unsigned reg)
{
	switch (rule->kind) {
	case UWF_RULE_UNSPECIFIED:
	case UWF_RULE_SAME_VALUE:
		return UINT64_C(1) << reg;
	case UWF_RULE_REGISTER:
		return rule->reg < UWF_REG_MAX ? UINT64_C(1) << rule->reg : UINT64_MAX;
	case UWF_RULE_AT_EXPRESSION:
	case UWF_RULE_IS_EXPRESSION:
		return UINT64_MAX;
	default:
		return 0;
	}
}

static uint64_t find_needed_regs(const struct uwf_unwind_rules *rules)
{
	const struct uwf_arch *arch = rules->tables->arch;
	uint64_t needed = UINT64_C(1) << arch->sp_reg;
	needed |= regs_read_by(&rules->rules.cfa, arch->sp_reg);
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		if (reg == rules->return_column || reg == arch->sp_reg ||
		    arch->preserved_regs >> reg & 1)
			needed |= regs_read_by(&rules->rules.regs[reg], reg);
	return needed;
}

static struct uwf_block_exits find_successors(struct uwf_code_place place,
					      const struct uwf_instruction *instruction)
{
	struct uwf_block_exits exits = {0};
	if (instruction->kind != UWF_INSTRUCTION_JUMP)
		exits.places[exits.count++] =
			(struct uwf_code_place){place.module, place.offset + instruction->size};
	if (instruction->kind != UWF_INSTRUCTION_PLAIN)
		exits.places[exits.count++] = (struct uwf_code_place){
			place.module, place.offset + (uint64_t)instruction->distance};
	return exits;
}

/** A second path to an old instruction is right if the tables say the same at both ends. */
static bool has_same_rules(const struct uwf_block *block, struct uwf_code_place place)
{
	if (!has_mark(place, UWF_MARK_VERIFIED))
		return false;
	if (uwf_range_has(block->rules.row, place.offset))
		return true;
	const struct uwf_unwind_rules *rules = uwf_swept_module_rules(place.module, place.offset);
	return rules && memcmp(&rules->rules, &block->rules.rules,
			       offsetof(struct uwf_cfi_rules, return_is_signed)) == 0;
}

/** Whether the thread can run over @instruction at @place, and need not be stopped just after it.
 */
static bool can_pass(const struct uwf_block *block, struct uwf_code_place place,
		     const struct uwf_instruction *instruction)
{
	if (!instruction->is_simple || instruction->written_regs & block->needed_regs)
		return false;
	bool has_stores = block->has_stores || instruction->stores;
	struct uwf_block_exits exits = find_successors(place, instruction);
	if (UWF_FIND(next, exits.places, exits.count,
		     !uwf_swept_module_takes_breakpoint(next->module, next->offset)))
		return false;
	// Only a step shows the true caller at a callee's first instruction.
	if (instruction->kind == UWF_INSTRUCTION_CALL)
		return !has_stores && has_mark(exits.places[1], UWF_MARK_FUNCTION) &&
		       has_mark(exits.places[1], UWF_MARK_VERIFIED);
	return !UWF_FIND(next, exits.places, exits.count,
			 has_mark(*next, UWF_MARK_VISITED) &&
				 (has_stores || !has_same_rules(block, *next)));
}

bool uwf_block_begin(struct uwf_block *block, struct uwf_swept_code *code,
		     struct uwf_code_place place, const struct uwf_instruction *instruction)
{
	const struct uwf_unwind_rules *rules =
		instruction->is_simple ? uwf_swept_module_rules(place.module, place.offset) : NULL;
	if (!rules)
		return false;
	*block = (struct uwf_block){
		place, *instruction, code, *rules, find_needed_regs(rules), instruction->stores};
	// An expression may read pc, as a PLT's does.
	return block->needed_regs != UINT64_MAX && can_pass(block, place, instruction);
}

bool uwf_block_advance(struct uwf_block *block)
{
	struct uwf_code_place next = {block->place.module,
				      block->place.offset + block->instruction.size};
	if (block->instruction.kind != UWF_INSTRUCTION_PLAIN ||
	    !uwf_range_has(block->rules.row, next.offset) || has_mark(next, UWF_MARK_VISITED))
		return false;
	struct uwf_instruction instruction =
		uwf_swept_module_decode(next.module, block->code->disassembler, next.offset);
	if (!can_pass(block, next, &instruction))
		return false;
	if (has_mark(next, UWF_MARK_PLANTED))
		uwf_swept_code_lift(block->code, NULL, next);
	*uwf_marks_at(next.module, block->place.offset) |= UWF_MARK_FOLLOWED;
	block->place = next;
	block->instruction = instruction;
	block->has_stores |= instruction.stores;
	return true;
}

static bool are_new(const struct uwf_block_exits *exits)
{
	return !UWF_FIND(place, exits->places, exits->count, has_mark(*place, UWF_MARK_VISITED));
}

struct uwf_block_exits uwf_block_end(const struct uwf_block *block)
{
	uwf_successors_plant(block->code, block->place, &block->instruction, block->place);
	struct uwf_block_exits exits = find_successors(block->place, &block->instruction);
	return are_new(&exits) ? exits : (struct uwf_block_exits){0};
}

bool uwf_block_exits_have(const struct uwf_block_exits *exits, struct uwf_code_place place)
{
	// If another thread has taken a breakpoint away, this one may since be in another call.
	return are_new(exits) &&
	       UWF_FIND(item, exits->places, exits->count,
			item->module == place.module && item->offset == place.offset);
}
