#include "replay/in_place/source/handler_case.h"

#include "base/text.h"
#include "capture/stacks.h"
#include "core/arch/arch_x86_64.h"
#include "corpus/digest.h"
#include "corpus/elf/symbols.h"
#include "replay/in_place/copy/delivery.h"
#include "replay/in_place/copy/traps.h"
#include "replay/in_place/source/libraries.h"
#include "replay/in_place/source/walkers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// AMX makes the largest frames, at under 12 KiB.
enum { FRAME_MAX_SIZE = 32 << 10 };

void uwf_handler_cases_init(struct uwf_handler_cases *cases, const char *frames_option)
{
	*cases = (struct uwf_handler_cases){.placer.kept_modules = &cases->modules,
					    .frames_option = frames_option};
}

void uwf_handler_cases_deinit(struct uwf_handler_cases *cases)
{
	uwf_placer_deinit(&cases->placer);
	uwf_module_set_deinit(&cases->modules);
}

/** glibc's __errno_location() starts by loading errno's distance from the thread pointer. */
static uint64_t find_errno(const struct uwf_snapshot *snapshot, const struct uwf_process *process)
{
	static const uint8_t load_rax[] = {0x48, 0x8b, 0x05};
	const struct uwf_placement *libc = uwf_layout_find_libc(snapshot->layout);
	if (libc)
		uwf_module_index(libc->module);
	for (size_t i = 0; libc && i < libc->module->symbols.count; i++) {
		const struct uwf_symbol *symbol = &libc->module->symbols.items[i];
		if (strcmp(symbol->name, "__errno_location") != 0)
			continue;
		uint8_t code[16] = {0};
		uint64_t addr = libc->bias + symbol->range.start, distance;
		// The process itself may have a breakpoint there.
		uwf_snapshot_read(snapshot, addr, code, sizeof(code));
		const uint8_t *found = memmem(code, sizeof(code) - 4, load_rax, sizeof(load_rax));
		if (!found)
			break;
		addr += (uint64_t)(found + 7 - code + (int32_t)uwf_le_load(found + 3, 4));
		if (process->read(process->context, addr, (uint8_t *)&distance, sizeof(distance)))
			return snapshot->regs.value[UWF_FS_BASE] + distance;
	}
	return 0;
}

static void name_handler(const struct uwf_layout *layout, struct uwf_handler_entry *entry)
{
	struct uwf_location location = uwf_locate(layout, entry->handler_addr);
	if (location.symbol)
		snprintf(entry->name, sizeof(entry->name), "%s", location.symbol->name);
	else if (location.placement)
		snprintf(entry->name, sizeof(entry->name), "%s+0x%" PRIx64,
			 uwf_path_name(location.placement->path), location.offset);
	else
		snprintf(entry->name, sizeof(entry->name), "generated-code");
}

void uwf_handler_entry_look_up(struct uwf_handler_entry *entry, const struct uwf_snapshot *snapshot,
			       const struct uwf_process *process, const char *frames_option)
{
	entry->errno_addr = find_errno(snapshot, process);
	entry->walkers = uwf_walkers_find(snapshot->layout, frames_option);
	name_handler(snapshot->layout, entry);
}

bool uwf_handler_cases_read(struct uwf_handler_cases *cases, const struct uwf_process *process,
			    uint64_t pc, uint64_t sp, struct uwf_snapshot *snapshot,
			    struct uwf_handler_entry *entry)
{
	uint8_t buf[FRAME_MAX_SIZE];
	struct uwf_reader bytes =
		uwf_reader_over(buf, process->read(process->context, sp, buf, sizeof(buf)));
	struct uwf_signal_frame frame;
	if (!snapshot->arch->parse_signal_frame(bytes, sp, &frame) ||
	    !uwf_layout_link(snapshot->layout, &cases->modules))
		return false;
	snapshot->regs.known &= UINT64_C(1) << UWF_FS_BASE;
	for (unsigned reg = 0; reg < snapshot->arch->reg_count; reg++)
		if (reg != UWF_FS_BASE)
			snapshot->regs.value[reg] = 0;
	snapshot->delivered_regs = (struct uwf_regs){0};
	uwf_snapshot_take_signal_frame(snapshot, &frame);
	uwf_memory_deinit(&snapshot->memory);
	uwf_stacks_capture(snapshot, process);

	entry->handler_addr = pc;
	entry->restorer_addr = uwf_reader_peek(bytes, 0, UWF_WORD_SIZE);
	entry->interrupted_mask = uwf_reader_peek(bytes, UWF_FRAME_MASK_OFF, UWF_WORD_SIZE);
	entry->switches_stack = uwf_range_has(frame.signal_stack, sp) &&
				!uwf_range_has(frame.signal_stack, uwf_snapshot_sp(snapshot));
	uwf_handler_entry_look_up(entry, snapshot, process, cases->frames_option);
	struct uwf_loader loader;
	uwf_libraries_find_unloadable(snapshot->layout, process, pc, &loader);
	if (loader.library_count)
		uwf_loader_put(&loader, snapshot);
	return true;
}

struct uwf_case *uwf_handler_cases_finish(struct uwf_snapshot *snapshot,
					  const struct uwf_handler_entry *entry,
					  const struct uwf_origin *origin)
{
	uwf_handler_entry_put(entry, snapshot);
	uwf_snapshot_seal(snapshot);
	struct uwf_case *kase = uwf_case_create(snapshot);
	uwf_origins_add(&kase->origins, origin);
	return kase;
}
