#include "fuzz/sweep/activation.h"

static uint64_t frame_regs(const struct uwf_arch *arch)
{
	return UINT64_C(1) << arch->sp_reg | UINT64_C(1) << arch->pc_reg;
}

enum uwf_table_check uwf_activation_check(struct uwf_activation *activation,
					  struct uwf_stopped_thread *thread)
{
	const struct uwf_arch *arch = uwf_arch_host();
	struct uwf_code_place place = thread->place;
	const struct uwf_unwind_rules *rules = uwf_swept_module_rules(place.module, place.offset);
	if (!rules)
		return place.module->rules.function.size ? UWF_CHECK_IMPOSSIBLE
							 : UWF_CHECK_NO_TABLES;
	struct uwf_suspect suspect = {
		place, uwf_unwind(rules, &thread->regs, uwf_stopped_thread_memory(thread)),
		.reg = arch->pc_reg};
	if (suspect.said.status == UWF_CALLER_NONE) {
		activation->truth = (struct uwf_truth){0};
		return UWF_CHECK_RIGHT;
	}
	struct uwf_regs truth = activation->truth.caller;
	if (!truth.known || suspect.said.status == UWF_CALLER_UNKNOWN)
		return UWF_CHECK_IMPOSSIBLE;
	truth.known &= activation->truth.is_derived ? frame_regs(arch) : UINT64_MAX;
	if (!suspect.said.status &&
	    !uwf_caller_is_false(arch, &suspect.said, &truth, &suspect.reg)) {
		UWF_EACH(earlier, activation->suspects, activation->suspect_count)
			earlier->was_mended = true;
		return UWF_CHECK_RIGHT;
	}
	suspect.is_plausible =
		!suspect.said.status &&
		uwf_is_return_addr(thread->space, suspect.said.regs.value[arch->pc_reg]);
	suspect.derived = uwf_truth_derive_rules(thread, &activation->truth);
	*UWF_APPEND(activation->suspects, activation->suspect_count) = suspect;
	return UWF_CHECK_SUSPECT;
}

bool uwf_activation_has_returned(const struct uwf_activation *activation,
				 const struct uwf_regs *regs)
{
	const struct uwf_arch *arch = uwf_arch_host();
	const struct uwf_regs *caller = &activation->truth.caller;
	return caller->known && regs->known &&
	       caller->value[arch->pc_reg] == regs->value[arch->pc_reg] &&
	       caller->value[arch->sp_reg] == regs->value[arch->sp_reg];
}

static bool describes(const struct uwf_suspect *suspect, const struct uwf_regs *regs)
{
	unsigned reg;
	return regs->known && !suspect->said.status &&
	       !uwf_caller_is_false(uwf_arch_host(), &suspect->said, regs, &reg);
}

/** A function with a calling convention of its own need not restore such a register. */
static bool has_restored_one(const struct uwf_suspect *suspect, const struct uwf_regs *truth,
			     const struct uwf_regs *returned)
{
	uint64_t regs = uwf_arch_host()->preserved_regs & truth->known &
			(suspect->said.regs.known | suspect->said.faulting_regs);
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		if (regs >> reg & 1 &&
		    !uwf_caller_has_value(&suspect->said, reg, truth->value[reg]) &&
		    returned->value[reg] == truth->value[reg])
			return true;
	return false;
}

bool uwf_suspect_is_faulty(const struct uwf_suspect *suspect,
			   const struct uwf_activation *activation,
			   const struct uwf_departure *departure)
{
	const struct uwf_regs *truth = &activation->truth.caller;
	bool is_of_frame = frame_regs(uwf_arch_host()) >> suspect->reg & 1;
	if (uwf_activation_has_returned(activation, &departure->regs))
		return is_of_frame || has_restored_one(suspect, truth, &departure->regs);
	// Where __builtin_longjmp() lands, the function has saved the other registers itself.
	struct uwf_regs next_caller = departure->next_caller;
	next_caller.known &= frame_regs(uwf_arch_host()) | UINT64_C(1) << uwf_arch_host()->fp_reg;
	if (departure->regs.known)
		return !describes(suspect, &departure->regs) && !describes(suspect, &next_caller);
	if (is_of_frame)
		return !suspect->is_plausible || suspect->was_mended;
	// It has saved the register, so it means to restore it. A copy below sp may be an earlier
	// call's.
	const struct uwf_cfi_rules *rules = suspect->derived ? &suspect->derived->rules : NULL;
	return rules && truth->value[suspect->reg] >= UWF_PAGE_SIZE &&
	       rules->regs[suspect->reg].kind == UWF_RULE_AT_OFFSET &&
	       rules->regs[suspect->reg].offset >= -rules->cfa.offset;
}
