#include "corpus/elf/excerpt.h"

#include "corpus/elf/elf.h"

#include <string.h>

static struct uwf_excerpt *cut(const struct uwf_module *module, const struct uwf_segment *segment,
			       uint64_t addr, uint64_t function_addr)
{
	uint64_t inset = addr - segment->range.start, off = segment->file_off + inset;
	const struct uwf_range *extent = uwf_module_find_extent(module, off);
	if (!extent)
		return NULL;
	uint64_t lead_size = uwf_min(uwf_min(UWF_EXCERPT_LEAD_SIZE, addr - function_addr),
				     uwf_min(inset, off - extent->start));
	uint64_t rest_size =
		uwf_min(UWF_EXCERPT_MAX_SIZE - UWF_EXCERPT_LEAD_SIZE,
			uwf_min(segment->file_size - inset, uwf_range_end(*extent) - off));
	struct uwf_excerpt excerpt = {
		.machine = (uint16_t)uwf_le_load(module->image + offsetof(Elf64_Ehdr, e_machine),
						 sizeof(Elf64_Half)),
		.aligned = addr - lead_size == function_addr,
		.lead_size = (uint8_t)lead_size,
		.size = (uint8_t)(lead_size + rest_size),
	};
	memcpy(excerpt.bytes, module->image + off - lead_size, excerpt.size);
	return uwf_alloc_copy(&excerpt, sizeof(excerpt));
}

struct uwf_excerpt *uwf_module_excerpt(const struct uwf_module *module, uint64_t addr,
				       uint64_t function_addr)
{
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	UWF_EACH(segment, facts.segments, facts.segment_count)
		if (segment->executable && addr - segment->range.start < segment->file_size)
			return cut(module, segment, addr, function_addr);
	return NULL;
}
