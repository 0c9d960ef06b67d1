// The program maps the recorded memory at its own addresses, and takes a real signal. The handler
// puts the recorded registers in the signal frame, and calls the unwinder. No recorded code runs.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct area {
	uintptr_t addr, size;
	/** NULL for zeros. */
	const char *bytes;
};

struct module {
	const char *path;
	uintptr_t start_addr, end_addr, bias, phdr_addr, phdr_count, eh_frame_hdr_addr,
		eh_frame_addr;
};

struct recording {
	/**
	 * Each list ends with zeros. Blanks could be read, but their bytes were not recorded.
	 * Guards were mapped, and could not be read.
	 */
	const struct area *mappings, *blanks, *guards, *contents;
	const struct module *modules;
	/** The frames that the program really had, if the walk is said to be wrong. */
	const uintptr_t *true_pcs;
	/** The room that the handler has on its stack, and the time. */
	size_t stack_size;
	unsigned seconds;
};

// These are at the end of the file.
extern const struct recording recording;
void load_unwinder(int argc, char **argv);
void set_context(ucontext_t *context, siginfo_t *info, uintptr_t arguments[3]);
extern void (*volatile unwinder)(int signal, siginfo_t *info, void *context);

// The unwinder's caller tells what it finds through these.
bool uwf_frame_report(uint64_t pc, uint64_t sp);
void uwf_walk_give_up(void);

enum { FRAMES_MAX = 200000, SHOWN_COUNT = 32, GUARD_SIZE = 8 << 20, TRIES_MAX = 20 };
enum { POPULATED_MAX_SIZE = 256 << 20 };

static bool is_unwinding, gave_up;
static size_t frame_count;
static volatile uintptr_t handler_sp;

static void say(const char *text)
{
	if (write(STDOUT_FILENO, text, strlen(text)) < 0)
		_exit(2);
}

static void fail(const char *text)
{
	say(text);
	_exit(1);
}

static bool has_true_pc(size_t index)
{
	for (size_t i = 0; i <= index; i++)
		if (!recording.true_pcs[i])
			return false;
	return true;
}

bool uwf_frame_report(uint64_t pc, uint64_t sp)
{
	(void)sp;
	char line[] = "pc 0x0000000000000000\n";
	for (int digit = 0; digit < 16; digit++)
		line[20 - digit] = "0123456789abcdef"[pc >> 4 * digit & 15];
	if (frame_count < SHOWN_COUNT)
		say(line);
	if (has_true_pc(frame_count) && pc != recording.true_pcs[frame_count])
		fail("FAILED: the program had no such frame\n");
	if (++frame_count == FRAMES_MAX)
		fail("FAILED: the walk does not end\n");
	return true;
}

void uwf_walk_give_up(void)
{
	gave_up = true;
}

// The unwinder finds the recorded modules through these two.

int _dl_find_object(void *address, struct dl_find_object *result)
{
	static int (*real)(void *, struct dl_find_object *);
	static struct link_map map;
	// An .eh_frame_hdr with no table, for a static program, which has none.
	static _Alignas(4) char header[12] = {1, 0, '\xff', '\xff'};
	for (const struct module *module = recording.modules; is_unwinding && module->path;
	     module++) {
		if ((uintptr_t)address < module->start_addr ||
		    (uintptr_t)address >= module->end_addr)
			continue;
		map = (struct link_map){.l_addr = module->bias, .l_name = (char *)module->path};
		memcpy(header + 4, &module->eh_frame_addr, 8);
		result->dlfo_flags = 0;
		result->dlfo_map_start = (void *)module->start_addr;
		result->dlfo_map_end = (void *)module->end_addr;
		result->dlfo_link_map = &map;
		result->dlfo_eh_frame = module->eh_frame_hdr_addr
						? (void *)module->eh_frame_hdr_addr
					: module->eh_frame_addr ? header
								: NULL;
		return 0;
	}
	if (!real)
		real = dlsym(RTLD_NEXT, "_dl_find_object");
	return real(address, result);
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
	static int (*real)(int (*)(struct dl_phdr_info *, size_t, void *), void *);
	if (!real)
		real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
	int status = visit ? real(visit, data) : 0;
	for (const struct module *module = recording.modules;
	     is_unwinding && visit && !status && module->path; module++) {
		struct dl_phdr_info info = {.dlpi_addr = module->bias,
					    .dlpi_name = module->path,
					    .dlpi_phdr = (const void *)module->phdr_addr,
					    .dlpi_phnum = (uint16_t)module->phdr_count};
		status = visit(&info, sizeof(info), data);
	}
	return status;
}

/** Returns false if any of them is taken. */
static bool map_areas(const struct area *areas, int protection)
{
	bool is_whole = true;
	for (const struct area *area = areas; area->size; area++) {
		int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_NORESERVE;
		// mincore() is to say that the pages are in memory.
		if (protection && area->size <= POPULATED_MAX_SIZE)
			flags |= MAP_POPULATE;
		is_whole &= mmap((void *)area->addr, area->size, protection, flags, -1, 0) ==
			    (void *)area->addr;
	}
	return is_whole;
}

/** If this process happens to use a recorded address itself, another start moves it. */
static void start_again(char **argv)
{
	char tries[TRIES_MAX + 1];
	const char *before = getenv("REPRODUCER_TRIES");
	if (snprintf(tries, sizeof(tries), "%s.", before ? before : "") < TRIES_MAX &&
	    setenv("REPRODUCER_TRIES", tries, 1) == 0)
		execv("/proc/self/exe", argv);
}

static void map_recording(char **argv)
{
	if (!map_areas(recording.mappings, PROT_READ | PROT_WRITE)) {
		start_again(argv);
		say("A recorded address is taken. In gdb, use 'set disable-randomization off'.\n");
		exit(2);
	}
	// Only a probe of one of these can tell if it is missing, so the last try goes on without.
	bool has_blanks = map_areas(recording.blanks, PROT_READ);
	if (!map_areas(recording.guards, PROT_NONE) || !has_blanks)
		start_again(argv);
	for (const struct area *area = recording.contents; area->size; area++)
		memcpy((void *)area->addr, area->bytes, area->size);
}

static void on_alarm(int signal)
{
	(void)signal;
	fail("FAILED: the unwinder does not return\n");
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	uintptr_t arguments[] = {(uintptr_t)signal, (uintptr_t)info, (uintptr_t)context};
	set_context(context, info, arguments);
	is_unwinding = true;
	unwinder((int)arguments[0], (siginfo_t *)arguments[1], (void *)arguments[2]);
	if (has_true_pc(frame_count) && !gave_up)
		fail("FAILED: the walk stops short, and reports no error\n");
	say("The unwinder returned, and did not fail.\n");
	_exit(0);
}

static void note_sp(int signal)
{
	(void)signal;
	handler_sp = (uintptr_t)__builtin_frame_address(0);
}

/** The kernel's own frame, whose size depends on the CPU, comes on top of the handler's room. */
static void make_signal_stack(void)
{
	size_t size = GUARD_SIZE + recording.stack_size + GUARD_SIZE;
	char *low = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (low == MAP_FAILED || sigaltstack(&(stack_t){.ss_sp = low, .ss_size = size}, NULL) != 0)
		exit(2);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_sp, .sa_flags = SA_ONSTACK},
		  NULL);
	raise(SIGUSR1);
	uintptr_t limit = (handler_sp - recording.stack_size) & -(uintptr_t)getpagesize();
	mprotect(low, limit - (uintptr_t)low, PROT_NONE);
	// The limit is to fall on the boundary of a page.
	size -= (handler_sp - recording.stack_size - limit) & -(uintptr_t)64;
	sigaltstack(&(stack_t){.ss_sp = low, .ss_size = size}, NULL);
}

int main(int argc, char **argv)
{
	map_recording(argv);
	_dl_find_object(NULL, &(struct dl_find_object){0});
	dl_iterate_phdr(NULL, NULL);
	load_unwinder(argc, argv);
	make_signal_stack();
	signal(SIGALRM, on_alarm);
	alarm(recording.seconds);
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	sigaction(SIGPROF, &action, NULL);
	raise(SIGPROF);
	return 2;
}
