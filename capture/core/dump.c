#include "capture/core/dump.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/initial_sp.h"
#include "capture/maps_edit.h"
#include "corpus/digest.h"
#include "corpus/export/core_file.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Offsets in the 64-bit `struct elf_prstatus` and `struct elf_prpsinfo`.
enum { STATUS_SIGNAL = 12, STATUS_BLOCKED = 24, STATUS_TID = 32, STATUS_REGS = 112, INFO_PID = 24 };
enum { STATUS_TAIL_SIZE = 8, FILE_ENTRY_SIZE = 24 };
enum { NOTES_MAX_SIZE = 1 << 30, SEGMENTS_MAX = 1 << 22, VECTORS_MAX_SIZE = 8 << 20 };

#define COPY_HINT \
	"Copy the core again, or dump it again with room on the disk and 'ulimit -c unlimited'."

/** Notes that describe mappings. They are parsed after all segments are known. */
struct late_notes {
	struct uwf_reader files, auxv;
};

bool uwf_core_is_header(const uint8_t header[EI_NIDENT + 2])
{
	uint64_t type = uwf_le_load(header + EI_NIDENT, 2);
	return memcmp(header, ELFMAG, SELFMAG) == 0 &&
	       type == (header[EI_DATA] == ELFDATA2MSB ? ET_CORE << 8 : ET_CORE);
}

size_t uwf_core_read(const struct uwf_core *core, uint64_t addr, uint8_t *buf, size_t size)
{
	if (uwf_range_has(core->withheld, addr))
		return 0;
	if (addr < core->withheld.start)
		size = uwf_min(size, core->withheld.start - addr);
	size_t done = 0;
	while (done < size) {
		const struct uwf_core_load *load =
			uwf_range_find(core->loads, core->load_count, sizeof(*load), addr + done);
		if (!load)
			break;
		uint64_t skipped = addr + done - load->range.start;
		size_t part = uwf_min(size - done, load->range.size - skipped);
		if (!uwf_fd_read_at(core->fd, buf + done, part, load->file_off + skipped))
			break;
		done += part;
	}
	return done;
}

static void note_thread(struct uwf_core *core, struct uwf_reader status)
{
	struct uwf_core_thread thread = {
		.tid = (uint32_t)uwf_reader_peek(status, STATUS_TID, 4),
		.blocked = uwf_reader_peek(status, STATUS_BLOCKED, 8),
	};
	// Each thread's note repeats the first thread's signal. A debugger attaches with SIGSTOP.
	uint64_t signal = uwf_reader_peek(status, STATUS_SIGNAL, 2);
	if (!core->thread_count && signal <= UWF_SIGNAL_MAX && signal != SIGSTOP)
		thread.signal = (uint32_t)signal;
	struct uwf_reader regs =
		uwf_reader_slice(status, STATUS_REGS, status.size - STATUS_REGS - STATUS_TAIL_SIZE);
	// A thread without registers is still listed, since the next notes belong to it.
	core->arch->parse_user_regs(regs, &thread.regs);
	*UWF_APPEND(core->threads, core->thread_count) = thread;
}

static void take_note(struct uwf_core *core, uint32_t type, struct uwf_reader body,
		      struct late_notes *late)
{
	struct uwf_core_thread *thread =
		core->thread_count ? &core->threads[core->thread_count - 1] : NULL;
	if (type == NT_PRSTATUS)
		note_thread(core, body);
	else if (type == NT_PRPSINFO)
		core->pid = (uint32_t)uwf_reader_peek(body, INFO_PID, 4);
	else if (type == NT_FILE)
		late->files = body;
	else if (type == NT_AUXV)
		late->auxv = body;
	else if (!thread || body.size > UWF_XSTATE_MAX_SIZE)
		return;
	else if (type == NT_SIGINFO && body.size == UWF_SIGINFO_SIZE && thread->signal &&
		 uwf_reader_peek(body, 0, 4) == thread->signal)
		thread->siginfo = body;
	else if (type == core->arch->xstate_note || (type == NT_FPREGSET && !thread->xstate.size))
		thread->xstate = body;
	for (size_t i = 0; thread && i < UWF_MORE_NOTE_COUNT; i++)
		if (type && type == core->arch->more_notes[i])
			thread->more[i] = body;
}

static void read_notes(struct uwf_core *core, struct uwf_range held, struct late_notes *late)
{
	Elf_Data *data =
		elf_getdata_rawchunk(core->elf, (int64_t)held.start, held.size, ELF_T_NHDR);
	if (!data || !data->d_buf)
		return;
	struct uwf_reader notes = uwf_reader_over(data->d_buf, data->d_size);
	struct uwf_id digest = uwf_digest(notes.data, notes.size);
	core->run ^= uwf_id_key(&digest);
	GElf_Nhdr note;
	for (size_t off = 0, name_off, body_off;
	     (off = gelf_getnote(data, off, &note, &name_off, &body_off));) {
		// Notes of other owners reuse these type numbers.
		UWF_AUTO(uwf_freep)
		char *owner = uwf_reader_text(uwf_reader_slice(notes, name_off, note.n_namesz));
		if (strcmp(owner, "CORE") == 0 || strcmp(owner, "LINUX") == 0)
			take_note(core, note.n_type,
				  uwf_reader_slice(notes, body_off, note.n_descsz), late);
	}
}

struct segment {
	/** All of it, and the part that the file holds. */
	struct uwf_range range, held;
	uint32_t flags;
};

static int compare_segments(const void *left, const void *right)
{
	const struct segment *first = left, *second = right;
	if (first->range.start != second->range.start)
		return first->range.start < second->range.start ? -1 : 1;
	return (first->held.start > second->held.start) - (first->held.start < second->held.start);
}

/** Segments come by address. Those that are not whole pages may share a page. */
static void add_segment(struct uwf_core *core, const struct segment *segment)
{
	struct uwf_range pages = uwf_range_pages(segment->range);
	uint64_t mapped_end =
		core->maps.count
			? uwf_range_end(core->maps.entries[core->maps.count - 1].mapping.range)
			: 0;
	core->maps.partial |= pages.size != segment->range.size;
	pages = uwf_range_between(uwf_max(pages.start, mapped_end), uwf_range_end(pages));
	if (pages.size)
		UWF_APPEND(core->maps.entries, core->maps.count)->mapping = (struct uwf_mapping){
			.range = pages,
			.flags = (segment->flags & PF_R ? UWF_MAP_READ : 0u) |
				 (segment->flags & PF_W ? UWF_MAP_WRITE : 0u) |
				 (segment->flags & PF_X ? UWF_MAP_EXEC : 0u),
			.placement = UWF_NO_PLACEMENT,
			.name = uwf_alloc_string(""),
		};
	if (segment->held.size)
		*UWF_APPEND(core->loads, core->load_count) = (struct uwf_core_load){
			{segment->range.start, uwf_min(segment->held.size, segment->range.size)},
			segment->held.start};
}

/** A core may list them in any order: Linux 6.12 puts the smallest first. */
static void add_segments(struct uwf_core *core, struct segment *segments, size_t count)
{
	if (count)
		qsort(segments, count, sizeof(*segments), compare_segments);
	uint64_t end = 0;
	UWF_EACH(segment, segments, count) {
		if (!uwf_range_is_valid(segment->range) || segment->range.start < end) {
			core->maps.partial = true;
			continue;
		}
		add_segment(core, segment);
		end = uwf_range_end(segment->range);
	}
}

static void read_segments(struct uwf_core *core, size_t count, struct late_notes *late)
{
	UWF_AUTO(uwf_freep) struct segment *segments = NULL;
	size_t load_count = 0;
	uint64_t notes_room = NOTES_MAX_SIZE;
	GElf_Phdr header;
	for (size_t i = 0; i < count && gelf_getphdr(core->elf, (int)i, &header); i++) {
		struct uwf_range stored = {header.p_offset, header.p_filesz}, held = {0};
		if (uwf_range_is_valid(stored)) {
			held = uwf_range_overlap(stored, (struct uwf_range){0, core->size});
			core->whole_size = uwf_max(core->whole_size, uwf_range_end(stored));
		}
		if (header.p_type == PT_LOAD) {
			*UWF_APPEND(segments, load_count) = (struct segment){
				{header.p_vaddr, header.p_memsz}, held, header.p_flags};
			core->is_exported |= header.p_align == UWF_CORE_FILE_ALIGNMENT;
		} else if (header.p_type == PT_NOTE && held.size && held.size <= notes_room) {
			notes_room -= held.size;
			read_notes(core, held, late);
		}
	}
	core->maps.partial |= core->is_exported;
	add_segments(core, segments, load_count);
}

static void name_files(struct uwf_core *core, struct uwf_reader note)
{
	uint64_t count = uwf_reader_u64(&note), unit = uwf_reader_u64(&note);
	struct uwf_reader table =
		uwf_reader_split(&note, uwf_min(count, note.size) * FILE_ENTRY_SIZE);
	for (const uint8_t *end;
	     table.size && note.size && (end = memchr(note.data, 0, note.size));) {
		struct uwf_maps_entry entry = {.inode = 1};
		entry.mapping.name = (char *)uwf_reader_take(&note, (size_t)(end - note.data) + 1);
		uint64_t start = uwf_reader_u64(&table);
		entry.mapping.range = uwf_range_between(start, uwf_reader_u64(&table));
		entry.mapping.file_off = uwf_reader_u64(&table) * unit;
		const struct uwf_maps_entry *listed = uwf_maps_find(&core->maps, start);
		entry.mapping.flags = listed ? listed->mapping.flags : UWF_CORE_UNKNOWN_ACCESS;
		// Different device numbers keep segments of unknown access from being merged.
		entry.device = start;
		uwf_maps_map(&core->maps, &entry);
	}
	for (size_t i = 0; i < core->maps.count; i++)
		core->maps.entries[i].device = 0;
}

static uint64_t auxv_value(struct uwf_reader auxv, uint64_t type)
{
	while (auxv.size && !auxv.failed) {
		uint64_t found = uwf_reader_u64(&auxv), value = uwf_reader_u64(&auxv);
		if (found == type)
			return value;
	}
	return 0;
}

/** The bytes at AT_RANDOM lie above the vectors of pointers, and below all the strings. */
static void find_main_stack(struct uwf_core *core, uint64_t random_addr)
{
	const struct uwf_mapping *stack = uwf_maps_rename(&core->maps, random_addr, "[stack]");
	if (!stack)
		return;
	uint64_t size = uwf_min(random_addr - stack->range.start, VECTORS_MAX_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(size, 1);
	struct uwf_region below = {
		{random_addr - size, uwf_core_read(core, random_addr - size, bytes, size)}, bytes};
	core->initial_sp = uwf_initial_sp_find(below);
	if (!core->initial_sp)
		core->initial_sp = random_addr - UWF_WORD_SIZE;
	core->withheld =
		uwf_range_between(core->initial_sp + UWF_WORD_SIZE, uwf_range_end(stack->range));
}

static struct uwf_error *read_header(struct uwf_core *core, size_t *segment_count_out)
{
	GElf_Ehdr header;
	if (!core->elf || !gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE)
		return uwf_error_hint(uwf_error_create("the core's header is cut off or damaged"),
				      COPY_HINT);
	if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB)
		core->arch = uwf_arch_find(header.e_machine);
	if (!core->arch)
		return uwf_error_hint(
			uwf_error_create(
				"the core is of an unsupported architecture (ELF machine %u)",
				header.e_machine),
			"Import the core of an x86-64 or aarch64 process.");
	if (elf_getphdrnum(core->elf, segment_count_out) != 0)
		return uwf_error_hint(
			uwf_error_create("the core's program headers are cut off or damaged"),
			COPY_HINT);
	if (*segment_count_out > SEGMENTS_MAX)
		return uwf_error_hint(
			uwf_error_create("the core is over the limit of %d segments", SEGMENTS_MAX),
			COPY_HINT);
	// Only gdb writes section headers, and gdb omits the mappings that it does not dump.
	core->maps.partial = header.e_shnum > 1;
	return NULL;
}

struct uwf_error *uwf_core_init(struct uwf_core *core, int fd)
{
	*core = (struct uwf_core){.fd = fd};
	struct stat status;
	if (fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot examine it");
	core->size = (uint64_t)status.st_size;
	elf_version(EV_CURRENT);
	core->elf = elf_begin(fd, ELF_C_READ, NULL);
	size_t segment_count = 0;
	UWF_TRY(read_header(core, &segment_count));
	struct late_notes late = {0};
	read_segments(core, segment_count, &late);
	if (!core->thread_count)
		return uwf_error_hint(
			uwf_error_create(
				"the core is cut off or damaged: it has no thread's registers"),
			COPY_HINT);
	name_files(core, late.files);
	core->lists_files = late.files.size;
	core->program_name_addr = auxv_value(late.auxv, AT_EXECFN);
	core->program_phdr_addr = auxv_value(late.auxv, AT_PHDR);
	uwf_maps_rename(&core->maps, auxv_value(late.auxv, AT_SYSINFO_EHDR), "[vdso]");
	find_main_stack(core, auxv_value(late.auxv, AT_RANDOM));
	return NULL;
}

void uwf_core_deinit(struct uwf_core *core)
{
	elf_end(core->elf);
	free(core->threads);
	free(core->loads);
	uwf_maps_deinit(&core->maps);
}
