#include "capture/step/namer.h"

#include "base/text.h"
#include "capture/process.h"
#include "corpus/elf/symbols.h"
#include "process/proc.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

struct process {
	struct uwf_id key;
	uint64_t epoch;
	/** Its lines of /proc/PID/maps that are code, and what has been looked up under them. */
	struct uwf_bytes code_maps;
	Dwfl *dwfl;
	struct uwf_id_set places;
};

struct place {
	struct uwf_id key;
	struct uwf_branch_location location;
};

static void forget(struct process *process)
{
	dwfl_end(UWF_TAKE(process->dwfl));
	uwf_id_set_clear(&process->places, free);
	uwf_bytes_deinit(&process->code_maps);
}

static void process_destroy(void *process)
{
	forget(process);
	free(process);
}

void uwf_namer_deinit(struct uwf_namer *namer)
{
	uwf_id_set_clear(&namer->processes, process_destroy);
	uwf_names_deinit(&namer->names);
}

static struct uwf_bytes read_code_maps(pid_t tid)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	struct uwf_bytes code = {0};
	for (const char *line = uwf_proc_read(tid, "maps", &text); line && *line;) {
		size_t size = strcspn(line, "\n"), range_size = strcspn(line, " ");
		if (range_size + 3 < size && line[range_size + 3] == 'x')
			uwf_bytes_put(&code, line, size);
		line += size + (line[size] != '\0');
	}
	return code;
}

static void refresh(struct process *process, pid_t tid)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
						 .find_debuginfo = uwf_find_no_debuginfo};
	struct uwf_bytes code = read_code_maps(tid);
	if (strcmp(uwf_bytes_text(&code), uwf_bytes_text(&process->code_maps)) == 0 || !code.size) {
		uwf_bytes_deinit(&code);
		return;
	}
	forget(process);
	process->code_maps = code;
	process->dwfl = dwfl_begin(&callbacks);
	if (!process->dwfl)
		return;
	dwfl_linux_proc_report(process->dwfl, tid);
	dwfl_report_end(process->dwfl, NULL, NULL);
}

static struct uwf_branch_location look_up(struct uwf_names *names, Dwfl *dwfl, uint64_t addr)
{
	struct uwf_branch_location location = {.addr = addr};
	Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, addr) : NULL;
	Dwarf_Addr end = 0;
	const char *path =
		module ? dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL) : NULL;
	if (!path || addr >= end)
		return location;
	location.dso =
		uwf_names_intern_text(names, uwf_text_starts(path, "[vdso") ? "[vdso]" : path);
	GElf_Sym symbol;
	GElf_Off off;
	const char *name = dwfl_module_addrinfo(module, addr, &off, &symbol, NULL, NULL, NULL);
	// A label without a size may be far from the code, as _init is from the PLT.
	if (name && *name && off < symbol.st_size) {
		location.symbol = uwf_names_intern_text(names, name);
		location.symbol_off = off;
	}
	return location;
}

struct uwf_branch_location uwf_namer_locate(struct uwf_namer *namer, pid_t pid, pid_t tid,
					    uint64_t addr)
{
	bool is_new;
	struct process *process = uwf_id_set_get(&namer->processes, uwf_id_of_number((uint64_t)pid),
						 sizeof(*process), &is_new);
	if (is_new || process->epoch != namer->epoch)
		refresh(process, tid);
	process->epoch = namer->epoch;
	struct place *place =
		uwf_id_set_get(&process->places, uwf_id_of_number(addr), sizeof(*place), &is_new);
	if (is_new)
		place->location = look_up(&namer->names, process->dwfl, addr);
	return place->location;
}
