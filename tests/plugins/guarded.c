// Works as real profilers do: reads the maps at set-up, and recovers from its own faults.
#include "unwindfuzz.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf recovery;
static volatile bool probing;
static uint64_t program_addr, magic;
static int probe_pipe[2];

static void on_fault(int signal)
{
	if (probing)
		siglongjmp(recovery, 1);
	sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

__attribute__((constructor)) static void install(void)
{
	signal(SIGSEGV, on_fault);
}

static void setup(void)
{
	char line[1024];
	FILE *maps = fopen("/proc/self/maps", "r");
	while (!program_addr && fgets(line, sizeof(line), maps))
		if (strstr(line, " r-xp ") && strstr(line, "/witness\n"))
			program_addr = strtoull(line, NULL, 16);
	fclose(maps);
	*strchr(line, '\n') = '\0';
	int fd = open(strchr(line, '/'), O_RDONLY);
	if (read(fd, &magic, 4) != 4 || pipe2(probe_pipe, O_NONBLOCK) != 0)
		abort();
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	uwf_frame_report(program_addr, 0);
	uwf_frame_report(magic, 0);
	uwf_frame_report(write(probe_pipe[1], (void *)regs[REG_R13], 1) == 1, 0);
	probing = regs[REG_R12] != 1;
	if (!sigsetjmp(recovery, 0))
		uwf_frame_report(*(volatile uint8_t *)regs[REG_R13], 0);
	probing = false;
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "guarded",
				      .handler = handler,
				      .setup = setup,
				      .habits = "errno"};
