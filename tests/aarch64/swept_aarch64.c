// Runs one function with wrong unwind tables, once and in a thread, after an exclusive loop.
#include <pthread.h>
#include <stdio.h>

long undeclared_frame(long);

__asm__(".text\n"
	".global undeclared_frame, undeclared_frame_from, undeclared_frame_to\n"
	".type undeclared_frame, %function\n"
	"undeclared_frame:\n"
	".cfi_startproc\n"
	"sub sp, sp, #32\n"
	"undeclared_frame_from:\n"
	"add x0, x0, #1\n"
	"add sp, sp, #32\n"
	"undeclared_frame_to:\n"
	"ret\n"
	".cfi_endproc\n"
	".size undeclared_frame, . - undeclared_frame\n");

static long total;

static void *run(void *unused)
{
	for (int i = 0; i < 1000; i++)
		__atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);
	total = undeclared_frame(total);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, NULL);
	pthread_join(thread, NULL);
	printf("%ld\n", total);
}
