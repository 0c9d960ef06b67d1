#include "capture/walk.h"

#include "base/file.h"
#include "capture/maps_edit.h"
#include "corpus/elf/symbols.h"
#include "corpus/export/core_file.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>

enum { THREAD_ID = 1, FRAMES_MAX = 1 << 20 };

struct uwf_stack_walker {
	const struct uwf_arch *arch;
	const struct uwf_process *process;
	/** All that libdw needs of a core file, which is its architecture. */
	Elf64_Ehdr header;
	Elf *elf;
	Dwfl *dwfl;
	const struct uwf_regs *regs;
	uwf_stack_visitor *visit;
	void *context;
	size_t frame_count;
};

static pid_t next_thread(Dwfl *dwfl, void *walker, void **thread_data)
{
	(void)dwfl;
	if (*thread_data)
		return 0;
	*thread_data = walker;
	return THREAD_ID;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word_out, void *context)
{
	(void)dwfl;
	const struct uwf_stack_walker *walker = context;
	uint8_t bytes[UWF_WORD_SIZE] = {0};
	size_t size = walker->process->read(walker->process->context, addr, bytes, sizeof(bytes));
	*word_out = uwf_le_load(bytes, sizeof(bytes));
	return size == sizeof(bytes);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct uwf_stack_walker *walker = context;
	const struct uwf_arch *arch = walker->arch;
	dwfl_thread_state_register_pc(thread, walker->regs->value[arch->pc_reg]);
	return dwfl_thread_state_registers(thread, 0, arch->dwarf_reg_count, walker->regs->value);
}

struct uwf_stack_walker *uwf_stack_walker_create(const struct uwf_arch *arch,
						 const struct uwf_process *process,
						 const struct uwf_maps *maps,
						 const struct uwf_layout *layout)
{
	static const Dwfl_Callbacks files = {.find_debuginfo = uwf_find_no_debuginfo};
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};
	struct uwf_stack_walker *walker = uwf_alloc(1, sizeof(*walker));
	*walker = (struct uwf_stack_walker){.arch = arch,
					    .process = process,
					    .header = uwf_core_file_header(arch, 0),
					    .dwfl = dwfl_begin(&files)};
	walker->elf = elf_memory((char *)&walker->header, sizeof(walker->header));
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		const struct uwf_maps_entry *entry = uwf_maps_find(maps, placement->range.start);
		int fd = entry && entry->inode ? process->open_file(process->context, entry) : -1;
		if (fd >= 0 && !dwfl_report_elf(walker->dwfl, placement->path, placement->path, fd,
						placement->bias, true))
			uwf_fd_close(&fd);
	}
	dwfl_report_end(walker->dwfl, NULL, NULL);
	dwfl_attach_state(walker->dwfl, walker->elf, THREAD_ID, &threads, walker);
	return walker;
}

void uwf_stack_walker_destroy(struct uwf_stack_walker *walker)
{
	if (!walker)
		return;
	dwfl_end(walker->dwfl);
	elf_end(walker->elf);
	free(walker);
}

/** Where there is none, libdw guesses from the frame pointer, and may step over a signal frame. */
static bool has_unwind_table(Dwfl *dwfl, uint64_t pc)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, pc);
	Dwarf_Addr bias;
	Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	Dwarf_Frame *rules = NULL;
	bool found = table && dwarf_cfi_addrframe(table, pc - bias, &rules) == 0;
	free(rules);
	return found;
}

static int visit_frame(Dwfl_Frame *frame, void *context)
{
	struct uwf_stack_walker *walker = context;
	Dwarf_Addr pc;
	Dwarf_Word sp;
	if (!dwfl_frame_pc(frame, &pc, NULL) ||
	    dwfl_frame_reg(frame, walker->arch->sp_reg, &sp) != 0)
		return DWARF_CB_ABORT;
	bool is_caller = walker->frame_count++;
	bool goes_on = walker->visit(walker->context, pc, sp) && walker->frame_count < FRAMES_MAX &&
		       has_unwind_table(walker->dwfl, pc - is_caller);
	return goes_on ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool uwf_stack_walk(struct uwf_stack_walker *walker, const struct uwf_regs *regs,
		    uwf_stack_visitor *visit, void *context)
{
	walker->regs = regs;
	walker->visit = visit;
	walker->context = context;
	walker->frame_count = 0;
	return dwfl_getthread_frames(walker->dwfl, THREAD_ID, visit_frame, walker) == 0;
}
