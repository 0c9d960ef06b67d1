#include "corpus/export/core_notes.h"

#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"
#include "core/arch/xstate.h"
#include "core/view.h"

#include <stdio.h>
#include <string.h>

// Offsets in struct elf_prstatus and struct elf_prpsinfo, which all 64-bit architectures share.
enum { STATUS_SIGNAL = 12, STATUS_TID = 32, STATUS_REGS = 112, STATUS_TAIL_SIZE = 8 };
enum { INFO_PID = 24, INFO_COMMAND = 56, INFO_SIZE = 136 };

static void put_padded(struct uwf_bytes *out, const void *data, size_t size)
{
	uwf_bytes_put(out, data, size);
	while (out->size % 4)
		uwf_bytes_put_u8(out, 0);
}

static void put_note(struct uwf_bytes *out, const char *owner, uint32_t type, const void *data,
		     size_t size)
{
	uwf_bytes_put_u32(out, (uint32_t)strlen(owner) + 1);
	uwf_bytes_put_u32(out, (uint32_t)size);
	uwf_bytes_put_u32(out, type);
	put_padded(out, owner, strlen(owner) + 1);
	put_padded(out, data, size);
}

/** Reading a struct whose words hold their own indices tells where each register goes. */
static size_t find_register_slots(const struct uwf_arch *arch, struct uwf_regs *slots)
{
	uint8_t words[UWF_REG_MAX * UWF_WORD_SIZE];
	size_t count = 0;
	do
		uwf_le_store(words + count * UWF_WORD_SIZE, count, UWF_WORD_SIZE);
	while (!arch->parse_user_regs(uwf_reader_over(words, ++count * UWF_WORD_SIZE), slots) &&
	       count < UWF_REG_MAX);
	return count;
}

static void put_status(const struct uwf_snapshot *view, uint32_t tid, struct uwf_bytes *out)
{
	uint8_t status[STATUS_REGS + UWF_REG_MAX * UWF_WORD_SIZE + STATUS_TAIL_SIZE] = {0};
	uwf_le_store(status, view->signal, 4);
	uwf_le_store(status + STATUS_SIGNAL, view->signal, 2);
	uwf_le_store(status + STATUS_TID, tid, 4);
	struct uwf_regs slots = {0};
	size_t count = find_register_slots(view->arch, &slots);
	for (unsigned reg = 0; reg < view->arch->reg_count; reg++)
		if (uwf_regs_has(&slots, reg))
			uwf_le_store(status + STATUS_REGS + slots.value[reg] * UWF_WORD_SIZE,
				     view->regs.value[reg], UWF_WORD_SIZE);
	put_note(out, "CORE", NT_PRSTATUS, status,
		 STATUS_REGS + count * UWF_WORD_SIZE + STATUS_TAIL_SIZE);
}

static void put_info(const struct uwf_layout *layout, size_t program, uint32_t pid,
		     struct uwf_bytes *out)
{
	char info[INFO_SIZE] = {0};
	const char *path = layout->placement_count ? layout->placements[program].path : "";
	uwf_le_store((uint8_t *)info + INFO_PID, pid, 4);
	snprintf(info + INFO_COMMAND, INFO_SIZE - INFO_COMMAND, "%s", path);
	put_note(out, "CORE", NT_PRPSINFO, info, sizeof(info));
}

static void put_pair(struct uwf_bytes *out, uint64_t first, uint64_t second)
{
	uwf_bytes_put_u64(out, first);
	uwf_bytes_put_u64(out, second);
}

static void put_auxv(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		     struct uwf_bytes *out)
{
	enum { AARCH64_FP_ASIMD_PACA = 3 | 1 << 30 };
	const struct uwf_layout *layout = view->layout;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes auxv = {0};
	if (view->arch == &uwf_arch_aarch64)
		put_pair(&auxv, AT_HWCAP, AARCH64_FP_ASIMD_PACA);
	put_pair(&auxv, AT_PAGESZ, UWF_PAGE_SIZE);
	if (files->count && files->items[files->program_index].entry_addr) {
		const struct uwf_module_file *program = &files->items[files->program_index];
		uint64_t bias = layout->placements[files->program_index].bias;
		put_pair(&auxv, AT_PHDR, bias + program->facts.phdr_addr);
		put_pair(&auxv, AT_PHENT, sizeof(Elf64_Phdr));
		put_pair(&auxv, AT_PHNUM, program->facts.phdr_count);
		put_pair(&auxv, AT_ENTRY, bias + program->entry_addr);
	}
	for (size_t i = 0; i < files->count; i++)
		if (strcmp(layout->placements[i].path, "[vdso]") == 0 &&
		    files->items[i].facts.segment_count)
			put_pair(&auxv, AT_SYSINFO_EHDR, layout->placements[i].range.start);
	put_pair(&auxv, AT_NULL, 0);
	put_note(out, "CORE", NT_AUXV, auxv.data, auxv.size);
}

static void put_files(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		      struct uwf_bytes *out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes note = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	uint64_t count = 0;
	put_pair(&note, 0, UWF_PAGE_SIZE);
	UWF_EACH(mapping, view->layout->mappings, view->layout->mapping_count) {
		const char *path = mapping->placement == UWF_NO_PLACEMENT
					   ? NULL
					   : files->items[mapping->placement].path;
		if (!path || uwf_edits_unmap(view->edits, mapping->range.start))
			continue;
		put_pair(&note, mapping->range.start, uwf_range_end(mapping->range));
		uwf_bytes_put_u64(&note, mapping->file_off / UWF_PAGE_SIZE);
		uwf_bytes_put(&names, path, strlen(path) + 1);
		count++;
	}
	uwf_le_store(note.data, count, UWF_WORD_SIZE);
	uwf_bytes_put(&note, names.data, names.size);
	put_note(out, "CORE", NT_FILE, note.data, note.size);
}

/** gdb before version 14 knows only Intel's offsets, and rejects an area of another size. */
static void put_xsave(struct uwf_reader given, struct uwf_bytes *out)
{
	enum { MASKS_OFF = 1088, MASKS_SIZE = 64, SIZE = 2688, UP_TO_AVX = 0x07, AVX512 = 0xe0 };
	uint8_t area[SIZE] = {0};
	memcpy(area, given.data, UWF_XSAVE_YMM_END);
	// The mask registers and the two parts of the zmm registers follow one another.
	struct uwf_xstate_lane lane;
	bool has_zmm = uwf_xstate_find_lane(&uwf_arch_x86_64, given, 0, 2, &lane) &&
		       lane.off - MASKS_SIZE + (SIZE - MASKS_OFF) <= given.size;
	if (has_zmm)
		memcpy(area + MASKS_OFF, given.data + lane.off - MASKS_SIZE, SIZE - MASKS_OFF);
	uint64_t components = UP_TO_AVX | (has_zmm ? AVX512 : 0);
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, components, 8);
	uwf_le_store(area + UWF_XSAVE_HEADER, area[UWF_XSAVE_HEADER] & components, 8);
	put_note(out, "LINUX", NT_X86_XSTATE, area, has_zmm ? SIZE : UWF_XSAVE_YMM_END);
}

static void put_xstate(const struct uwf_snapshot *view, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes edited = {0};
	const struct uwf_bytes *xstate =
		uwf_view_edit_xstate(view, &edited) ? &edited : &view->xstate;
	if (view->arch != &uwf_arch_x86_64 || xstate->size < UWF_XSAVE_HEADER)
		return;
	put_note(out, "CORE", NT_FPREGSET, xstate->data, UWF_XSAVE_HEADER);
	if (xstate->size >= UWF_XSAVE_YMM_END)
		put_xsave(uwf_reader_over(xstate->data, xstate->size), out);
}

void uwf_core_notes_put(const struct uwf_snapshot *view, const struct uwf_module_files *files,
			uint32_t pid, uint32_t tid, struct uwf_bytes *out)
{
	put_status(view, tid, out);
	put_info(view->layout, files->program_index, pid, out);
	if (view->has_siginfo)
		put_note(out, "CORE", NT_SIGINFO, view->siginfo, UWF_SIGINFO_SIZE);
	put_auxv(view, files, out);
	put_files(view, files, out);
	put_xstate(view, out);
	// Without these and HWCAP_PACA, a debugger leaves the signatures on return addresses.
	const uint64_t masks[] = {UWF_AARCH64_SIGNATURE_MASK, UWF_AARCH64_SIGNATURE_MASK};
	if (view->arch == &uwf_arch_aarch64)
		put_note(out, "LINUX", NT_ARM_PAC_MASK, masks, sizeof(masks));
}
