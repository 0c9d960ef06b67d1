/**
 * Reads a recorded module's dynamic section and symbols, without libelf and without allocating.
 * Call these only while the target runs: a page that was not kept then ends the run as
 * `incomplete`. Addresses are the ELF file's own, and pointers lead into the module's image.
 */
#pragma once

#include "core/module.h"

/** 0 if it has no dynamic section. */
uint64_t uwf_dynamic_addr(const struct uwf_module *module);

/** Empty if it has none. */
const char *uwf_dynamic_soname(const struct uwf_module *module);

/** All zero if there is none. */
struct uwf_dynamic_symbol {
	/** Its Elf64_Sym, which may be misaligned. */
	const void *entry;
	const char *name;
	uint64_t addr;
};

/** The exported symbol that holds @addr, as dladdr() picks it. */
struct uwf_dynamic_symbol uwf_dynamic_find_addr(const struct uwf_module *module, uint64_t addr);
struct uwf_dynamic_symbol uwf_dynamic_find_name(const struct uwf_module *module, const char *name);
