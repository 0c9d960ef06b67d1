// A small sampling profiler, built as many real ones are: SIGPROF calls backtrace(), which calls
// libgcc. It profiles its own workload and prints each sampled stack, innermost frame first.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

// A stack starts with the handler and the kernel's trampoline, which are not the program's.
enum { SAMPLES_MAX = 1000, DEPTH_MAX = 64, HANDLER_DEPTH = 2, RECORD_COUNT = 24, TREE_DEPTH = 6 };

static struct {
	void *frames[DEPTH_MAX];
	int depth;
} samples[SAMPLES_MAX];
static volatile sig_atomic_t sample_count, wanted_count;

static void on_sample(int signal)
{
	(void)signal;
	if (sample_count >= wanted_count)
		return;
	samples[sample_count].depth = backtrace(samples[sample_count].frames, DEPTH_MAX);
	sample_count++;
}

int compare_records(const void *left, const void *right);
unsigned sort_records(char (*records)[16], size_t count, unsigned seed);
unsigned walk_tree(unsigned depth, unsigned seed);

int compare_records(const void *left, const void *right)
{
	return strcmp(left, right);
}

__attribute__((noinline)) unsigned sort_records(char (*records)[16], size_t count, unsigned seed)
{
	for (size_t i = 0; i < count; i++)
		snprintf(records[i], sizeof(records[i]), "%u", (unsigned)rand_r(&seed));
	qsort(records, count, sizeof(records[0]), compare_records);
	return seed + (unsigned)records[0][0];
}

__attribute__((noinline)) unsigned walk_tree(unsigned depth, unsigned seed)
{
	// A frame of varying size needs a frame pointer, so the stacks mix both kinds.
	size_t count = RECORD_COUNT - depth;
	char(*records)[16] = __builtin_alloca(count * sizeof(*records));
	seed = depth ? walk_tree(depth - 1, seed) : sort_records(records, count, seed);
	return seed * 33 + depth;
}

static void print_sample(void *const *frames, int depth)
{
	for (int i = HANDLER_DEPTH; i < depth; i++) {
		Dl_info info;
		if (dladdr(frames[i], &info) && info.dli_sname)
			printf("%s%s", info.dli_sname, i + 1 < depth ? " < " : "\n");
		else
			printf("%p%s", frames[i], i + 1 < depth ? " < " : "\n");
	}
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 20;
	if (count < 1 || count > SAMPLES_MAX) {
		fprintf(stderr, "usage: %s [SAMPLES, from 1 to %d]\n", argv[0], SAMPLES_MAX);
		return 2;
	}
	wanted_count = (sig_atomic_t)count;
	// The first call loads libgcc, which is not safe in a handler.
	backtrace(samples[0].frames, DEPTH_MAX);
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_sample, .sa_flags = SA_RESTART},
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
	// Frequent system calls keep rr's replay quick where it has no hardware counters. rr 5.6
	// would hook getppid() with a trampoline whose unwind tables are wrong.
	for (unsigned seed = 1, round = 0; sample_count < wanted_count; round++)
		seed = walk_tree(round % TREE_DEPTH, seed) + (unsigned)syscall(SYS_getppid);
	setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
	for (int i = 0; i < sample_count; i++)
		print_sample(samples[i].frames, samples[i].depth);
	return 0;
}
