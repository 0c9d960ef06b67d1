#include "corpus/elf/sources.h"

#include "base/file.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"

#include <elfutils/debuginfod.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

struct debug_module {
	struct uwf_id key;
	Dwfl *dwfl;
	/** NULL if no file was found. */
	Dwfl_Module *module;
};

static void debug_module_destroy(void *module)
{
	dwfl_end(((struct debug_module *)module)->dwfl);
	free(module);
}

void uwf_sources_deinit(struct uwf_sources *sources)
{
	uwf_id_set_clear(&sources->modules, debug_module_destroy);
}

static int open_build(const char *path, const char *build_id)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	UWF_AUTO(uwf_freep) char *own_id = fd < 0 ? NULL : uwf_elf_read_build_id(fd);
	if (own_id && strcmp(own_id, build_id) != 0)
		uwf_fd_close(&fd);
	return fd;
}

/** For a module whose own file is not on this machine. */
static int open_debug_file(const char *build_id)
{
	if (strlen(build_id) < 4 || build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	UWF_FORMAT(path, "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	int fd = open_build(path, build_id);
	debuginfod_client *client = fd < 0 && getenv("DEBUGINFOD_URLS") ? debuginfod_begin() : NULL;
	if (client) {
		fd = debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
		debuginfod_end(client);
	}
	return fd;
}

static void open_module(struct debug_module *debug, const char *path, const char *build_id)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
	int fd = open_build(path, build_id);
	if (fd < 0)
		fd = open_debug_file(build_id);
	if (fd >= 0 && (debug->dwfl = dwfl_begin(&callbacks))) {
		debug->module = dwfl_report_elf(debug->dwfl, path, path, fd, 0, true);
		dwfl_report_end(debug->dwfl, NULL, NULL);
	}
	// A module keeps its descriptor.
	if (!debug->module)
		uwf_fd_close(&fd);
}

/** Clang leaves out the index of addresses, by which alone older libdw finds a unit. */
static Dwarf_Line *find_line(Dwfl_Module *module, uint64_t offset)
{
	Dwarf_Addr bias = 0;
	Dwarf_Die *unit = dwfl_module_addrdie(module, offset, &bias);
	if (!unit || dwarf_haspc(unit, offset - bias) <= 0)
		for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias)) &&
				  dwarf_haspc(unit, offset - bias) <= 0;)
			continue;
	return unit ? dwarf_getsrc_die(unit, offset - bias) : NULL;
}

struct uwf_source_place uwf_sources_find(struct uwf_sources *sources, const char *path,
					 const char *build_id, uint64_t offset)
{
	UWF_FORMAT(key, "%s %s", build_id ? build_id : "", path);
	bool is_new;
	struct debug_module *debug = uwf_id_set_get(&sources->modules, uwf_digest(key, strlen(key)),
						    sizeof(*debug), &is_new);
	if (is_new)
		open_module(debug, path, build_id ? build_id : "");
	struct uwf_source_place place = {0};
	if (!debug->module)
		return place;
	GElf_Sym symbol;
	GElf_Off inside;
	const char *name =
		dwfl_module_addrinfo(debug->module, offset, &inside, &symbol, NULL, NULL, NULL);
	if (name && inside < symbol.st_size)
		place.symbol = name;
	Dwarf_Line *line = find_line(debug->module, offset);
	if (line && dwarf_lineno(line, &place.line) == 0)
		place.file = dwarf_linesrc(line, NULL, NULL);
	return place;
}
