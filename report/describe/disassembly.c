#include "report/describe/disassembly.h"

#include "base/range.h"
#include "base/text.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#if CS_NEXT_VERSION < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

// x86 code that is decoded from the middle of an instruction falls into step within a few.
enum { DOUBTFUL_COUNT = 6, UNDECODED_SHOWN_SIZE = 4, INSTRUCTION_MAX_SIZE = 15 };

static bool open_decoder(uint16_t machine, csh *handle_out)
{
	bool is_x86 = machine == EM_X86_64;
	return (is_x86 || machine == EM_AARCH64) &&
	       !cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_AARCH64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
			handle_out);
}

static void set_line(struct uwf_listing_line *line, const cs_insn *instruction)
{
	line->addr = instruction->address;
	line->size = instruction->size;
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
		set_line(&listing->lines[listing->count++], &decoded[i]);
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
		set_line(&listing->lines[listing->count++], &decoded[i]);
	cs_free(decoded, count);
	if (count)
		return;
	struct uwf_listing_line *line = &listing->lines[listing->count++];
	*line = (struct uwf_listing_line){.addr = addr, .mnemonic = "(not decoded)"};
	uwf_hex_encode(bytes, uwf_min(size, UNDECODED_SHOWN_SIZE), line->hex);
}

void uwf_listing_init(struct uwf_listing *listing, const struct uwf_excerpt *excerpt, uint64_t addr)
{
	csh handle;
	listing->count = listing->before_count = 0;
	if (!open_decoder(excerpt->machine, &handle))
		return;
	for (size_t start = 0; start < excerpt->lead_size; start++)
		if (add_lead(listing, handle, excerpt, addr, start))
			break;
	listing->before_count = listing->count;
	add_rest(listing, handle, excerpt, addr);
	cs_close(&handle);
}

/** Returns false unless a whole instruction lies from @addr up to at most @end. */
static bool decode_one(csh handle, const struct uwf_snapshot *view, uint64_t addr, uint64_t end,
		       uint64_t bias, struct uwf_listing_line *line)
{
	uint8_t bytes[INSTRUCTION_MAX_SIZE];
	size_t size = 0;
	while (size < uwf_min(sizeof(bytes), end - addr) &&
	       uwf_snapshot_read(view, addr + size, &bytes[size], 1) == UWF_MEM_PRESENT)
		size++;
	cs_insn *decoded = NULL;
	size_t count = size ? cs_disasm(handle, bytes, size, addr - bias, 1, &decoded) : 0;
	if (count)
		set_line(line, decoded);
	line->addr = addr;
	cs_free(decoded, count);
	return count;
}

struct uwf_listing_line *uwf_disassemble(const struct uwf_snapshot *view, struct uwf_range range,
					 uint64_t anchor, uint64_t bias, size_t *count_out)
{
	struct uwf_listing_line *lines = NULL, line;
	size_t count = 0;
	csh handle;
	*count_out = 0;
	if (!open_decoder(view->arch->machine, &handle))
		return NULL;
	for (uint64_t addr = range.start; uwf_range_has(range, addr);) {
		if (decode_one(handle, view, addr, addr < anchor ? anchor : uwf_range_end(range),
			       bias, &line)) {
			*UWF_APPEND(lines, count) = line;
			addr += line.size;
		} else if (addr < anchor) {
			addr = anchor;
		} else {
			break;
		}
	}
	cs_close(&handle);
	*count_out = count;
	return lines;
}
