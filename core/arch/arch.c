#include "core/arch/arch.h"

#include <strings.h>

static const struct uwf_arch *const arches[] = {
	&uwf_arch_x86_64,
	&uwf_arch_aarch64,
};

const struct uwf_arch *uwf_arch_find(uint16_t machine)
{
	for (size_t i = 0; i < UWF_COUNT(arches); i++)
		if (arches[i]->machine == machine)
			return arches[i];
	return NULL;
}

const struct uwf_arch *uwf_arch_host(void)
{
#if defined(__x86_64__)
	return &uwf_arch_x86_64;
#elif defined(__aarch64__)
	return &uwf_arch_aarch64;
#else
#error "unwindfuzz does not support this host architecture"
#endif
}

bool uwf_arch_find_reg(const struct uwf_arch *arch, const char *name, unsigned *reg_out)
{
	name = strcasecmp(name, "lr") == 0 ? "x30" : name;
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (strcasecmp(name, arch->reg_names[reg]) == 0 ||
		    strcasecmp(name, uwf_arch_reg_label(arch, reg)) == 0) {
			*reg_out = reg;
			return true;
		}
	}
	return false;
}

const char *uwf_arch_reg_label(const struct uwf_arch *arch, unsigned reg)
{
	if (reg == arch->pc_reg)
		return "pc";
	if (reg == arch->sp_reg)
		return "sp";
	return reg == arch->fp_reg ? "fp" : arch->reg_names[reg];
}

void uwf_regs_encode(const struct uwf_regs *regs, struct uwf_bytes *out)
{
	uwf_bytes_put_u64(out, regs->known);
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		if (uwf_regs_has(regs, reg))
			uwf_bytes_put_u64(out, regs->value[reg]);
}

void uwf_regs_decode(struct uwf_reader *reader, const struct uwf_arch *arch, struct uwf_regs *regs)
{
	uint64_t known = uwf_reader_u64(reader);
	if (known >> arch->reg_count)
		reader->failed = true;
	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		if (known >> reg & 1)
			uwf_regs_set(regs, reg, uwf_reader_u64(reader));
}
