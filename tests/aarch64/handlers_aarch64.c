// Plain signal handlers, each with one planted fault, for the oracles of an aarch64 worker.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define HANDLER(name) void name(int signal, siginfo_t *info, void *context)
#define REGS (((ucontext_t *)context)->uc_mcontext)

static volatile uint64_t sink;

HANDLER(harmless)
{
	sink = (uint64_t)signal + (uint64_t)info->si_signo + REGS.pc;
}

/** Reads where x19 points, at an offset. */
HANDLER(reads)
{
	sink = ((volatile uint64_t *)REGS.regs[19])[3];
}

HANDLER(formats)
{
	char text[64];
	if (snprintf(text, sizeof(text), "%d %.1f", signal, 2.5) != 5 || text[4] != '5')
		abort();
}

HANDLER(overflows)
{
	volatile char room[100 << 10];
	room[0] = 1;
	sink = (uint64_t)room[0];
}

HANDLER(clobbers_x19)
{
	REGS.regs[19]++;
}

/** Follows the records as the kernel's header lays them out, and flips a bit past z7's first 128.
 */
HANDLER(clobbers_z7)
{
	const struct _aarch64_ctx *head = (const void *)REGS.__reserved;
	while (head->magic && head->magic != SVE_MAGIC)
		head = head->magic == EXTRA_MAGIC
			       ? (const void *)((const struct extra_context *)head)->datap
			       : (const void *)((const char *)head + head->size);
	unsigned quad_count =
		head->magic ? sve_vq_from_vl(((const struct sve_context *)head)->vl) : 0;
	if (quad_count > 1 && head->size >= SVE_SIG_CONTEXT_SIZE(quad_count))
		((char *)head)[SVE_SIG_ZREG_OFFSET(quad_count, 7) + 16] ^= 1;
}

HANDLER(exits)
{
	if (REGS.pc < 0x10000)
		_Exit(7);
}
