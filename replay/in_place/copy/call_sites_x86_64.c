#include "replay/in_place/copy/call_sites.h"

#include "core/arch/arch_x86_64.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SYSCALL_SIZE = 2, MOVE_SIZE = 5, COMPARISON_SIZE = 6, JUMP_SIZE = 5 };
enum { MOVE_TO_EAX = 0xb8, JUMP = 0xe9, SHORT_JUMP = 0xeb };
// The places lie far from the module, since mutations aim at the edges of mappings.
enum { PLACE_COUNT = 32, PLACE_DISTANCE = 0x7654000 };

/** An instruction that the trampoline runs in place of the module. */
struct moved {
	size_t before_size, after_size;
};

/** Any bytes that look like a jump count as one. */
static bool is_jumped_to(const uint8_t *page, size_t target_off)
{
	for (size_t off = 1; off + JUMP_SIZE <= UWF_PAGE_SIZE; off++) {
		uint8_t code = page[off];
		if ((code == SHORT_JUMP || (code & 0xf0) == 0x70) &&
		    off + 2 + (size_t)(int8_t)page[off + 1] == target_off)
			return true;
		if ((code == JUMP || (page[off - 1] == 0x0f && (code & 0xf0) == 0x80)) &&
		    off + JUMP_SIZE + (size_t)(int32_t)uwf_le_load(page + off + 1, 4) == target_off)
			return true;
	}
	return false;
}

/** The call ends at @end_off in @page. Both sizes are 0 if nothing can be moved. */
static struct moved choose_moved(const uint8_t *page, size_t end_off, uint64_t number)
{
	if (end_off <= SYSCALL_SIZE + MOVE_SIZE || end_off + COMPARISON_SIZE > UWF_PAGE_SIZE ||
	    memcmp(page + end_off - SYSCALL_SIZE, "\x0f\x05", SYSCALL_SIZE) != 0)
		return (struct moved){0};
	// cmp $VALUE, %rax
	if (memcmp(page + end_off, "\x48\x3d", 2) == 0 && !is_jumped_to(page, end_off))
		return (struct moved){.after_size = COMPARISON_SIZE};
	// mov $NUMBER, %eax, unless a prefix makes it another register.
	const uint8_t *move = page + end_off - SYSCALL_SIZE - MOVE_SIZE;
	if (*move == MOVE_TO_EAX && uwf_le_load(move + 1, 4) == number && (move[-1] & 0xf1) != 0x41)
		return (struct moved){.before_size = MOVE_SIZE};
	return (struct moved){0};
}

/** Returns 0 if there is no room. */
static uint64_t map_trampoline(struct uwf_pages *pages, uint64_t site_addr)
{
	for (uint64_t i = 0; i < PLACE_COUNT; i++) {
		uint64_t distance = (i / 2 + 1) * PLACE_DISTANCE;
		uint64_t addr = uwf_page_floor(site_addr) + (i % 2 ? distance : -distance);
		if (addr >= PLACE_DISTANCE && !uwf_pages_describe(pages, addr) &&
		    !uwf_layout_find_mapping(pages->snapshot->layout, addr) &&
		    !uwf_range_has(pages->snapshot->layout->stack_growth, addr) &&
		    addr - pages->sandbox->stubs_addr >= UWF_STUBS_SPAN &&
		    (uint64_t)UWF_SANDBOX_CALL(
			    pages->sandbox, SYS_mmap, addr, UWF_PAGE_SIZE, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX) == addr)
			return addr;
	}
	return 0;
}

/** Appends an instruction that ends in the distance to @target_addr. @code is for @addr. */
static void put_relative(struct uwf_bytes *code, uint64_t addr, const char *opcode,
			 uint64_t target_addr)
{
	uwf_bytes_put(code, opcode, strlen(opcode));
	uint8_t *distance = uwf_bytes_extend(code, 4);
	uwf_le_store(distance, target_addr - (addr + code->size), 4);
}

/** Returns the address to which the stub comes back. A system call destroys rcx and r11 too. */
static uint64_t write_trampoline(struct uwf_sandbox *sandbox, const struct uwf_call_site *site,
				 struct moved moved, uint64_t call_end_addr)
{
	enum { RETURN_OFF = 32 };
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes code = {0};
	uint64_t addr = site->trampoline_addr;
	uint64_t return_addr = moved.after_size ? addr + RETURN_OFF : call_end_addr;
	uwf_bytes_put(&code, site->original, moved.before_size);
	// lea RETURN(%rip), %rcx; movabs $STUB, %r11; jmp *%r11
	put_relative(&code, addr, "\x48\x8d\x0d", return_addr);
	uwf_bytes_put(&code, "\x49\xbb", 2);
	uwf_le_store(uwf_bytes_extend(&code, UWF_WORD_SIZE),
		     uwf_stub_addr(sandbox, UWF_STUB_ANSWER), UWF_WORD_SIZE);
	uwf_bytes_put(&code, "\x41\xff\xe3", 3);
	while (code.size < RETURN_OFF)
		uwf_bytes_put_u8(&code, UWF_TRAP_BYTE);
	// lea END(%rip), %rcx, as the call leaves it; the comparison; jmp PAST
	put_relative(&code, addr, "\x48\x8d\x0d", call_end_addr);
	uwf_bytes_put(&code, site->original + SYSCALL_SIZE, moved.after_size);
	put_relative(&code, addr, "\xe9", uwf_range_end(site->range));
	uwf_sandbox_write(sandbox, addr, code.data, code.size);
	return return_addr;
}

bool uwf_call_sites_patch(struct uwf_call_sites *sites, struct uwf_pages *pages, uint64_t number)
{
	const struct uwf_layout *layout = pages->snapshot->layout;
	uint64_t *pc = &pages->sandbox->regs.value[UWF_RIP], end_addr = *pc;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, end_addr - 1);
	uint8_t page[UWF_PAGE_SIZE];
	if (sites->count == UWF_CALL_SITES_MAX || !uwf_layout_can_patch(layout, mapping) ||
	    !uwf_sandbox_read(pages->sandbox, uwf_page_floor(end_addr), page, sizeof(page)))
		return false;
	struct moved moved = choose_moved(page, end_addr % UWF_PAGE_SIZE, number);
	struct uwf_call_site site = {
		.range = {end_addr - SYSCALL_SIZE - moved.before_size,
			  moved.after_size ? SYSCALL_SIZE + moved.after_size : moved.before_size}};
	// A trap that has been lifted there would be put back over the jump.
	if (!site.range.size || uwf_traps_find(pages->traps, site.range.start) ||
	    !(site.trampoline_addr = map_trampoline(pages, end_addr)))
		return false;
	memcpy(site.original, page + site.range.start % UWF_PAGE_SIZE, site.range.size);
	*pc = write_trampoline(pages->sandbox, &site, moved, end_addr);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes patch = {0};
	put_relative(&patch, site.range.start, "\xe9", site.trampoline_addr);
	while (patch.size < site.range.size)
		uwf_bytes_put_u8(&patch, UWF_TRAP_BYTE);
	uwf_pages_patch(pages, site.range, patch.data);
	sites->items[sites->count++] = site;
	return true;
}

void uwf_call_sites_restore(struct uwf_call_sites *sites, struct uwf_pages *pages)
{
	while (sites->count) {
		const struct uwf_call_site *site = &sites->items[--sites->count];
		uwf_pages_patch(pages, site->range, site->original);
		UWF_SANDBOX_CALL(pages->sandbox, SYS_munmap, site->trampoline_addr, UWF_PAGE_SIZE);
	}
}
