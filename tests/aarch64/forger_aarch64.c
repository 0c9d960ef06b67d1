// Takes a signal, and writes `core`, `perf.data` and the rr trace `trace` as if it had run on an
// ARM server: its program at 0xaaaa..., and its libraries and stack at 0xffff.... It prints "TID
// SIGNAL PC..." from backtrace(), at those addresses.
#include "forger.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { DEPTH_MAX = 64, HANDLER_DEPTH = 2, STACK_KEPT_SIZE = 128 << 10 };

extern const char program_start[] __asm__("__ehdr_start"), program_end[] __asm__("_end");

static struct state state;
/** Where the mappings really are, and how far each is moved. */
static struct {
	uint64_t start, end, shift;
} moves[MAPPINGS_MAX];

static uint64_t moved(uint64_t value)
{
	uint64_t addr = value & ~(UINT64_C(0x7f) << 48);
	for (size_t i = 0; i < state.mapping_count; i++)
		if (addr >= moves[i].start && addr < moves[i].end)
			return value + moves[i].shift;
	return value;
}

static void read_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], access[5];
	for (struct mapping *at = state.mappings; fgets(line, sizeof(line), maps); at++) {
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %255s",
		       &at->start, &at->end, access, &at->file_off, &at->inode, at->name);
		at->access = (access[0] == 'r' ? PROT_READ : 0) |
			     (access[1] == 'w' ? PROT_WRITE : 0) |
			     (access[2] == 'x' ? PROT_EXEC : 0);
		if (strcmp(at->name, "[stack]") == 0) {
			state.stack = at;
			at->start = at->end - STACK_KEPT_SIZE;
		}
		moves[state.mapping_count].start = at->start;
		moves[state.mapping_count++].end = at->end;
	}
	fclose(maps);
	// Whether the program lies above or below the rest depends on the version of qemu.
	for (size_t i = 0; i < state.mapping_count; i++) {
		bool is_program = moves[i].start >= (uint64_t)program_start &&
				  moves[i].start < (uint64_t)program_end;
		moves[i].shift = is_program ? 0xaaaae0730000 - (uint64_t)program_start
					    : 0xffff8e9c0000 - state.stack->start;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct mapping *first = left, *second = right;
	return (first->start > second->start) - (first->start < second->start);
}

static void sort_mappings(void)
{
	struct mapping stack = *state.stack;
	qsort(state.mappings, state.mapping_count, sizeof(stack), compare_starts);
	state.stack =
		bsearch(&stack, state.mappings, state.mapping_count, sizeof(stack), compare_starts);
}

static void move_mapping(struct mapping *mapping, uint64_t shift)
{
	size_t size = mapping->end - mapping->start;
	if (mapping->access & PROT_READ && !(mapping->access & PROT_EXEC)) {
		mapping->words = mmap(NULL, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (size_t i = 0; i < size / 8; i++)
			mapping->words[i] = moved(((const uint64_t *)mapping->start)[i]);
	}
	mapping->start += shift;
	mapping->end += shift;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	void *frames[DEPTH_MAX];
	int depth = backtrace(frames, DEPTH_MAX);
	read_maps();
	for (size_t i = 0; i < state.mapping_count; i++)
		move_mapping(&state.mappings[i], moves[i].shift);
	sort_mappings();
	state.info = info;
	state.context = context;
	memcpy(state.regs, (const char *)&state.context->uc_mcontext + 8, sizeof(state.regs));
	for (size_t i = 0; i < REG_COUNT; i++)
		state.regs[i] = moved(state.regs[i]);
	state.thread_pointer = moved((uint64_t)__builtin_thread_pointer());
	state.random_addr = moved(getauxval(AT_RANDOM));
	write_core(&state, "core");
	write_profile(&state, "perf.data");
	write_trace(&state, "trace");
	printf("%d %d", PID, signal);
	for (int i = HANDLER_DEPTH; i < depth; i++)
		printf(" %#" PRIx64, moved((uint64_t)frames[i]));
	puts("");
	exit(0);
}

__attribute__((noinline)) static void descend(int depth)
{
	volatile char *room = __builtin_alloca((size_t)depth * 16 + 1);
	room[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		// A system call would clear the SVE registers.
		__asm__ volatile(".arch_extension sve\n\tdup z7.b, #0x77\n\tptrue p3.b\n\tbrk #0"
				 :
				 :
				 : "v7");
	room[0] = 1;
}

int main(void)
{
	void *frame;
	backtrace(&frame, 1);
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO},
		  NULL);
	descend(4);
	return 1;
}
