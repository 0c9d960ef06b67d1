/** The start-up stubs that toolchains put in every module, with no unwind tables. */
#pragma once

#include "core/module.h"

/** In ELF addresses. Any of them may be empty. */
struct uwf_startup_stubs {
	/** `_init`, `_fini`, and the functions of crtbegin.o up to the start of its last one. */
	struct uwf_range init, fini, registration;
	/** Only on aarch64, where no linker writes tables for it. */
	struct uwf_range plt;
	uint64_t entry_addr;
};

/** It needs no symbols. */
struct uwf_startup_stubs uwf_startup_stubs_find(const struct uwf_module *module);
