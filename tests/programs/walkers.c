// walkers MODE SECONDS: a program whose SIGPROF handler walks the stack, in the way that MODE
// names.
#include <execinfo.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#ifdef __x86_64__
// Calls of these stay calls, with their arguments.
#define OPAQUE __attribute__((noinline, used))

struct frame {
	long line, id;
};

static const char *mode;
static volatile long sink;
static uintptr_t stack_end;
static uint8_t *generated;

// A method that calls a stub. The stub's frame is whole only from +4 up to +6.
enum { STUB_OFF = 16, GENERATED_SIZE = 32 };
static const uint8_t method_code[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 7, 0, 0, 0, 0x90, 0x5d, 0xc3};
static const uint8_t stub_code[] = {0x55, 0x48, 0x89, 0xe5, 0x90, 0x5d, 0xc3};

static bool is(const char *name)
{
	return strcmp(mode, name) == 0;
}

OPAQUE static void store(void **pcs, int count)
{
	__asm__ volatile("" : : "r"(pcs), "r"(count) : "memory");
}

// As a C++ compiler would name a local profiler::store(int, frame const *).
OPAQUE static void store_ids(int count,
			     const struct frame *frames) __asm__("_ZN8profilerL5storeEiPK5frame");
static void store_ids(int count, const struct frame *frames)
{
	__asm__ volatile("" : : "r"(frames), "r"(count) : "memory");
}

static void walk_frame_pointers(const greg_t *regs, int limit)
{
	static void *pcs[4096];
	int count = 0;
	pcs[count++] = (void *)regs[REG_RIP];
	for (uintptr_t fp = regs[REG_RBP], floor = (uintptr_t)&count;
	     count < limit && fp > floor && fp < stack_end; fp = *(uintptr_t *)fp)
		pcs[count++] = ((void **)fp)[1];
	store(pcs, count);
}

static void walk_generated(const greg_t *regs)
{
	static const struct frame frames[] = {{1, 0x5100}, {2, 0x5200}, {3, 0x5300}};
	uintptr_t off = regs[REG_RIP] - (uintptr_t)generated;
	if (off >= GENERATED_SIZE)
		store_ids(0, frames);
	else if (off < STUB_OFF)
		store_ids(2, frames + 1);
	else
		store_ids(is("lost") && off - STUB_OFF - 4 >= 2 ? 1 : 3, frames);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *left)
{
	sink = (long)_Unwind_GetCFA(context);
	return --*(int *)left ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *pcs[64];
	if (is("callback") || is("shallow")) {
		_Unwind_Backtrace(visit, &(int){is("shallow") ? 3 : -1});
	} else if (is("deep") || is("bounded")) {
		walk_frame_pointers(regs, is("deep") ? 4096 : 128);
	} else if (generated) {
		walk_generated(regs);
	} else {
		int count = backtrace(pcs, 64);
		// The first caller comes after the handler, the trampoline and the interrupted pc.
		if (is("skips") && count > 4)
			memmove(pcs + 3, pcs + 4, (size_t)(--count - 3) * sizeof(*pcs));
		store(pcs, count);
	}
}

static void generate(void)
{
	generated = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(generated, method_code, sizeof(method_code));
	memcpy(generated + STUB_OFF, stub_code, sizeof(stub_code));
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = getenv("NAMES") ? fopen(path, "w") : NULL;
	if (!map)
		return;
	fprintf(map, "%lx 10 Work.run\n%lx 10 leaf stub@0x1234\n", (uintptr_t)generated,
		(uintptr_t)generated + STUB_OFF);
	fclose(map);
	printf("%s\n", path);
}

OPAQUE static void work(int depth)
{
	if (depth)
		work(depth - 1);
	for (int i = 0; i < 10000 && !depth; i++) {
		if (generated)
			((void (*)(void))generated)();
		sink += i;
	}
	sink++;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	mode = argv[1];
	clock_t end = (clock_t)(strtod(argv[2], NULL) * CLOCKS_PER_SEC);
	stack_end = (uintptr_t)argv;
	backtrace(&(void *){NULL}, 1);
	if (is("lost") || is("whole"))
		generate();
	sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
		  NULL);
	if (getenv("TIMER"))
		setitimer(ITIMER_PROF, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
	do
		work(3);
	while (clock() < end);
	return 0;
}
#else
int main(void)
{
	return 2;
}
#endif
