/** The start-up stubs that toolchains put in every module, with no unwind tables. */
#pragma once

#include "core/module.h"

/** In ELF addresses. Any of them may be empty. */
struct uwf_startup_stubs {
	struct uwf_range init, fini;
	/**
	 * The functions of crtbegin.o, up to the start of its constructor. A module's own
	 * destructor and constructor may be neighbours too, and give another such range, but they
	 * have tables.
	 */
	struct uwf_range registrations[4];
	size_t registration_count;
	/** Only on aarch64, where no linker writes tables for it. */
	struct uwf_range plt;
	uint64_t entry_addr;
};

/** It needs no symbols. */
struct uwf_startup_stubs uwf_startup_stubs_find(const struct uwf_module *module);
