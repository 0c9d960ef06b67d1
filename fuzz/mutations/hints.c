#include "fuzz/mutations/hints.h"

#include "core/view.h"

#include <signal.h>

enum {
	STACK_WORDS_MAX = 64,
	PLAIN_ONE_IN = 4,
	SOURCE_AS_BASE_ONE_IN = 256,
	SIGINFO_CODE = 8,
	SIGINFO_ADDR = 16,
};

bool uwf_hints_is_source(const struct uwf_snapshot *snapshot)
{
	return !snapshot->layout->placement_count;
}

static void add(struct uwf_hints *hints, enum uwf_hint_rank rank, uint64_t value)
{
	struct uwf_hint_list *list = &hints->ranks[rank];
	if (list->count == UWF_HINTS_MAX)
		return;
	for (size_t i = 0; i < list->count; i++)
		if (list->values[i] == value)
			return;
	list->values[list->count++] = value;
}

/** Whether a value is worth reusing. Ordinary addresses mean nothing in other processes. */
static bool is_odd(const struct uwf_snapshot *snapshot, uint64_t value)
{
	return value <= UINT32_MAX || !uwf_view_is_mapped(snapshot, value);
}

static void add_fault_addr(struct uwf_hints *hints, const struct uwf_snapshot *snapshot)
{
	unsigned reg = snapshot->arch->fault_addr_reg;
	if (uwf_regs_has(&snapshot->regs, reg))
		add(hints, UWF_HINT_ODD, snapshot->regs.value[reg]);
	if ((snapshot->signal == SIGSEGV || snapshot->signal == SIGBUS) && snapshot->has_siginfo &&
	    (int32_t)uwf_le_load(snapshot->siginfo + SIGINFO_CODE, 4) > 0)
		add(hints, UWF_HINT_ODD, uwf_le_load(snapshot->siginfo + SIGINFO_ADDR, 8));
}

void uwf_hints_offer(struct uwf_hints *hints, const struct uwf_snapshot *snapshot)
{
	if (!uwf_hints_is_source(snapshot)) {
		hints->has_better_bases = true;
		return;
	}
	add_fault_addr(hints, snapshot);
	const struct uwf_arch *arch = snapshot->arch;
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		uint64_t value = snapshot->regs.value[reg];
		bool is_pc = reg == arch->pc_reg;
		if (uwf_regs_has(&snapshot->regs, reg) && (is_pc || reg < arch->dwarf_reg_count))
			add(hints, is_pc || is_odd(snapshot, value) ? UWF_HINT_ODD : UWF_HINT_PLAIN,
			    value);
	}
	uint64_t sp = uwf_snapshot_sp(snapshot), word;
	for (size_t i = 0;
	     i < STACK_WORDS_MAX && uwf_view_peek_word(snapshot, sp + i * UWF_WORD_SIZE, &word);
	     i++)
		add(hints, UWF_HINT_PLAIN, word);
}

bool uwf_hints_pick(const struct uwf_hints *hints, struct uwf_random *random, uint64_t *value_out)
{
	const struct uwf_hint_list *list = &hints->ranks[UWF_HINT_ODD];
	if (!list->count)
		return false;
	if (hints->ranks[UWF_HINT_PLAIN].count && uwf_random_one_in(random, PLAIN_ONE_IN))
		list = &hints->ranks[UWF_HINT_PLAIN];
	*value_out = list->values[uwf_random_below(random, list->count)];
	return true;
}

bool uwf_hints_pass_over(const struct uwf_hints *hints, const struct uwf_snapshot *snapshot,
			 struct uwf_random *random)
{
	return hints->has_better_bases && uwf_hints_is_source(snapshot) &&
	       !uwf_random_one_in(random, SOURCE_AS_BASE_ONE_IN);
}
