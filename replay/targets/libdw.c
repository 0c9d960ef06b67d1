// The system's elfutils, reading a snapshot through callbacks as perf and systemd-coredump use it.
#include "unwindfuzz.h"

#include <elfutils/libdwfl.h>
#include <string.h>

enum { THREAD_ID = 1, SESSION_COUNT = 64, REGS_MAX = 64, PAUTH_MASK_REG = -2 };

/** A Dwfl holds the unwind tables that it has parsed, so there is one for each set of modules. */
struct session {
	uint64_t modules_key;
	Dwfl *dwfl;
	/** Tells libdw the architecture, even if no module has its header. */
	Elf64_Ehdr header;
	Elf *header_elf;
};

static struct session sessions[SESSION_COUNT], *running;
static size_t next_victim;
static const struct uwf_snapshot *current;

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr start,
		    char **path_out, Elf **elf_out)
{
	(void)module, (void)user_data, (void)name, (void)path_out;
	struct uwf_module_info info = {.size = sizeof(info)};
	for (size_t i = 0; uwf_snapshot_module(current, i, &info); i++)
		if (info.start_addr == start)
			*elf_out = elf_memory(info.image, info.image_size);
	return -1;
}

static int find_no_debuginfo(Dwfl_Module *module, void **user_data, const char *name,
			     Dwarf_Addr start, const char *path, const char *link, GElf_Word crc,
			     char **path_out)
{
	(void)module, (void)user_data, (void)name, (void)start;
	(void)path, (void)link, (void)crc, (void)path_out;
	return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *data, void **thread_data)
{
	(void)data;
	if (*thread_data)
		return 0;
	*thread_data = dwfl;
	return THREAD_ID;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word_out, void *data)
{
	(void)dwfl, (void)data;
	return uwf_snapshot_read(current, addr, word_out, sizeof(*word_out)) == UWF_MEM_PRESENT;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
	(void)data;
	Dwarf_Word values[REGS_MAX];
	unsigned count = uwf_snapshot_reg_count(current);
	for (unsigned i = 0; i < count; i++)
		values[i] = uwf_snapshot_reg(current, i);
	// Which bits of a return address are its signature. Before 0.192, libdw refuses this.
	if (uwf_snapshot_machine(current) == EM_AARCH64)
		dwfl_thread_state_registers(thread, PAUTH_MASK_REG, 1,
					    &(Dwarf_Word){UINT64_C(0x7f) << 48});
	dwfl_thread_state_register_pc(thread, uwf_snapshot_pc(current));
	return dwfl_thread_state_registers(thread, 0, count, values);
}

static void open_session(struct session *session)
{
	static const Dwfl_Callbacks files = {.find_elf = find_elf,
					     .find_debuginfo = find_no_debuginfo};
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};
	session->dwfl = dwfl_begin(&files);
	struct uwf_module_info info = {.size = sizeof(info)};
	for (size_t i = 0; uwf_snapshot_module(current, i, &info); i++)
		dwfl_report_module(session->dwfl, info.path, info.start_addr, info.end_addr);
	dwfl_report_end(session->dwfl, NULL, NULL);
	session->header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = uwf_snapshot_machine(current),
		.e_version = EV_CURRENT,
	};
	session->header_elf = elf_memory((char *)&session->header, sizeof(session->header));
	dwfl_attach_state(session->dwfl, session->header_elf, THREAD_ID, &threads, NULL);
}

static void choose_session(void)
{
	uint64_t key = uwf_snapshot_modules_key(current);
	for (running = sessions; running < sessions + SESSION_COUNT; running++)
		if (running->dwfl && running->modules_key == key)
			return;
	running = &sessions[next_victim++ % SESSION_COUNT];
	dwfl_end(running->dwfl);
	elf_end(running->header_elf);
	*running = (struct session){.modules_key = key};
	open_session(running);
}

static int visit(Dwfl_Frame *frame, void *sp_number)
{
	Dwarf_Addr pc;
	Dwarf_Word sp = 0;
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	if (dwfl_frame_reg(frame, *(unsigned *)sp_number, &sp) != 0)
		sp = 0;
	return uwf_frame_report(pc, sp) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(const struct uwf_snapshot *snapshot)
{
	unsigned sp_number = uwf_snapshot_machine(snapshot) == EM_X86_64 ? 7 : 31;
	current = snapshot;
	choose_session();
	dwfl_getthread_frames(running->dwfl, THREAD_ID, visit, &sp_number);
}

/** The session may be half built, so it is left behind, not freed. */
static void reset(void)
{
	if (running && running < sessions + SESSION_COUNT)
		memset(running, 0, sizeof(*running));
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "libdw",
	.library = "libdw.so.1",
	.flags = UWF_TARGET_STATELESS | UWF_TARGET_NEEDS_CFI,
	.unwind = unwind,
	.reset = reset,
};
