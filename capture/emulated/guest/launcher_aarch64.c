// A static program has no loader to bring the agent in. So the agent is loaded into this program,
// which then maps the static one as the kernel would, and starts it on its own first stack.
#include "capture/emulated/report.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SEGMENTS_MAX = 64 };

struct program {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENTS_MAX];
	uint64_t bias, phdr_addr;
};

static uint64_t page_floor(uint64_t addr)
{
	return addr & -(uint64_t)getpagesize();
}

static uint64_t page_ceil(uint64_t addr)
{
	return page_floor(addr + (uint64_t)getpagesize() - 1);
}

static bool read_headers(struct program *program)
{
	Elf64_Ehdr *header = &program->header;
	if (pread(program->fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    header->e_phnum > SEGMENTS_MAX)
		return false;
	size_t size = header->e_phnum * sizeof(*program->segments);
	return pread(program->fd, program->segments, size, (off_t)header->e_phoff) == (ssize_t)size;
}

static bool reserve(struct program *program)
{
	uint64_t start = UINT64_MAX, end = 0;
	for (size_t i = 0; i < program->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &program->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		start = start == UINT64_MAX ? page_floor(segment->p_vaddr) : start;
		end = segment->p_vaddr + segment->p_memsz;
	}
	void *got = mmap((void *)start, end - start, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	program->bias = (uint64_t)got - start;
	return got != MAP_FAILED && (program->header.e_type == ET_DYN || !program->bias);
}

static bool map_segment(struct program *program, const Elf64_Phdr *segment)
{
	int access = (segment->p_flags & PF_R ? PROT_READ : 0) |
		     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
		     (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t addr = segment->p_vaddr + program->bias, start = page_floor(addr);
	uint64_t file_end = addr + segment->p_filesz, end = addr + segment->p_memsz;
	if (program->header.e_phoff - segment->p_offset < segment->p_filesz)
		program->phdr_addr = addr + program->header.e_phoff - segment->p_offset;
	if (mmap((void *)start, end - start, access, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1,
		 0) == MAP_FAILED)
		return false;
	if (!segment->p_filesz)
		return true;
	if (mmap((void *)start, file_end - start, access, MAP_PRIVATE | MAP_FIXED, program->fd,
		 (off_t)page_floor(segment->p_offset)) == MAP_FAILED)
		return false;
	if (end > file_end && access & PROT_WRITE)
		memset((void *)file_end, 0, page_ceil(file_end) - file_end);
	return true;
}

static bool load(struct program *program)
{
	if (!read_headers(program) || !reserve(program))
		return false;
	for (size_t i = 0; i < program->header.e_phnum; i++)
		if (program->segments[i].p_type == PT_LOAD &&
		    !map_segment(program, &program->segments[i]))
			return false;
	return close(program->fd) == 0;
}

/** Taking variables out of the environment has left null pointers before the auxiliary vector. */
static void describe(const struct program *program, char **environment)
{
	while (*environment)
		environment++;
	uint64_t *to = (uint64_t *)(environment + 1), *from = to;
	while (!*from)
		from++;
	for (uint64_t type = AT_IGNORE; type != AT_NULL; from += 2) {
		uint64_t value = from[1];
		type = from[0];
		*to++ = type;
		*to++ = type == AT_PHDR	   ? program->phdr_addr
			: type == AT_PHNUM ? program->header.e_phnum
			: type == AT_ENTRY ? program->header.e_entry + program->bias
			: type == AT_BASE  ? 0
					   : value;
	}
}

int main(int argc, char **argv)
{
	const char *path = getenv(UWF_AGENT_PROGRAM);
	struct program program = {.fd = path ? open(path, O_RDONLY) : -1};
	if (!load(&program)) {
		fprintf(stderr, "unwindfuzz: cannot load %s\n", path ? path : "a program");
		return 127;
	}
	unsetenv(UWF_AGENT_PROGRAM);
	describe(&program, argv + argc + 1);
	// x0 would be a function for the program to call at its exit.
	register char **sp __asm__("x1") = argv - 1;
	register uint64_t entry __asm__("x16") = program.header.e_entry + program.bias;
	__asm__ volatile("mov sp, x1\n\tmov x0, #0\n\tmov x29, #0\n\tmov x30, #0\n\tbr x16"
			 :
			 : "r"(sp), "r"(entry)
			 : "memory");
	__builtin_unreachable();
}
