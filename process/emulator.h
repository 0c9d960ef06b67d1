/** qemu-user, which runs the programs of another architecture, and the libraries that they need. */
#pragma once

#include "base/file.h"
#include "core/arch/arch.h"

struct uwf_emulator {
	/** The start of a command line. Options of qemu's may follow, and then the program. */
	struct uwf_strings command;
	/** The folder in which qemu looks first for every file. NULL if there is none. */
	char *prefix;
};

/** Whether code of @arch is run under an emulator on this host. */
bool uwf_emulator_is_for(const struct uwf_arch *arch);

/**
 * Fails, naming the package, if qemu is not there. Needs uwf_emulator_deinit() even then. Unless
 * $QEMU_CPU is set, the CPU has every feature, but SVE only @with_sve: it slows libc down.
 */
UWF_CHECKED struct uwf_error *uwf_emulator_init(struct uwf_emulator *emulator,
						const struct uwf_arch *arch, bool with_sve);
void uwf_emulator_deinit(struct uwf_emulator *emulator);

/** $QEMU_LD_PREFIX, or Debian's cross libraries, or NULL. The caller frees it. */
char *uwf_emulator_prefix(const struct uwf_arch *arch);

/** The file that an emulated program gets when it opens @path. The caller frees it. */
char *uwf_emulator_resolve(const char *prefix, const char *path);

/** Fails if a dynamically linked program would not find its loader. */
UWF_CHECKED struct uwf_error *uwf_emulator_check_loader(const struct uwf_emulator *emulator);
