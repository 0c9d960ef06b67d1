#include "corpus/export/core_file.h"

#include "core/view.h"
#include "corpus/export/core_notes.h"
#include "corpus/export/flatten.h"
#include "corpus/export/link_map.h"

#include <string.h>

Elf64_Ehdr uwf_core_file_header(const struct uwf_arch *arch, size_t segment_count)
{
	return (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = arch->machine,
		.e_version = EV_CURRENT,
		.e_phoff = segment_count ? sizeof(Elf64_Ehdr) : 0,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)segment_count,
	};
}

static uint32_t segment_flags(const struct uwf_layout *layout, uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	uint32_t flags = mapping ? mapping->flags : UWF_MAP_WRITE;
	return PF_R | (flags & UWF_MAP_WRITE ? PF_W : 0) | (flags & UWF_MAP_EXEC ? PF_X : 0);
}

/** Appends @bytes to the file, and fills in program header @index for them. */
static void put_segment(struct uwf_bytes *out, size_t index, Elf64_Phdr segment,
			const uint8_t *bytes)
{
	if ((out->size ^ segment.p_vaddr) % UWF_CORE_FILE_ALIGNMENT)
		uwf_bytes_put_u8(out, 0);
	segment.p_offset = out->size;
	memcpy(out->data + sizeof(Elf64_Ehdr) + index * sizeof(segment), &segment, sizeof(segment));
	uwf_bytes_put(out, bytes, segment.p_filesz);
}

struct uwf_error *uwf_core_file_encode(const struct uwf_case *kase,
				       const struct uwf_module_files *files, struct uwf_bytes *out)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory memory = {0};
	uwf_flatten(&view, &memory);
	uwf_link_map_add(&view, files, &memory);
	if (memory.count >= PN_XNUM - 1)
		return uwf_error_hint(
			uwf_error_create("the case has too many pieces of memory for a core file"),
			"Minimize it first.");

	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes notes = {0};
	struct uwf_origin origin =
		kase->origins.count ? kase->origins.items[0] : (struct uwf_origin){0};
	uint32_t pid = origin.pid ? origin.pid : 1;
	uwf_core_notes_put(&view, files, pid, origin.tid ? origin.tid : pid, &notes);

	out->size = 0;
	Elf64_Ehdr header = uwf_core_file_header(view.arch, 1 + memory.count);
	uwf_bytes_put(out, &header, sizeof(header));
	uwf_bytes_extend(out, (1 + memory.count) * sizeof(Elf64_Phdr));
	put_segment(out, 0, (Elf64_Phdr){.p_type = PT_NOTE, .p_filesz = notes.size, .p_align = 4},
		    notes.data);
	for (size_t i = 0; i < memory.count; i++) {
		struct uwf_range range = memory.regions[i].range;
		Elf64_Phdr segment = {.p_type = PT_LOAD,
				      .p_flags = segment_flags(view.layout, range.start),
				      .p_vaddr = range.start,
				      .p_filesz = range.size,
				      .p_memsz = range.size,
				      .p_align = UWF_CORE_FILE_ALIGNMENT};
		put_segment(out, 1 + i, segment, memory.regions[i].bytes);
	}
	return NULL;
}
