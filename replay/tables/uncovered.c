#include "replay/tables/uncovered.h"

#include "base/text.h"
#include "core/cfi/fde.h"
#include "core/view.h"
#include "corpus/elf/symbols.h"

#include <string.h>

enum { ENTRY_MAX_SIZE = 0x80, SYSCALL_STUB_MAX_SIZE = 0x30 };
// A longer stretch with no tables is one tool's output, such as V8's builtins, and so one fault.
enum { FUNCTIONS_MAX_SIZE = 256 << 10 };

struct uwf_instruction uwf_view_decode(const struct uwf_snapshot *view,
				       struct uwf_disassembler *disassembler, uint64_t addr)
{
	struct uwf_reader code = uwf_view_unedited_bytes(view, addr);
	struct uwf_instruction instruction = uwf_disassembler_decode(
		disassembler, code.data, uwf_min(code.size, UWF_INSTRUCTION_MAX_SIZE));
	if (!instruction.size && code.size < UWF_INSTRUCTION_MAX_SIZE)
		uwf_view_note_gap(view, addr + code.size);
	return instruction;
}

struct uwf_range uwf_uncovered_extent(const struct uwf_snapshot *view, uint64_t addr)
{
	struct uwf_range between = uwf_cfi_find_uncovered(view, addr);
	const struct uwf_placement *placement = uwf_layout_find_placement(view->layout, addr);
	const struct uwf_symbol *symbol = uwf_locate_function(view->layout, between.start, addr);
	if (!symbol || between.size > FUNCTIONS_MAX_SIZE ||
	    between.size == uwf_layout_find_mapping(view->layout, addr)->range.size)
		return between;
	uint64_t start = symbol->range.start + placement->bias;
	return uwf_range_between(uwf_max(start, between.start), symbol->range.size > 1
									? start + symbol->range.size
									: uwf_range_end(between));
}

/** glibc leaves the clone call uncovered, since no rule would fit both parent and child. */
static bool is_syscall_stub(const struct uwf_snapshot *view, struct uwf_disassembler *disassembler,
			    struct uwf_range code)
{
	struct uwf_instruction instruction = {.size = 1};
	for (uint64_t addr = code.start; instruction.size && uwf_range_has(code, addr) &&
					 instruction.kind != UWF_INSTRUCTION_SYSCALL;
	     addr += instruction.size)
		instruction = uwf_view_decode(view, disassembler, addr);
	return instruction.kind == UWF_INSTRUCTION_SYSCALL;
}

bool uwf_function_ends_before(const struct uwf_snapshot *view,
			      struct uwf_disassembler *disassembler, uint64_t start, uint64_t addr)
{
	for (uint64_t at = start, farthest = start; at < addr;) {
		struct uwf_instruction instruction = uwf_view_decode(view, disassembler, at);
		bool is_jump = instruction.kind == UWF_INSTRUCTION_JUMP;
		uint64_t target = at + (uint64_t)instruction.distance;
		if (!instruction.size)
			break;
		if (instruction.kind == UWF_INSTRUCTION_BRANCH || (is_jump && target <= addr))
			farthest = uwf_max(farthest, target);
		at += instruction.size;
		if ((is_jump || instruction.kind == UWF_INSTRUCTION_RETURN) && at > farthest)
			return true;
	}
	return false;
}

bool uwf_uncovered_is_stub(const struct uwf_snapshot *view, const struct uwf_startup_stubs *stubs,
			   struct uwf_disassembler *disassembler, uint64_t addr)
{
	struct uwf_location at = uwf_locate(view->layout, addr);
	if (!at.placement)
		return false;
	struct uwf_range between = uwf_cfi_find_uncovered(view, addr);
	uint64_t bias = at.placement->bias;
	const char *module = uwf_path_name(at.placement->path);
	if (uwf_range_has(stubs->init, at.offset) || uwf_range_has(stubs->fini, at.offset) ||
	    uwf_range_has(stubs->plt, at.offset))
		return true;
	static const char *const names[] = {"deregister_tm_clones", "register_tm_clones",
					    "__do_global_dtors_aux", "frame_dummy"};
	if (at.symbol &&
	    UWF_FIND(name, names, UWF_COUNT(names), strcmp(*name, at.symbol->name) == 0))
		return true;
	UWF_EACH(registration, stubs->registrations, stubs->registration_count) {
		uint64_t last_addr = uwf_range_end(*registration) + bias;
		if (uwf_range_has(*registration, at.offset) ||
		    (addr - last_addr < ENTRY_MAX_SIZE &&
		     !uwf_function_ends_before(view, disassembler, last_addr, addr)))
			return true;
	}
	if (uwf_range_has(between, stubs->entry_addr + bias) &&
	    at.offset - stubs->entry_addr < ENTRY_MAX_SIZE &&
	    (!at.symbol || at.symbol->range.start == stubs->entry_addr))
		return true;
	if (strcmp(module, "[vdso]") == 0 && at.symbol)
		return strstr(at.symbol->name, "sigreturn");
	return between.size <= SYSCALL_STUB_MAX_SIZE &&
	       (!at.symbol || strstr(at.symbol->name, "clone")) &&
	       is_syscall_stub(view, disassembler, between);
}
