// A scheduler preempts a task from a signal: it saves the task's vector state out of the signal
// frame, and puts that of the next task in. Here the next task is the same one. Code that was
// written for AVX keeps working on a CPU with AVX-512, and loses the upper half of each register.
#include <signal.h>
#include <stdint.h>
#include <string.h>

void faulty(int signal, siginfo_t *info, void *context);
void mended(int signal, siginfo_t *info, void *context);

// Offsets in an XSAVE area, as the kernel lays it out.
enum {
	SIZE_FIELD = 480,
	IN_USE_FIELD = 512,
	AVX_END = 832,
	X87_SSE_AVX = 7,
	FRAME_MAX_SIZE = 1024
};

static uint8_t saved[16 << 10];

/** NULL unless @context is a signal frame, which has its extended state just above it. */
static uint8_t *xsave_area(void *context)
{
	uint8_t *area = context ? (uint8_t *)((ucontext_t *)context)->uc_mcontext.fpregs : NULL;
	return area && (uintptr_t)area - (uintptr_t)context < FRAME_MAX_SIZE ? area : NULL;
}

static void switch_tasks(uint8_t *area, uint32_t size, uint64_t components)
{
	uint64_t in_use;
	memcpy(saved, area, size);
	memcpy(&in_use, saved + IN_USE_FIELD, sizeof(in_use));
	in_use &= components;
	memcpy(area, saved, size);
	memcpy(area + IN_USE_FIELD, &in_use, sizeof(in_use));
}

void faulty(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	// Bit 9 is the protection keys, which belong to the thread and stay where they are.
	uint8_t *area = xsave_area(context);
	if (area)
		switch_tasks(area, AVX_END, X87_SSE_AVX | 1 << 9);
}

void mended(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	uint8_t *area = xsave_area(context);
	uint32_t size = 0;
	if (area)
		memcpy(&size, area + SIZE_FIELD, sizeof(size));
	if (size >= AVX_END && size <= sizeof(saved))
		switch_tasks(area, size, UINT64_MAX);
}
