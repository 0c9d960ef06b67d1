// A profiler keeps room for 2,048 frames in its handler's own stack frame. That fits on any thread
// that libc made. On a runtime's small stack it overwrites what lies below, and the runtime crashes
// much later, somewhere else.
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

void faulty(int signal, siginfo_t *info, void *context);
void mended(int signal, siginfo_t *info, void *context);

enum { DEPTH_MAX = 2048, SLOT_COUNT = 16 };

struct frame {
	long line;
	void *method;
};

static void *volatile last_method;

/** Stands for the runtime's own walker, such as AsyncGetCallTrace. */
__attribute__((noinline)) static void take_sample(volatile struct frame *frames, void *context)
{
	const ucontext_t *interrupted = context;
	frames[0].line = 1;
	frames[0].method = interrupted ? interrupted->uc_stack.ss_sp : NULL;
	last_method = frames[0].method;
}

void faulty(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	struct frame frames[DEPTH_MAX];
	take_sample(frames, context);
}

void mended(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	// Each thread that is being sampled claims a buffer. If there is none, the sample is
	// dropped.
	static struct frame frames[SLOT_COUNT][DEPTH_MAX];
	static atomic_flag taken[SLOT_COUNT];
	for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
		if (atomic_flag_test_and_set(&taken[slot]))
			continue;
		take_sample(frames[slot], context);
		atomic_flag_clear(&taken[slot]);
		return;
	}
}
