#include "fuzz/sweep/truth.h"

#include <stdlib.h>

enum { CALL_MAX_SIZE = 8, SEARCHED_MAX_SIZE = 4096, TRUE_FRAMES_MAX = 1 << 16 };

void uwf_stopped_thread_move(struct uwf_stopped_thread *thread, const struct uwf_regs *regs)
{
	thread->regs = *regs;
	thread->place = uwf_space_locate(thread->space, regs->value[uwf_arch_host()->pc_reg]);
	thread->read_count = 0;
}

static enum uwf_mem_status read_word(void *context, uint64_t addr, uint64_t *value_out)
{
	struct uwf_stopped_thread *thread = context;
	const struct uwf_process *process = &thread->space->process;
	struct uwf_stack_window *window =
		UWF_FIND(item, thread->windows, uwf_min(thread->read_count, UWF_STACK_WINDOW_COUNT),
			 uwf_range_covers(item->range, addr, UWF_WORD_SIZE));
	if (!window) {
		// The return address is read first, and the saved registers lie just below it.
		uint64_t start = uwf_max(addr - UWF_STACK_WINDOW_SIZE / 2, uwf_page_floor(addr));
		start = uwf_min(start, addr);
		size_t size =
			uwf_min(UWF_STACK_WINDOW_SIZE, uwf_page_ceil(addr + UWF_WORD_SIZE) - start);
		window = &thread->windows[thread->read_count++ % UWF_STACK_WINDOW_COUNT];
		window->range = (struct uwf_range){
			start, process->read(process->context, start, window->bytes, size)};
	}
	if (!uwf_range_covers(window->range, addr, UWF_WORD_SIZE))
		return UWF_MEM_UNMAPPED;
	*value_out = uwf_le_load(window->bytes + (addr - window->range.start), UWF_WORD_SIZE);
	return UWF_MEM_PRESENT;
}

struct uwf_word_reader uwf_stopped_thread_memory(struct uwf_stopped_thread *thread)
{
	return (struct uwf_word_reader){read_word, thread};
}

static bool ends_with_call(struct uwf_disassembler *disassembler, const uint8_t *end, size_t size)
{
	for (; size; size--) {
		struct uwf_instruction instruction =
			uwf_disassembler_decode(disassembler, end - size, size);
		if (instruction.kind == UWF_INSTRUCTION_CALL && instruction.size == size)
			return true;
	}
	return false;
}

/** The rules of a sigreturn trampoline that starts at @place, or NULL. */
static const struct uwf_unwind_rules *trampoline_rules(struct uwf_code_place place)
{
	struct uwf_unwind_rules rules;
	struct uwf_code_site *site = uwf_code_site_find(place.module, place.offset - 1);
	if (site && site->rules && site->rules->is_signal_frame)
		return site->rules;
	if (!uwf_unwind_rules_find(place.module->tables, place.offset - 1, &rules) ||
	    !rules.is_signal_frame)
		return NULL;
	site = uwf_code_site_get(place.module, place.offset - 1);
	return site->rules = uwf_alloc_copy(&rules, sizeof(rules));
}

bool uwf_is_return_addr(const struct uwf_space *space, uint64_t addr)
{
	struct uwf_disassembler *disassembler = space->code->disassembler;
	struct uwf_code_place place = uwf_space_locate(space, addr);
	if (!place.module) {
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(space->layout, addr);
		uint8_t code[CALL_MAX_SIZE];
		return mapping && mapping->flags & UWF_MAP_EXEC &&
		       space->process.read(space->process.context, addr - sizeof(code), code,
					   sizeof(code)) == sizeof(code) &&
		       ends_with_call(disassembler, code + sizeof(code), sizeof(code));
	}
	const struct uwf_code_site *site = uwf_code_site_find(place.module, place.offset);
	if (site && site->call_offset)
		return true;
	struct uwf_reader code = uwf_swept_module_code(place.module, place.offset - CALL_MAX_SIZE);
	return (code.size >= CALL_MAX_SIZE &&
		ends_with_call(disassembler, code.data + CALL_MAX_SIZE, CALL_MAX_SIZE)) ||
	       trampoline_rules(place);
}

/** Not known unless @rules, which may be NULL, lead to a return address. */
static struct uwf_truth apply(const struct uwf_space *space, const struct uwf_unwind_rules *rules,
			      const struct uwf_regs *regs, struct uwf_word_reader memory)
{
	struct uwf_caller caller = {.status = UWF_CALLER_UNKNOWN};
	if (rules)
		caller = uwf_unwind(rules, regs, memory);
	if (caller.status ||
	    !(rules->is_signal_frame ||
	      uwf_is_return_addr(space, caller.regs.value[uwf_arch_host()->pc_reg])))
		return (struct uwf_truth){0};
	return (struct uwf_truth){caller.regs, .is_signal_frame = rules->is_signal_frame};
}

static struct uwf_truth apply_here(struct uwf_stopped_thread *thread,
				   const struct uwf_unwind_rules *rules)
{
	return apply(thread->space, rules, &thread->regs, uwf_stopped_thread_memory(thread));
}

struct uwf_truth uwf_truth_at_entry(struct uwf_stopped_thread *thread)
{
	struct uwf_snapshot bare = {.arch = uwf_arch_host()};
	struct uwf_unwind_rules rules = uwf_unwind_rules_at_entry(&bare);
	struct uwf_caller caller =
		uwf_unwind(&rules, &thread->regs, uwf_stopped_thread_memory(thread));
	return (struct uwf_truth){.caller = caller.regs};
}

/** By the rules that are known to be right for the instruction at @offset of the same module. */
static struct uwf_truth inherit(struct uwf_stopped_thread *thread, uint64_t offset)
{
	struct uwf_swept_module *module = thread->place.module;
	if (*uwf_marks_at(module, offset) & UWF_MARK_VERIFIED)
		return apply_here(thread, uwf_swept_module_rules(module, offset));
	const struct uwf_code_site *site = uwf_code_site_find(module, offset);
	struct uwf_truth truth = apply_here(thread, site && site->is_derived ? site->rules : NULL);
	truth.is_derived = true;
	return truth;
}

/** What follows a call may also be reached in other ways, such as by an exception. */
static bool has_just_returned(struct uwf_stopped_thread *thread)
{
	const struct uwf_arch *arch = uwf_arch_host();
	const uint64_t *value = thread->regs.value;
	uint64_t return_addr = value[arch->return_column];
	if (arch->call_push_size &&
	    read_word(thread, value[arch->sp_reg] - arch->call_push_size, &return_addr))
		return false;
	return (return_addr & ~arch->signature_mask) == value[arch->pc_reg];
}

struct uwf_truth uwf_truth_establish(struct uwf_stopped_thread *thread)
{
	struct uwf_swept_module *module = thread->place.module;
	uint64_t offset = thread->place.offset;
	const struct uwf_code_site *found = uwf_code_site_find(module, offset);
	struct uwf_code_site site = found ? *found : (struct uwf_code_site){0};
	struct uwf_truth truth = inherit(thread, offset);
	if (!truth.caller.known && site.call_offset && has_just_returned(thread))
		truth = inherit(thread, site.call_offset);
	if (!truth.caller.known && site.source_offset && !site.source_is_guess)
		truth = inherit(thread, site.source_offset);
	if (truth.caller.known)
		return truth;
	// Tables that lead to a return address are taken at their word, and checked from here on.
	const struct uwf_unwind_rules *rules = uwf_swept_module_rules(module, offset);
	if (rules && rules->rules.regs[rules->return_column].kind == UWF_RULE_UNDEFINED)
		return truth;
	truth = apply_here(thread, rules);
	if (!truth.caller.known && site.source_is_guess)
		truth = inherit(thread, site.source_offset);
	if (truth.caller.known || !(*uwf_marks_at(module, offset) & UWF_MARK_FUNCTION))
		return truth;
	struct uwf_unwind_rules entry = uwf_unwind_rules_at_entry(module->tables);
	return apply_here(thread, &entry);
}

/** Where the frame holds @value: in a slot, or still in @reg. */
static struct uwf_cfi_rule find_value(struct uwf_stopped_thread *thread, uint64_t cfa, unsigned reg,
				      uint64_t value)
{
	const struct uwf_arch *arch = uwf_arch_host();
	uint64_t size = uwf_min(cfa - thread->regs.value[arch->sp_reg], SEARCHED_MAX_SIZE), word;
	bool is_unchanged = reg != arch->pc_reg && thread->regs.value[reg] == value;
	// Any slot may hold a small number by chance.
	for (uint64_t below = UWF_WORD_SIZE;
	     below <= size && !(is_unchanged && value < UWF_PAGE_SIZE); below += UWF_WORD_SIZE)
		if (!read_word(thread, cfa - below, &word) &&
		    (word & ~arch->signature_mask) == value)
			return (struct uwf_cfi_rule){UWF_RULE_AT_OFFSET, .offset = -(int64_t)below};
	return (struct uwf_cfi_rule){.kind = is_unchanged ? UWF_RULE_SAME_VALUE
							  : UWF_RULE_UNDEFINED};
}

struct uwf_unwind_rules *uwf_truth_derive_rules(struct uwf_stopped_thread *thread,
						const struct uwf_truth *truth)
{
	const struct uwf_arch *arch = uwf_arch_host();
	const struct uwf_regs *caller = &truth->caller;
	uint64_t cfa = caller->value[arch->sp_reg], sp = thread->regs.value[arch->sp_reg];
	if (!caller->known || truth->is_signal_frame || cfa - sp > INT32_MAX)
		return NULL;
	struct uwf_unwind_rules rules = uwf_unwind_rules_at_entry(thread->place.module->tables);
	rules.rules.cfa.offset = (int64_t)(cfa - sp);
	rules.rules.return_is_signed = true;
	struct uwf_cfi_rule *columns = rules.rules.regs;
	columns[arch->return_column] =
		find_value(thread, cfa, arch->return_column, caller->value[arch->pc_reg]);
	if (columns[arch->return_column].kind == UWF_RULE_UNDEFINED)
		return NULL;
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++)
		if (arch->preserved_regs >> reg & 1)
			columns[reg] = uwf_regs_has(caller, reg)
					       ? find_value(thread, cfa, reg, caller->value[reg])
					       : (struct uwf_cfi_rule){.kind = UWF_RULE_UNDEFINED};
	return uwf_alloc_copy(&rules, sizeof(rules));
}

void uwf_truth_keep_rules(struct uwf_code_place place, struct uwf_unwind_rules *rules)
{
	*uwf_marks_at(place.module, place.offset) &= (uint16_t)~UWF_MARK_VERIFIED;
	struct uwf_code_site *site = uwf_code_site_get(place.module, place.offset);
	free(site->rules);
	site->rules = rules;
	site->is_derived = true;
}

void uwf_true_stack_add(struct uwf_snapshot *snapshot, const struct uwf_truth *truth)
{
	const struct uwf_arch *arch = snapshot->arch;
	if (!snapshot->true_frame_count)
		*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
			(struct uwf_true_frame){uwf_snapshot_pc(snapshot),
						uwf_snapshot_sp(snapshot), true};
	*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
		(struct uwf_true_frame){truth->caller.value[arch->pc_reg],
					truth->caller.value[arch->sp_reg], truth->is_signal_frame};
}

/** Those of an instruction that has been visited, kept for the many walks that pass it. */
static const struct uwf_unwind_rules *right_rules(struct uwf_swept_module *module, uint64_t offset)
{
	bool is_verified = *uwf_marks_at(module, offset) & UWF_MARK_VERIFIED;
	struct uwf_code_site *site = is_verified ? uwf_code_site_get(module, offset)
						 : uwf_code_site_find(module, offset);
	const struct uwf_unwind_rules *rules;
	if (is_verified && !site->rules && (rules = uwf_swept_module_rules(module, offset)))
		site->rules = uwf_alloc_copy(rules, sizeof(*rules));
	return site ? site->rules : NULL;
}

static const struct uwf_unwind_rules *rules_of_caller(const struct uwf_space *space,
						      const struct uwf_truth *truth)
{
	struct uwf_code_place place =
		uwf_space_locate(space, truth->caller.value[uwf_arch_host()->pc_reg]);
	if (!place.module)
		return NULL;
	if (truth->is_signal_frame)
		return right_rules(place.module, place.offset);
	const struct uwf_code_site *site = uwf_code_site_find(place.module, place.offset);
	return site && site->call_offset ? right_rules(place.module, site->call_offset)
					 : trampoline_rules(place);
}

void uwf_true_stack_extend(struct uwf_snapshot *snapshot, const struct uwf_space *space,
			   struct uwf_truth truth)
{
	const struct uwf_arch *arch = snapshot->arch;
	while (snapshot->true_frame_count < TRUE_FRAMES_MAX) {
		uint64_t sp = truth.caller.value[arch->sp_reg];
		truth = apply(space, rules_of_caller(space, &truth), &truth.caller,
			      uwf_word_reader_of(snapshot));
		if (!truth.caller.known ||
		    (truth.caller.value[arch->sp_reg] <= sp && !truth.is_signal_frame))
			return;
		uwf_true_stack_add(snapshot, &truth);
	}
}
