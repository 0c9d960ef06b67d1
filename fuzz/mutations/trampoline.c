#include "fuzz/mutations/trampoline.h"

#include "base/text.h"
#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"
#include "core/view.h"

#include <elf.h>
#include <string.h>

enum { SEARCHED_MAX_SIZE = 4 << 20 };

#define SLOT(index) (UWF_X86_64_FRAME_REGS + 8 * (index))
static const uint8_t x86_64_reg_offs[] = {
	[UWF_R8] = SLOT(0),   [UWF_R9] = SLOT(1),   [UWF_R10] = SLOT(2),  [UWF_R11] = SLOT(3),
	[UWF_R12] = SLOT(4),  [UWF_R13] = SLOT(5),  [UWF_R14] = SLOT(6),  [UWF_R15] = SLOT(7),
	[UWF_RDI] = SLOT(8),  [UWF_RSI] = SLOT(9),  [UWF_RBP] = SLOT(10), [UWF_RBX] = SLOT(11),
	[UWF_RDX] = SLOT(12), [UWF_RAX] = SLOT(13), [UWF_RCX] = SLOT(14), [UWF_RSP] = SLOT(15),
	[UWF_RIP] = SLOT(16),
};

static uint64_t x86_64_reg_off(unsigned reg)
{
	return x86_64_reg_offs[reg];
}

static uint64_t aarch64_reg_off(unsigned reg)
{
	return UWF_AARCH64_FRAME_REGS + reg * UWF_WORD_SIZE;
}

static const struct uwf_trampoline trampolines[] = {
	// mov $15, %rax; syscall. Unwinders match these bytes, so every C library has them.
	{EM_X86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 7, UWF_X86_64_FRAME_SIZE,
	 .saved_regs = (UINT64_C(2) << UWF_RIP) - 1, .reg_off = x86_64_reg_off},
	// Only x19 to pc are kept across a call, and so can matter to a caller's frame.
	{EM_AARCH64, UWF_AARCH64_SIGRETURN, UWF_AARCH64_SIGRETURN_SIZE, 4,
	 UWF_AARCH64_FRAME_SIZE + UWF_AARCH64_FRAME_RECORD_SIZE, UWF_AARCH64_LR,
	 (UINT64_C(2) << UWF_AARCH64_PC) - (UINT64_C(1) << 19), aarch64_reg_off, UWF_FPSIMD_HEADER,
	 UWF_AARCH64_FRAME_RECORDS},
};

const struct uwf_trampoline *uwf_trampoline_of(const struct uwf_arch *arch)
{
	return UWF_FIND(item, trampolines, UWF_COUNT(trampolines), item->machine == arch->machine);
}

static bool is_usual_home(const struct uwf_trampoline *trampoline, const char *path)
{
	const char *name = uwf_path_name(path);
	if (trampoline->machine == EM_AARCH64)
		return strcmp(name, "[vdso]") == 0;
	return uwf_text_starts(name, "libc.") || uwf_text_starts(name, "libc-") ||
	       uwf_text_starts(name, "ld-musl");
}

static uint64_t search(const struct uwf_snapshot *snapshot, const struct uwf_trampoline *trampoline,
		       bool at_home)
{
	const struct uwf_layout *layout = snapshot->layout;
	size_t allowance = SEARCHED_MAX_SIZE;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		if (!(mapping->flags & UWF_MAP_EXEC) ||
		    is_usual_home(trampoline, mapping->name) != at_home)
			continue;
		struct uwf_reader code =
			uwf_layout_backing(layout, mapping)
				? uwf_view_unedited_bytes(snapshot, mapping->range.start)
				: (struct uwf_reader){0};
		size_t size = uwf_min(code.size, allowance);
		const uint8_t *found =
			size ? memmem(code.data, size, trampoline->code, trampoline->code_size)
			     : NULL;
		if (found)
			return mapping->range.start + (uint64_t)(found - code.data);
		allowance -= size;
	}
	return 0;
}

uint64_t uwf_trampoline_find(const struct uwf_snapshot *snapshot)
{
	const struct uwf_trampoline *trampoline = uwf_trampoline_of(snapshot->arch);
	if (!trampoline)
		return 0;
	// qemu has it in a page of no file.
	const struct uwf_memory *memory = &snapshot->layout->memory;
	UWF_EACH(region, memory->regions, memory->count)
		if (region->range.size >= trampoline->code_size &&
		    memcmp(region->bytes, trampoline->code, trampoline->code_size) == 0)
			return region->range.start;
	uint64_t addr = search(snapshot, trampoline, true);
	// A static program has its own.
	return addr ? addr : search(snapshot, trampoline, false);
}
