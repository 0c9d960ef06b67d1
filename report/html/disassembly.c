#include "report/html/disassembly.h"

#include "base/range.h"
#include "base/text.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

// x86 code that is decoded from the middle of an instruction falls into step within a few.
enum { DOUBTFUL_COUNT = 6, UNDECODED_SHOWN_SIZE = 4 };

static void add_line(struct uwf_listing *listing, const cs_insn *instruction)
{
	struct uwf_listing_line *line = &listing->lines[listing->count++];
	line->addr = instruction->address;
	uwf_hex_encode(instruction->bytes, instruction->size, line->hex);
	snprintf(line->mnemonic, sizeof(line->mnemonic), "%s", instruction->mnemonic);
	snprintf(line->operands, sizeof(line->operands), "%s", instruction->op_str);
}

/** Returns false unless the bytes from @start on are whole instructions up to the address. */
static bool add_lead(struct uwf_listing *listing, csh handle, const struct uwf_excerpt *excerpt,
		     uint64_t addr, size_t start)
{
	size_t size = excerpt->lead_size - start;
	cs_insn *decoded = NULL;
	size_t count = cs_disasm(handle, excerpt->bytes + start, size, addr - size, 0, &decoded);
	bool fits = count && decoded[count - 1].address + decoded[count - 1].size == addr;
	bool is_certain = (excerpt->aligned && !start) || excerpt->machine != EM_X86_64;
	size_t first = uwf_max(is_certain ? 0 : DOUBTFUL_COUNT,
			       count - uwf_min(count, UWF_LISTING_BEFORE_MAX));
	for (size_t i = first; fits && i < count; i++)
		add_line(listing, &decoded[i]);
	cs_free(decoded, count);
	return fits;
}

static void add_rest(struct uwf_listing *listing, csh handle, const struct uwf_excerpt *excerpt,
		     uint64_t addr)
{
	const uint8_t *bytes = excerpt->bytes + excerpt->lead_size;
	size_t size = (size_t)(excerpt->size - excerpt->lead_size);
	cs_insn *decoded = NULL;
	size_t count = cs_disasm(handle, bytes, size, addr, 1 + UWF_LISTING_AFTER_MAX, &decoded);
	for (size_t i = 0; i < count; i++)
		add_line(listing, &decoded[i]);
	cs_free(decoded, count);
	if (count)
		return;
	struct uwf_listing_line *line = &listing->lines[listing->count++];
	*line = (struct uwf_listing_line){.addr = addr, .mnemonic = "(not decoded)"};
	uwf_hex_encode(bytes, uwf_min(size, UNDECODED_SHOWN_SIZE), line->hex);
}

void uwf_listing_init(struct uwf_listing *listing, const struct uwf_excerpt *excerpt, uint64_t addr)
{
	bool is_x86 = excerpt->machine == EM_X86_64;
	csh handle;
	listing->count = listing->before_count = 0;
	if ((!is_x86 && excerpt->machine != EM_AARCH64) ||
	    cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_AARCH64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
		    &handle))
		return;
	for (size_t start = 0; start < excerpt->lead_size; start++)
		if (add_lead(listing, handle, excerpt, addr, start))
			break;
	listing->before_count = listing->count;
	add_rest(listing, handle, excerpt, addr);
	cs_close(&handle);
}
