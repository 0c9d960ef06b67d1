#include "replay/supervisor/plugin.h"

#include "base/text.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/elf.h"
#include "corpus/elf/symbols.h"
#include "process/child.h"
#include "process/program.h"
#include "replay/external/command.h"
#include "replay/input_kind.h"
#include "replay/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { COMPILER_PATIENCE_MS = 30000 };

// Faults are the worker's business, and a report must end in abort(), which it catches.
#define COMMON_OPTIONS                                                                    \
	"halt_on_error=1:abort_on_error=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:" \
	"handle_abort=0:use_sigaltstack=0:color=never:print_stacktrace=1:log_path=stderr"
#define ASAN_OPTIONS                                                                           \
	COMMON_OPTIONS ":detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_" \
		       "null=1:quarantine_size_mb=32"

struct needs {
	bool asan, ubsan;
	/** The sanitizer runtime's soname, if the file links one, as gcc's builds do. */
	char *runtime;
};

static void note_table(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct needs *needs)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	GElf_Dyn entry;
	for (int i = 0; data && header->sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol);
	     i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? elf_strptr(elf, header->sh_link, symbol.st_name)
					   : NULL;
		needs->asan |= name && strcmp(name, "__asan_init") == 0;
		needs->ubsan |= name && uwf_text_starts(name, "__ubsan_handle_");
	}
	for (int i = 0; data && header->sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry);
	     i++) {
		const char *name = entry.d_tag == DT_NEEDED
					   ? elf_strptr(elf, header->sh_link, entry.d_un.d_val)
					   : NULL;
		if (!needs->runtime && name &&
		    (uwf_text_starts(name, "libasan.so") || uwf_text_starts(name, "libubsan.so")))
			needs->runtime = uwf_alloc_string(name);
	}
}

/** A name from the source becomes the mangled one, so that both give the same signatures. */
static struct uwf_error *find_symbol(struct uwf_plugin *plugin, struct uwf_module *module)
{
	uwf_module_index(module);
	const struct uwf_symbol *found =
		UWF_FIND(item, module->symbols.items, module->symbols.count,
			 strcmp(item->name, plugin->symbol) == 0);
	size_t count = found ? 0 : module->symbols.count;
	UWF_EACH(symbol, module->symbols.items, count) {
		// A clone such as ".isra.0" takes other arguments.
		if (strchr(symbol->name, '.') || !uwf_symbol_is_named(symbol->name, plugin->symbol))
			continue;
		if (found && found->range.start != symbol->range.start)
			return uwf_error_hint(uwf_error_create("%s has several functions '%s'",
							       plugin->path, plugin->symbol),
					      "Give one's mangled name, such as %s or %s.",
					      found->name, symbol->name);
		found = symbol;
	}
	if (!found)
		return uwf_error_hint(
			uwf_error_create("%s has no function '%s'", plugin->path, plugin->symbol),
			"'nm -C' lists its symbols.");
	free(plugin->symbol);
	plugin->symbol = uwf_alloc_string(found->name);
	plugin->symbol_offset = found->range.start;
	return NULL;
}

static struct uwf_error *examine(struct uwf_plugin *plugin, const char *path, struct needs *needs)
{
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	UWF_TRY(uwf_module_read_path(path, &module));
	UWF_AUTO(uwf_elf_closep) Elf *elf = module ? uwf_elf_open(module) : NULL;
	if (!elf)
		return uwf_error_hint(uwf_error_create("%s is not a shared object", path),
				      "Build it with 'cc -shared -fPIC'.");
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_DYNAMIC)
			note_table(elf, section, &header, needs);
	return plugin->symbol && path == plugin->path ? find_symbol(plugin, module) : NULL;
}

/** NULL if clang has no such file. */
static char *ask_clang(const char *runtime)
{
	const char *named = getenv("UNWINDFUZZ_CLANG");
	UWF_FORMAT(flag, "-print-file-name=libclang_rt.%s.so", runtime);
	UWF_AUTO(uwf_child_deinit) struct uwf_child clang = UWF_CHILD_INIT;
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_child_start(
		&clang, (const char *[]){named ? named : "clang", flag, NULL}, NULL, 0);
	char *path = !err && uwf_child_wait(&clang, COMPILER_PATIENCE_MS)
			     ? uwf_bytes_text(&clang.output)
			     : "";
	if (path[0] == '/')
		path[strcspn(path, "\n")] = '\0';
	return path[0] == '/' && uwf_path_exists(path) ? uwf_alloc_string(path) : NULL;
}

static struct uwf_error *find_clang_runtime(const char *sanitizer, char **path_out)
{
	// Where each target has a folder of runtimes, their names lack the architecture.
	UWF_FORMAT(with_arch, "%s-%s", sanitizer, uwf_arch_host()->name);
	char *path = ask_clang(with_arch);
	if (!path)
		path = ask_clang(sanitizer);
	if (!path)
		return uwf_error_hint(
			uwf_error_create("the target needs clang's %s runtime, which was not found",
					 sanitizer),
			"Run 'apt install clang libclang-rt-dev', or set UNWINDFUZZ_CLANG to the "
			"clang that built it.");
	*path_out = path;
	return NULL;
}

static struct uwf_error *plan_emulation(struct uwf_plugin *plugin, const struct needs *needs)
{
	if (!uwf_emulator_is_for(plugin->arch))
		return uwf_error_hint(uwf_error_create("%s is built for %s, which cannot run here",
						       plugin->path, plugin->arch->name),
				      "Build it for %s.", uwf_arch_host()->name);
	if (needs->asan || (needs->ubsan && !needs->runtime))
		return uwf_error_hint(
			uwf_error_create("the target's sanitizer cannot run under qemu"),
			"Build it with gcc's -fsanitize=undefined or with none, or use an %s "
			"machine.",
			plugin->arch->name);
	UWF_AUTO(uwf_emulator_deinit) struct uwf_emulator emulator;
	UWF_TRY(uwf_emulator_init(&emulator, plugin->arch, !plugin->is_stock));
	UWF_TRY(uwf_emulator_check_loader(&emulator));
	if (needs->ubsan) {
		uwf_strings_add_copy(&plugin->launcher, "env");
		uwf_strings_add_copy(&plugin->launcher, "UBSAN_OPTIONS=" COMMON_OPTIONS);
	}
	for (size_t i = 0; i < emulator.command.count; i++)
		uwf_strings_add_copy(&plugin->launcher, emulator.command.items[i]);
	plugin->prefix = UWF_TAKE(emulator.prefix);
	return NULL;
}

/**
 * A newer ASan reserves 4 TiB just below the worker's libraries, which is where recorded ones often
 * are. Linux starts to map below the room that the stack's limit asks for.
 */
static void plan_room_for_asan(struct uwf_plugin *plugin)
{
	struct rlimit limit;
	UWF_AUTO(uwf_freep) char *prlimit = uwf_program_find("prlimit");
	if (!prlimit || plugin->arch != &uwf_arch_x86_64 || getrlimit(RLIMIT_STACK, &limit) != 0 ||
	    limit.rlim_max < UWF_CLEARING_SIZE)
		return;
	uwf_strings_add_copy(&plugin->launcher, prlimit);
	UWF_STRINGS_PRINTF(&plugin->launcher, "--stack=%" PRIu64 ":", UWF_CLEARING_SIZE);
}

static struct uwf_error *plan_launch(struct uwf_plugin *plugin, struct needs *needs)
{
	if (plugin->arch != uwf_arch_host())
		return plan_emulation(plugin, needs);
	if (!needs->asan && !needs->ubsan)
		return NULL;
	if (!needs->runtime)
		UWF_TRY(find_clang_runtime(needs->asan ? "asan" : "ubsan_standalone",
					   &needs->runtime));
	if (needs->asan)
		plan_room_for_asan(plugin);
	char *words[] = {
		uwf_alloc_string("env"),
		uwf_alloc_string("ASAN_OPTIONS=" ASAN_OPTIONS),
		uwf_alloc_string("UBSAN_OPTIONS=" COMMON_OPTIONS),
		uwf_alloc_format("LD_PRELOAD=%s", needs->runtime),
	};
	for (size_t i = 0; i < UWF_COUNT(words); i++)
		uwf_strings_add(&plugin->launcher, words[i]);
	return NULL;
}

/** dlopen() would search the library path for a name without a slash. */
static struct uwf_error *resolve(const char *path, const char *what, char **path_out)
{
	*path_out = realpath(path, NULL);
	return *path_out ? NULL : uwf_error_from_errno("cannot find the %s %s", what, path);
}

static struct uwf_error *locate_bundled(struct uwf_plugin *plugin,
					const struct uwf_bundled_target *target,
					const struct uwf_arch *arch)
{
	UWF_FORMAT(file, "%s.so", target->name);
	UWF_AUTO(uwf_freep) char *worker_path = NULL;
	UWF_TRY(uwf_program_locate_helper(arch, "worker", &worker_path));
	struct uwf_error *err = uwf_program_locate_helper(arch, file, &plugin->path);
	if (!err || arch == uwf_arch_host())
		return err;
	uwf_error_destroy(err);
	return uwf_error_hint(
		uwf_error_create("%s was not built for %s, which needs the arm64 package %s",
				 target->name, arch->name, target->package),
		"In the source folder, run 'scripts/aarch64-sysroot DIR', set QEMU_LD_PREFIX to "
		"DIR, "
		"and run 'make' again.");
}

/** The last single colon in the file's name, since C++ and Rust names have double ones. */
static char *find_symbol_colon(char *path)
{
	char *found = NULL;
	for (char *at = (char *)uwf_path_name(path); (at = strchr(at, ':')); at += strspn(at, ":"))
		if (at[1] != ':' || !found)
			found = at;
	return found;
}

static struct uwf_error *locate(struct uwf_plugin *plugin, const struct uwf_target_spec *spec)
{
	const char *name = spec->name;
	const struct uwf_bundled_target *bundled = uwf_bundled_target_find(name);
	const struct uwf_arch *arch = spec->library ? uwf_program_arch(spec->library) : spec->arch;
	if (bundled)
		return locate_bundled(plugin, bundled,
				      arch && bundled->native ? arch : uwf_arch_host());
	if (!strchr(name, '/') && !strstr(name, ".so"))
		return uwf_error_hint(
			uwf_error_create("there is no target '%s'", name),
			"'unwindfuzz targets' lists the bundled ones. Give a plug-in by its path.");
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_string(name);
	char *colon = uwf_path_exists(path) ? NULL : find_symbol_colon(path);
	if (colon) {
		*colon = '\0';
		plugin->symbol = uwf_alloc_string(colon + 1);
	}
	return resolve(path, "plug-in", &plugin->path);
}

struct uwf_error *uwf_plugin_init(struct uwf_plugin *plugin, const struct uwf_target_spec *spec)
{
	*plugin = (struct uwf_plugin){.arch = uwf_arch_host()};
	if (uwf_external_command_claims(spec->name))
		return uwf_error_hint(
			uwf_error_create("an unwinder that is another program cannot be used here"),
			"It works with 'replay', 'fuzz', 'sweep' and 'minimize', on this machine.");
	UWF_TRY(uwf_decoder_target_check(spec));
	if (uwf_text_starts(spec->name, UWF_PROGRAM_PREFIX)) {
		plugin->path = uwf_alloc_string(spec->name);
		return NULL;
	}

	if (strcmp(spec->name, UWF_IN_PLACE_TARGET) == 0)
		return uwf_error_hint(
			uwf_error_create("a case's own handler cannot be used here"),
			"Name another target with -t, or use 'fuzz --live' or '--rr'.");
	UWF_TRY(locate(plugin, spec));
	const struct uwf_arch *arch = uwf_program_arch(plugin->path);
	plugin->arch = arch ? arch : plugin->arch;
	if (spec->library)
		UWF_TRY(resolve(spec->library, "library", &plugin->library_path));
	plugin->is_stock = uwf_bundled_target_find(spec->name) && !spec->library;
	struct needs needs = {0};
	struct uwf_error *err = examine(plugin, plugin->path, &needs);
	if (!err && plugin->library_path)
		err = examine(plugin, plugin->library_path, &needs);
	if (!err && !spec->has_runtime)
		err = plan_launch(plugin, &needs);
	free(needs.runtime);
	return err;
}

void uwf_plugin_deinit(struct uwf_plugin *plugin)
{
	free(plugin->path);
	free(plugin->symbol);
	free(plugin->prefix);
	free(plugin->library_path);
	uwf_strings_deinit(&plugin->launcher);
}

const struct uwf_arch *uwf_plugin_other_build(const struct uwf_plugin *plugin,
					      const struct uwf_target_spec *spec,
					      const struct uwf_arch *arch)
{
	const struct uwf_bundled_target *bundled = uwf_bundled_target_find(spec->name);
	// The user's build of the library is for one architecture.
	bool has_one = plugin->is_stock && bundled->native && arch != plugin->arch &&
		       uwf_emulator_is_for(arch);
	return has_one ? arch : NULL;
}

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

void uwf_plugin_describe(const struct uwf_plugin *plugin, const struct uwf_target_spec *spec,
			 struct uwf_control *control)
{
	SET_TEXT(control->symbol, plugin->symbol);
	SET_TEXT(control->own_library_path, plugin->library_path);
	SET_TEXT(control->allowed_calls, spec->allowed_calls);
	control->symbol_offset = plugin->symbol_offset;
}
