// Runs each probe on each kind of page, and prints what the kernel answers. Its handler asks again,
// and crashes in disagree() if any answer differs. It is built as a plug-in too.
//
// page_probes [sealed][,uncaptured]: seal a writable page; read pages that a snapshot lacks.
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, POPULATE_READ = 22, GUARD_INSTALL = 102, SYSCALL_MSEAL = 462 };

// clang-format off
#define KINDS(X) X(unmapped) X(no_access) X(guard_region) X(execute_only) X(past_end) X(constant) \
	X(stack) X(below_stack) X(sealed) X(uncaptured) X(write_only) X(kernel) \
	X(own) X(own_no_access) X(own_protected) X(own_replaced) X(own_unmapped) X(own_guard_region)
// Those up to populate need none of the page's bytes.
#define PROBES(X) X(mincore) X(raw_mincore) X(msync) X(madvise) X(posix_madvise) X(munlock) \
	X(populate) X(write) X(raw_write) X(writev) X(rt_sigprocmask) X(process_vm_readv) \
	X(access) X(faccessat) X(stat) X(open) X(futex) X(load)
// clang-format on
#define AS_KIND(name) KIND_##name,
#define AS_PROBE(name) PROBE_##name,
#define AS_TEXT(name) #name,
enum kind { KINDS(AS_KIND) KIND_COUNT };
enum probe { PROBES(AS_PROBE) PROBE_COUNT };

/** On the interrupted stack, where a snapshot has it. */
struct table {
	uint64_t sum;
	char *pages[KIND_COUNT];
	bool skips[KIND_COUNT][PROBE_COUNT];
	int answers[KIND_COUNT][PROBE_COUNT];
};

static sigjmp_buf recovery;
static int pipe_fds[2];

static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)context;
	siglongjmp(recovery, signal * 100 + info->si_code);
}

/** 0, or 100 times the signal plus its code. */
static int load(const char *page)
{
	struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
	struct sigaction old_segv, old_bus;
	sigaction(SIGSEGV, &action, &old_segv);
	sigaction(SIGBUS, &action, &old_bus);
	int fault = sigsetjmp(recovery, 0);
	if (!fault)
		(void)*(const volatile char *)page;
	sigaction(SIGSEGV, &old_segv, NULL);
	sigaction(SIGBUS, &old_bus, NULL);
	return fault;
}

static int error_of(long result)
{
	return result < 0 ? errno : 0;
}

/** What else such a call says depends on the bytes. */
static int fault_of(long result)
{
	return error_of(result) == EFAULT ? EFAULT : 0;
}

static int ask(enum probe probe, char *page)
{
	unsigned char byte = 0;
	struct iovec there = {page, 1}, here = {&byte, 1};
	switch (probe) {
	case PROBE_mincore:
		return error_of(mincore(page, PAGE, &byte));
	case PROBE_raw_mincore:
		return error_of(syscall(SYS_mincore, page, 1, &byte));
	case PROBE_msync:
		return error_of(msync(page, PAGE, MS_ASYNC));
	case PROBE_madvise:
		return error_of(madvise(page, PAGE, MADV_NORMAL));
	case PROBE_posix_madvise:
		return posix_madvise(page, PAGE, POSIX_MADV_NORMAL);
	case PROBE_munlock:
		return error_of(munlock(page + 8, 8));
	case PROBE_populate:
		return error_of(madvise(page, PAGE, POPULATE_READ));
	case PROBE_write:
		return error_of(write(pipe_fds[1], page, 1));
	case PROBE_raw_write:
		return error_of(syscall(SYS_write, pipe_fds[1], page, 8));
	case PROBE_writev:
		return error_of(writev(pipe_fds[1], &there, 1));
	case PROBE_rt_sigprocmask:
		return error_of(syscall(SYS_rt_sigprocmask, ~0, page, NULL, 8));
	case PROBE_process_vm_readv:
		return error_of(process_vm_readv(getpid(), &here, 1, &there, 1, 0));
	case PROBE_access:
		return fault_of(access(page, F_OK));
	case PROBE_faccessat:
		return fault_of(faccessat(AT_FDCWD, page, F_OK, 0));
	case PROBE_stat:
		return fault_of(stat(page, &(struct stat){0}));
	case PROBE_open:
		return fault_of(open(page, O_RDONLY));
	case PROBE_futex:
		return error_of(syscall(SYS_futex, page, FUTEX_WAIT_PRIVATE, 0x5eed, NULL));
	default:
		return load(page);
	}
}

static char *map(int protection)
{
	return mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static char *map_own(enum kind kind)
{
	char *page = map(kind == KIND_own_no_access ? PROT_NONE : PROT_READ | PROT_WRITE);
	if (kind == KIND_own_protected)
		mprotect(page, PAGE, PROT_NONE);
	else if (kind == KIND_own_replaced)
		page = mmap(page, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	else if (kind == KIND_own_unmapped)
		munmap(page, PAGE);
	else if (kind == KIND_own_guard_region)
		madvise(page, PAGE, GUARD_INSTALL);
	return page;
}

static void ask_all(const struct table *table, int answers[KIND_COUNT][PROBE_COUNT])
{
	if (pipe2(pipe_fds, O_NONBLOCK) != 0)
		abort();
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		char *page = kind >= KIND_own ? map_own(kind) : table->pages[kind];
		for (enum probe probe = 0; probe < PROBE_COUNT; probe++)
			answers[kind][probe] =
				page && !table->skips[kind][probe] ? ask(probe, page) : -1;
		if (kind >= KIND_own)
			munmap(page, PAGE);
	}
	close(pipe_fds[0]);
	close(pipe_fds[1]);
}

static uint64_t sum_of(const struct table *table)
{
	uint64_t sum = 1;
	for (size_t i = sizeof(table->sum); i < sizeof(*table); i++)
		sum = sum * 31 + ((const unsigned char *)table)[i];
	return sum;
}

/** The fault's address is 0xKKPPAAAA: the kind, the probe and the wrong answer. */
__attribute__((noinline)) static void disagree(enum kind kind, enum probe probe, int answer)
{
	*(volatile char *)((uintptr_t)kind << 24 | probe << 16 | (uint16_t)answer) = 0;
}

/** Having agreed, it reads at the interrupted pc, so that an edit there shows it got this far. */
__attribute__((noinline)) static void agree(const ucontext_t *context)
{
#ifdef __x86_64__
	(void)*(const volatile char *)context->uc_mcontext.gregs[REG_RIP];
#else
	(void)*(const volatile char *)context->uc_mcontext.pc;
#endif
}

void on_probe(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	const struct table *table = info && info->si_code == SI_QUEUE ? info->si_ptr : NULL;
	if (!table || !context || sum_of(table) != table->sum)
		return;
	int saved_errno = errno, answers[KIND_COUNT][PROBE_COUNT];
	ask_all(table, answers);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		for (enum probe probe = 0; probe < PROBE_COUNT; probe++)
			if (answers[kind][probe] != table->answers[kind][probe])
				disagree(kind, probe, answers[kind][probe]);
	agree(context);
	errno = saved_errno;
}

static const char constant[PAGE] __attribute__((aligned(PAGE))) = {1};
static char data[PAGE] __attribute__((aligned(PAGE))) = {1};

static char *map_past_end(void)
{
	int fd = open("short-file", O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || ftruncate(fd, 100) != 0)
		abort();
	return (char *)mmap(NULL, (size_t)2 * PAGE, PROT_READ, MAP_SHARED, fd, 0) + PAGE;
}

/** A kind that this kernel lacks is left NULL. */
static void make_pages(char **pages, bool seals)
{
	char *row = mmap(NULL, (size_t)3 * PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pages[KIND_unmapped] = (char *)0x123456000;
	pages[KIND_no_access] = map(PROT_NONE);
	pages[KIND_guard_region] = madvise(row + PAGE, PAGE, GUARD_INSTALL) ? NULL : row + PAGE;
	pages[KIND_execute_only] = map(PROT_EXEC);
	pages[KIND_past_end] = map_past_end();
	pages[KIND_constant] = (char *)constant;
	pages[KIND_sealed] = seals && syscall(SYSCALL_MSEAL, data, PAGE, 0) == 0 ? data : NULL;
	pages[KIND_uncaptured] = row;
	pages[KIND_write_only] = map(PROT_WRITE);
	pages[KIND_kernel] = (char *)0xffffffffff600000;
}

int main(int argc, char **argv)
{
	static const char *const kinds[] = {KINDS(AS_TEXT)}, *const probes[] = {PROBES(AS_TEXT)};
	const char *mode = argc > 1 ? argv[1] : "";
	_Alignas(PAGE) char zeros[PAGE] = {0};
	struct table table;
	memset(&table, 0, sizeof(table));
	make_pages(table.pages, strstr(mode, "sealed"));
	table.pages[KIND_stack] = zeros;
	table.pages[KIND_below_stack] = (char *)((uintptr_t)zeros - (1 << 20));
	// A snapshot lacks the bytes of these. To read below the stack would also make it grow.
	for (enum probe probe = PROBE_populate + 1; probe < PROBE_COUNT; probe++) {
		bool skips = !strstr(mode, "uncaptured"),
		     is_remote = probe == PROBE_process_vm_readv;
		table.skips[KIND_uncaptured][probe] = skips;
		table.skips[KIND_write_only][probe] = skips && !is_remote;
		table.skips[KIND_below_stack][probe] = !is_remote;
		table.skips[KIND_execute_only][probe] =
			skips && !is_remote && !load(table.pages[KIND_execute_only]);
	}
	ask_all(&table, table.answers);
	table.sum = sum_of(&table);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		for (enum probe probe = 0; probe < PROBE_COUNT; probe++)
			if (table.answers[kind][probe] >= 0)
				printf("%02x%02x %s %s %d\n", kind, probe, kinds[kind],
				       probes[probe], table.answers[kind][probe]);
	sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_probe, .sa_flags = SA_SIGINFO},
		  NULL);
	fflush(stdout);
	sigqueue(getpid(), SIGPROF, (union sigval){.sival_ptr = &table});
	return 0;
}
