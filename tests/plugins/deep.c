// Faults that only instrumentation finds. The tests build it with coverage, or with a sanitizer.
#include "unwindfuzz.h"

#include <stdlib.h>
#include <string.h>

static volatile uint64_t sink;

// Each test stays a branch of its own.
__attribute__((noinline)) static void parse_record(const volatile uint8_t *tag, uint64_t cookie)
{
	if (tag[0] == 'J' && tag[1] == 'I' && tag[2] == 'T' && tag[3] == '!' &&
	    cookie == 0x5eedc0de1badf00d)
		abort();
}

__attribute__((noinline)) static void store_frame(uint64_t pc)
{
	uint64_t frames[8] = {0};
	frames[pc && pc < 64 ? 8 + sink : 0] = pc;
	__asm__ volatile("" : : "r"(frames) : "memory");
}

__attribute__((noinline)) static void copy_name(uint64_t size)
{
	static const char name[64] = "name";
	char *copy = malloc(16);
	__asm__ volatile("" : "+r"(size));
	memcpy(copy, name, size);
	__asm__ volatile("" : : "r"(copy) : "memory");
	free(copy);
}

__attribute__((noinline)) static void scale(uint64_t pc)
{
	if (pc && pc < 64)
		sink = (uint64_t)(INT32_MAX + (int)pc);
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!context)
		return;
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	parse_record((const uint8_t *)&regs[REG_R14], (uint64_t)regs[REG_RBX]);
#ifdef WITH_ASAN
	store_frame((uint64_t)regs[REG_RIP]);
	copy_name(regs[REG_RBP] > 0 && regs[REG_RBP] < 4 ? 32 : 16);
#elif defined(WITH_UBSAN)
	scale((uint64_t)regs[REG_RIP]);
#else
	(void)store_frame, (void)copy_name, (void)scale;
#endif
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "deep", .handler = handler, .habits = "malloc,free"};
