// A native target with one planted behaviour for each value 0x1000 + N of r12. r13 is its argument.
#include "unwindfuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile uint64_t sink;
static void *volatile kept;

__attribute__((noinline)) static void read_at(uint64_t addr)
{
	sink = *(const uint64_t *)addr;
}

__attribute__((noinline)) static void give_up(void)
{
	if (!sink)
		abort();
}

__attribute__((noinline)) static void check_and_read(uint64_t addr)
{
	if (addr == 0x97700)
		raise(SIGABRT);
	sink = *(const uint64_t *)(8 + (addr & 0xff));
}

__attribute__((noinline)) static void recurse(uint64_t depth)
{
	volatile char room[512];
	room[0] = 0;
	if (depth)
		recurse(depth - 1);
	sink += (uint64_t)room[0];
}

static void work_for_ms(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		;
}

static void spin(bool blocked)
{
	sigset_t all;
	sigfillset(&all);
	if (blocked)
		syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
	for (;;)
		sink++;
}

static void take_pages(void)
{
	for (;;)
		kept = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void handler(int signal, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t pc = (uint64_t)regs[REG_RIP], sp = (uint64_t)regs[REG_RSP],
		 argument = (uint64_t)regs[REG_R13];
	sink = 0;
	uwf_frame_report(pc, sp);
	switch (regs[REG_R12] - 0x1000) {
	case 1:
		read_at(argument);
		break;
	case 2:
		give_up();
		break;
	case 3:
		spin(argument);
		break;
	case 4:
		sleep(100);
		break;
	case 5:
		work_for_ms((long)argument);
		break;
	case 6:
		kept = malloc(argument);
		free(kept);
		break;
	case 7:
		take_pages();
		break;
	case 8:
		_exit(7);
	case 9:
		recurse(UINT64_MAX);
		break;
	case 10:
		for (uint64_t i = 0; i < argument; i++)
			uwf_frame_report(pc, sp);
		break;
	case 11:
		read_at(argument);
		read_at(sink);
		break;
	case 12:
		((void (*)(void))pc)();
		break;
	case 13:
		uwf_frame_report((uint64_t)signal, 0);
		uwf_frame_report((uint64_t)info->si_pid, 0);
		uwf_frame_report(((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[7].element[3],
				 0);
		break;
	case 14:
		sink = (uint64_t)fork();
		break;
	case 15:
		check_and_read(argument);
		break;
	default:
		break;
	}
	sink++;
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "planted",
				      .flags = UWF_TARGET_ALTERNATE_STACK,
				      .handler = handler,
				      .habits = "malloc,free"};
