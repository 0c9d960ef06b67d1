#include "process/emulator.h"

#include "process/program.h"

#include <stdlib.h>

#define LOADER "/lib/ld-linux-aarch64.so.1"
#define CROSS_PREFIX "/usr/aarch64-linux-gnu"
// qemu's own way of signing pointers is many times as fast as the architecture's.
#define CPU "max,pauth-impdef=on"
// With SME but no SVE, qemu 11 cannot return from a signal handler.
#define NO_SVE ",sve=off,sme=off"

bool uwf_emulator_is_for(const struct uwf_arch *arch)
{
	return arch == &uwf_arch_aarch64 && arch != uwf_arch_host();
}

char *uwf_emulator_prefix(const struct uwf_arch *arch)
{
	const char *named = getenv("QEMU_LD_PREFIX");
	if (!uwf_emulator_is_for(arch))
		return NULL;
	if (named && *named) {
		char *absolute = realpath(named, NULL);
		return absolute ? absolute : uwf_alloc_string(named);
	}
	// The cross loader would find a multiarch libc first, and the two need not be of one build.
	return uwf_path_exists(LOADER) ? NULL : uwf_alloc_string(CROSS_PREFIX);
}

char *uwf_emulator_resolve(const char *prefix, const char *path)
{
	UWF_FORMAT(inside, "%s%s", prefix ? prefix : "", path);
	return path[0] == '/' && uwf_path_exists(inside) ? UWF_TAKE(inside)
							 : uwf_alloc_string(path);
}

static char *find_qemu(void)
{
	const char *named = getenv("UNWINDFUZZ_QEMU");
	if (named && *named)
		return uwf_program_find(named);
	char *path = uwf_program_find("qemu-aarch64");
	return path ? path : uwf_program_find("qemu-aarch64-static");
}

static void add_option(struct uwf_strings *command, const char *name, const char *value)
{
	uwf_strings_add_copy(command, name);
	uwf_strings_add_copy(command, value);
}

struct uwf_error *uwf_emulator_init(struct uwf_emulator *emulator, const struct uwf_arch *arch,
				    bool with_sve)
{
	*emulator = (struct uwf_emulator){.prefix = uwf_emulator_prefix(arch)};
	char *qemu = find_qemu();
	if (!qemu)
		return uwf_error_hint(
			uwf_error_create("running aarch64 code here needs qemu-aarch64, which was "
					 "not found"),
			"Run 'apt install qemu-user', or set UNWINDFUZZ_QEMU to its path.");
	uwf_strings_add(&emulator->command, qemu);
	if (emulator->prefix)
		add_option(&emulator->command, "-L", emulator->prefix);
	if (!getenv("QEMU_CPU"))
		add_option(&emulator->command, "-cpu", with_sve ? CPU : CPU NO_SVE);
	return NULL;
}

void uwf_emulator_deinit(struct uwf_emulator *emulator)
{
	uwf_strings_deinit(&emulator->command);
	free(emulator->prefix);
}

struct uwf_error *uwf_emulator_check_loader(const struct uwf_emulator *emulator)
{
	UWF_AUTO(uwf_freep) char *loader = uwf_emulator_resolve(emulator->prefix, LOADER);
	if (uwf_path_exists(loader))
		return NULL;
	return uwf_error_hint(uwf_error_create("there is no aarch64 C library: %s%s is missing",
					       emulator->prefix ? emulator->prefix : "", LOADER),
			      "Run 'apt install libc6-arm64-cross libgcc-s1-arm64-cross', or set "
			      "QEMU_LD_PREFIX to the root of an aarch64 system.");
}
