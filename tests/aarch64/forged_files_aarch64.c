// Writes the forger's state in the formats of the kernel, of perf and of rr.
#include "forger.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>

struct buffer {
	FILE *file;
	char *data;
	size_t size;
};

static FILE *begin(struct buffer *buffer)
{
	return buffer->file = open_memstream(&buffer->data, &buffer->size);
}

static void pad(FILE *file, long unit)
{
	while (ftell(file) % unit)
		fputc(0, file);
}

static void put_note(FILE *notes, const char *owner, uint32_t type, const void *body, size_t size)
{
	PUT(notes, uint32_t, (uint32_t)strlen(owner) + 1, (uint32_t)size, type);
	fwrite(owner, strlen(owner) + 1, 1, notes);
	pad(notes, 4);
	fwrite(body, size, 1, notes);
	pad(notes, 4);
}

static void put_file_note(const struct state *state, FILE *notes)
{
	struct buffer note;
	uint64_t count = 0;
	const struct mapping *end = state->mappings + state->mapping_count;
	for (const struct mapping *at = state->mappings; at < end; at++)
		count += at->inode != 0;
	PUT(begin(&note), uint64_t, count, 4096);
	for (const struct mapping *at = state->mappings; at < end; at++)
		if (at->inode)
			PUT(note.file, uint64_t, at->start, at->end, at->file_off / 4096);
	for (const struct mapping *at = state->mappings; at < end; at++)
		if (at->inode)
			fwrite(at->name, strlen(at->name) + 1, 1, note.file);
	fclose(note.file);
	put_note(notes, "CORE", NT_FILE, note.data, note.size);
}

static void put_vector_notes(const struct state *state, FILE *notes)
{
	const struct fpsimd_context *simd = (const void *)state->context->uc_mcontext.__reserved;
	struct user_fpsimd_struct vectors = {.fpsr = simd->fpsr, .fpcr = simd->fpcr};
	memcpy(vectors.vregs, simd->vregs, sizeof(vectors.vregs));
	put_note(notes, "CORE", NT_FPREGSET, &vectors, sizeof(vectors));
	put_note(notes, "LINUX", NT_ARM_TLS, &state->thread_pointer, 8);
	const struct sve_context *sve = (const void *)(simd + 1);
	while (sve->head.magic != SVE_MAGIC)
		sve = (const void *)((const char *)sve + sve->head.size);
	// A `user_sve_header`: two sizes, two lengths, and a flag that says SVE's registers follow.
	struct buffer note;
	PUT(begin(&note), uint32_t, sve->head.size + 16, sve->head.size + 16);
	PUT(note.file, uint16_t, sve->vl, sve->vl, 1, 0);
	fwrite(sve + 1, sve->head.size - sizeof(*sve), 1, note.file);
	PUT(note.file, uint32_t, simd->fpsr, simd->fpcr, 0, 0);
	fclose(note.file);
	put_note(notes, "LINUX", NT_ARM_SVE, note.data, note.size);
}

static void put_notes(const struct state *state, FILE *notes)
{
	struct elf_prstatus status = {.pr_cursig = (short)state->info->si_signo, .pr_pid = PID};
	memcpy(status.pr_reg, state->regs, sizeof(status.pr_reg));
	put_note(notes, "CORE", NT_PRSTATUS, &status, sizeof(status));
	put_note(notes, "CORE", NT_PRPSINFO, &(struct elf_prpsinfo){.pr_pid = PID},
		 sizeof(struct elf_prpsinfo));
	put_note(notes, "CORE", NT_AUXV, (uint64_t[]){AT_RANDOM, state->random_addr, 0, 0}, 32);
	put_file_note(state, notes);
	put_vector_notes(state, notes);
	fclose(notes);
}

void write_core(const struct state *state, const char *path)
{
	struct buffer notes;
	put_notes(state, begin(&notes));
	FILE *core = fopen(path, "w");
	size_t count = state->mapping_count + 1,
	       off = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr);
	PUT(core, Elf64_Ehdr,
	    {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
	     ET_CORE,
	     EM_AARCH64,
	     EV_CURRENT,
	     .e_phoff = sizeof(Elf64_Ehdr),
	     .e_ehsize = sizeof(Elf64_Ehdr),
	     .e_phentsize = sizeof(Elf64_Phdr),
	     .e_phnum = (uint16_t)count});
	PUT(core, Elf64_Phdr, {PT_NOTE, .p_offset = off, .p_filesz = notes.size, .p_align = 4});
	off += notes.size;
	for (const struct mapping *at = state->mappings; at < state->mappings + count - 1; at++) {
		uint32_t flags = (at->access & PROT_READ ? PF_R : 0) |
				 (at->access & PROT_WRITE ? PF_W : 0) |
				 (at->access & PROT_EXEC ? PF_X : 0);
		size_t size = at->end - at->start;
		PUT(core, Elf64_Phdr,
		    {PT_LOAD, flags, off, at->start, 0, at->words ? size : 0, size, 4096});
		off += at->words ? size : 0;
	}
	fwrite(notes.data, notes.size, 1, core);
	for (const struct mapping *at = state->mappings; at < state->mappings + count - 1; at++)
		if (at->words)
			fwrite(at->words, at->end - at->start, 1, core);
	fclose(core);
}

static void put_record(FILE *file, uint32_t type, struct buffer *body)
{
	pad(body->file, 8);
	fclose(body->file);
	PUT(file, struct perf_event_header,
	    {type, PERF_RECORD_MISC_USER, (uint16_t)(8 + body->size)});
	fwrite(body->data, body->size, 1, file);
}

/** In the form that perf writes to a pipe. */
void write_profile(const struct state *state, const char *path)
{
	enum { RECORD_ATTR = 64, RECORD_FEATURE = 80, FEATURE_ARCH = 6, VECTOR_GRANULE = 46 };
	FILE *file = fopen(path, "w");
	struct buffer body;
	uint64_t sp = state->regs[SP], stack_size = state->stack->end - sp;
	fputs("PERFILE2", file);
	PUT(file, uint64_t, 16);
	PUT(begin(&body), struct perf_event_attr,
	    {PERF_TYPE_SOFTWARE, sizeof(struct perf_event_attr), .sample_period = 1,
	     .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
			    PERF_SAMPLE_STACK_USER,
	     .sample_regs_user = ((UINT64_C(2) << PC) - 1) | UINT64_C(1) << VECTOR_GRANULE});
	put_record(file, RECORD_ATTR, &body);
	PUT(begin(&body), uint32_t, FEATURE_ARCH, 0, sizeof("aarch64"));
	fwrite("aarch64", sizeof("aarch64"), 1, body.file);
	put_record(file, RECORD_FEATURE, &body);
	for (const struct mapping *at = state->mappings;
	     at < state->mappings + state->mapping_count; at++) {
		PUT(begin(&body), uint32_t, PID, PID);
		PUT(body.file, uint64_t, at->start, at->end - at->start, at->file_off, 0, at->inode,
		    0);
		PUT(body.file, uint32_t, (uint32_t)at->access, MAP_PRIVATE);
		fprintf(body.file, "%s%c", *at->name ? at->name : "//anon", 0);
		put_record(file, PERF_RECORD_MMAP2, &body);
	}
	PUT(begin(&body), uint64_t, state->regs[PC], (uint64_t)PID << 32 | PID,
	    PERF_SAMPLE_REGS_ABI_64);
	fwrite(state->regs, 8, PC + 1, body.file);
	PUT(body.file, uint64_t, 8, stack_size);
	fwrite(state->stack->words + (sp - state->stack->start) / 8, stack_size, 1, body.file);
	PUT(body.file, uint64_t, stack_size);
	put_record(file, PERF_RECORD_SAMPLE, &body);
	fclose(file);
}

/** A Cap'n Proto message of one segment, whose first word points at its root. */
struct message {
	uint64_t words[256];
	size_t count;
};

/** Returns the index of its first word. */
static size_t add_struct(struct message *message, size_t pointer, uint64_t data_count,
			 uint64_t pointer_count)
{
	size_t start = message->count;
	message->words[pointer] =
		(start - pointer - 1) << 2 | data_count << 32 | pointer_count << 48;
	message->count += data_count + pointer_count;
	return start;
}

static void add_bytes(struct message *message, size_t pointer, const void *bytes, uint64_t size)
{
	message->words[pointer] =
		1 | (message->count - pointer - 1) << 2 | UINT64_C(2) << 32 | size << 35;
	memcpy(message->words + message->count, bytes, size);
	message->count += (size + 7) / 8;
}

static void put_packed(FILE *file, const struct message *message)
{
	for (size_t i = 0; i <= message->count; i++) {
		fputc(0xff, file);
		PUT(file, uint64_t, i ? message->words[i - 1] : message->count << 32);
		fputc(0, file);
	}
}

/** One block, as a Brotli stream that is not compressed. */
static void write_stream(const char *folder, const char *name, struct buffer *content)
{
	char path[256];
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	fclose(content->file);
	FILE *file = fopen(path, "w");
	uint32_t size = (uint32_t)content->size, header = (size - 1) << 4 | 1 << 20;
	if (size) {
		PUT(file, uint32_t, size + 4, size);
		fwrite(&header, 3, 1, file);
		fwrite(content->data, size, 1, file);
		fputc(3, file);
	}
	fclose(file);
}

enum { KIND_SIGNAL = 6, KIND_SYSCALL = 11, ENTERING = 1, EXITING = 2 };

/** rr adds the first argument of a system call, and its number, to the kernel's registers. */
static void put_event(FILE *events, const uint64_t *regs, uint64_t call, const siginfo_t *info)
{
	enum { AARCH64 = 2 };
	struct message message = {.count = 1};
	uint64_t all_regs[REG_COUNT + 2] = {0};
	memcpy(all_regs, regs, REG_COUNT * 8);
	size_t root = add_struct(&message, 0, 4, 4);
	message.words[root] =
		PID | (uint64_t)AARCH64 << 32 | (uint64_t)(info ? KIND_SIGNAL : KIND_SYSCALL) << 48;
	message.words[root + 3] = call;
	add_bytes(&message, add_struct(&message, root + 5, 0, 1), all_regs, sizeof(all_regs));
	if (info)
		add_bytes(&message, add_struct(&message, root + 7, 0, 1), info, sizeof(*info));
	put_packed(events, &message);
}

static void put_mapping(FILE *mmaps, const struct mapping *mapping)
{
	enum { SOURCE_FILE = 2 };
	struct message message = {.count = 1};
	size_t root = add_struct(&message, 0, 11, 2);
	const uint64_t fields[] = {1,
				   mapping->start,
				   mapping->end,
				   0,
				   mapping->inode,
				   (uint64_t)mapping->access | (uint64_t)MAP_PRIVATE << 32,
				   mapping->file_off,
				   0,
				   mapping->inode ? (uint64_t)SOURCE_FILE << 32 : 0};
	memcpy(message.words + root, fields, sizeof(fields));
	add_bytes(&message, root + 11, mapping->name, strlen(mapping->name));
	add_bytes(&message, root + 12, mapping->name, strlen(mapping->name));
	put_packed(mmaps, &message);
}

/** An exec, an munmap() of the stack's lowest page, and the signal. */
void write_trace(const struct state *state, const char *path)
{
	enum { TASK_EXEC = 1 };
	struct buffer tasks, mmaps, events, data;
	struct message exec = {.count = 1};
	mkdir(path, 0777);
	memcpy(exec.words + add_struct(&exec, 0, 4, 0), (uint64_t[]){1, PID, 0, TASK_EXEC}, 32);
	put_packed(begin(&tasks), &exec);
	begin(&mmaps);
	for (size_t i = 0; i < state->mapping_count; i++)
		put_mapping(mmaps.file, &state->mappings[i]);
	uint64_t regs[REG_COUNT] = {state->stack->start, 4096, [SP] = state->regs[SP]};
	put_event(begin(&events), regs, (uint64_t)SYS_execve << 32 | EXITING << 16, NULL);
	put_event(events.file, regs, (uint64_t)SYS_munmap << 32 | ENTERING << 16, NULL);
	regs[0] = 0;
	put_event(events.file, regs, (uint64_t)SYS_munmap << 32 | EXITING << 16, NULL);
	put_event(events.file, state->regs, 0, state->info);
	begin(&data);
	write_stream(path, "tasks", &tasks);
	write_stream(path, "mmaps", &mmaps);
	write_stream(path, "events", &events);
	write_stream(path, "data", &data);
	char version_path[256];
	snprintf(version_path, sizeof(version_path), "%s/version", path);
	FILE *version = fopen(version_path, "w");
	fputs("85\n", version);
	put_packed(version, &exec);
	fclose(version);
}
