// A target that turns on its worker when pc is below 16, in the way that $HOSTILE names. It makes
// its own system calls, so that no hook sees them. Built with -DSTATELESS, it is not given a fork.
#include "unwindfuzz.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void block_signals(void)
{
	uint64_t all = UINT64_MAX;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
}

static void flood(int fd)
{
	static const char text[4096] = "again\n";
	for (;;)
		syscall(SYS_write, fd, text, sizeof(text));
}

static void leave_a_daemon(void)
{
	if (fork())
		_exit(0);
	setsid();
	block_signals();
	for (;;)
		pause();
}

// In every run. Aborts if one process is left to leak 150 MB.
static void leak(void)
{
	static void *volatile lost;
	static size_t count;
	lost = malloc(2000);
	if (!lost || ++count > 75000)
		abort();
}

// Fills the start of each writable mapping whose line in /proc/self/maps has @name.
static void scribble(const char *name, int byte)
{
	static char maps[1 << 20];
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY), size = 0, got;
	while ((got = syscall(SYS_read, fd, maps + size, sizeof(maps) - 1 - size)) > 0)
		size += got;
	maps[size] = '\0';
	syscall(SYS_close, fd);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		if (!strstr(line, name) || !strstr(line, " rw"))
			continue;
		uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, NULL, 16);
		memset((void *)start, byte, end - start < 1 << 20 ? end - start : 1 << 20);
	}
}

static void unwind(const struct uwf_snapshot *snapshot)
{
	const char *way = getenv("HOSTILE");
	uwf_frame_report(uwf_snapshot_pc(snapshot), 0);
	if (way && strcmp(way, "leaks") == 0)
		leak();
	if (uwf_snapshot_pc(snapshot) >= 16 || !way)
		return;
	if (strcmp(way, "exits") == 0)
		exit(0);
	if (strcmp(way, "forks") == 0)
		leave_a_daemon();
	if (strcmp(way, "floods") == 0)
		flood(STDERR_FILENO);
	if (strcmp(way, "floods-socket") == 0)
		flood(3);
	if (strcmp(way, "stops") == 0)
		kill(getpid(), SIGSTOP);
	if (strcmp(way, "blocks") == 0)
		for (block_signals();;)
			;
	if (strcmp(way, "zeroes-control") == 0)
		scribble("uwf-control", 0);
	if (strcmp(way, "fills-control") == 0)
		scribble("uwf-control", 0x41);
	if (strcmp(way, "fills-worker") == 0)
		scribble("/lib/unwindfuzz/", 0x41);
	if (strcmp(way, "fills-heap") == 0)
		scribble("[heap]", 0x41);
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target),
	.name = "hostile",
#ifdef STATELESS
	.flags = UWF_TARGET_STATELESS,
#endif
	.unwind = unwind,
};
