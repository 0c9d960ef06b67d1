#include "capture/logs/facts.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

const struct uwf_arch *const uwf_log_arches[UWF_LOG_ARCH_COUNT] = {&uwf_arch_x86_64,
								   &uwf_arch_aarch64};

static const struct {
	const struct uwf_arch *arch;
	const char *alias, *name;
} aliases[] = {
	{&uwf_arch_x86_64, "rflags", "eflags"},	       {&uwf_arch_aarch64, "lr", "x30"},
	{&uwf_arch_aarch64, "pst", "pstate"},	       {&uwf_arch_aarch64, "cpsr", "pstate"},
	{&uwf_arch_aarch64, "fault", "fault_address"}, {&uwf_arch_x86_64, "efl", "eflags"},
};

/** Of 32-bit x86 and ARM, PowerPC, RISC-V and s390, some of whose other names are ours too. */
static const char *const foreign_names[] = {"eax", "eip", "r0", "trap", "ctr", "nip", "link", "ra"};

static unsigned reg_of(const struct uwf_arch *arch, enum uwf_log_fact fact)
{
	if (fact == UWF_FACT_PC)
		return arch->pc_reg;
	return fact == UWF_FACT_SP ? arch->sp_reg : arch->fp_reg;
}

void uwf_log_facts_set(struct uwf_log_facts *facts, enum uwf_log_fact fact, uint64_t value)
{
	if (fact != UWF_FACT_NONE && fact < UWF_FACT_PC)
		uwf_regs_set(&facts->others, fact, value);
	for (size_t i = 0; fact >= UWF_FACT_PC && i < UWF_LOG_ARCH_COUNT; i++)
		uwf_regs_set(&facts->regs[i], reg_of(uwf_log_arches[i], fact), value);
}

bool uwf_log_facts_get(const struct uwf_log_facts *facts, enum uwf_log_fact fact,
		       uint64_t *value_out)
{
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++) {
		const struct uwf_regs *regs = fact < UWF_FACT_PC ? &facts->others : &facts->regs[i];
		unsigned reg = fact < UWF_FACT_PC ? fact : reg_of(uwf_log_arches[i], fact);
		if (uwf_regs_has(regs, reg)) {
			*value_out = regs->value[reg];
			return true;
		}
	}
	return false;
}

bool uwf_log_facts_has(const struct uwf_log_facts *facts, enum uwf_log_fact fact)
{
	uint64_t value;
	return uwf_log_facts_get(facts, fact, &value);
}

static bool find_reg(const struct uwf_arch *arch, const char *name, bool r_is_x, unsigned *reg_out)
{
	UWF_EACH(aliase, aliases, UWF_COUNT(aliases))
		if (strcasecmp(name, aliase->alias) == 0)
			return arch == aliase->arch &&
			       uwf_arch_find_reg(arch, aliase->name, reg_out);
	char as_x[8];
	snprintf(as_x, sizeof(as_x), "x%s", name + 1);
	return uwf_arch_find_reg(arch, name, reg_out) ||
	       (r_is_x && tolower((unsigned char)name[0]) == 'r' &&
		uwf_arch_find_reg(arch, as_x, reg_out));
}

bool uwf_log_facts_set_reg(struct uwf_log_facts *facts, const char *name, uint64_t value,
			   bool r_is_x)
{
	unsigned ruled_out = 0, reg;
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++) {
		if (find_reg(uwf_log_arches[i], name, r_is_x, &reg))
			uwf_regs_set(&facts->regs[i], reg, value);
		else
			ruled_out |= 1u << i;
	}
	bool is_reg = ruled_out != UWF_LOG_ALL_ARCHES;
	for (size_t i = 0; !is_reg && i < UWF_COUNT(foreign_names); i++)
		is_reg = strcasecmp(name, foreign_names[i]) == 0;
	if (is_reg)
		facts->ruled_out |= ruled_out;
	return is_reg;
}

bool uwf_log_facts_overlap(const struct uwf_log_facts *left, const struct uwf_log_facts *right)
{
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++)
		if (left->regs[i].known & right->regs[i].known)
			return true;
	return false;
}

static bool regs_differ(const struct uwf_regs *left, const struct uwf_regs *right)
{
	for (uint64_t both = left->known & right->known; both; both &= both - 1)
		if (left->value[__builtin_ctzll(both)] != right->value[__builtin_ctzll(both)])
			return true;
	return false;
}

bool uwf_log_facts_conflict(const struct uwf_log_facts *left, const struct uwf_log_facts *right)
{
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++)
		if (regs_differ(&left->regs[i], &right->regs[i]))
			return true;
	return regs_differ(&left->others, &right->others) ||
	       (left->ruled_out && right->ruled_out && left->ruled_out != right->ruled_out);
}

static void merge_regs(struct uwf_regs *regs, const struct uwf_regs *more)
{
	for (uint64_t added = more->known & ~regs->known; added; added &= added - 1) {
		unsigned reg = (unsigned)__builtin_ctzll(added);
		uwf_regs_set(regs, reg, more->value[reg]);
	}
}

void uwf_log_facts_merge(struct uwf_log_facts *facts, const struct uwf_log_facts *more)
{
	facts->ruled_out |= more->ruled_out;
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++)
		merge_regs(&facts->regs[i], &more->regs[i]);
	merge_regs(&facts->others, &more->others);
}

bool uwf_log_facts_are_whole(const struct uwf_log_facts *facts)
{
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++)
		if (!(~facts->regs[i].known & ((UINT64_C(2) << uwf_log_arches[i]->pc_reg) - 1)))
			return true;
	return false;
}
