// wide THREADS: calls each of FUNCTION_COUNT functions once. The threads, which all live at the
// same time, take a share each.
#include <pthread.h>
#include <stdlib.h>

#ifndef FUNCTION_COUNT
#define FUNCTION_COUNT 1000
#endif
#define FUNCTION_SIZE 128
#define TEXT(value) #value
#define EXPANDED(value) TEXT(value)

extern char functions[];
// clang-format off
__asm__(".pushsection .text; .balign " EXPANDED(FUNCTION_SIZE) "; functions:\n"
	".rept " EXPANDED(FUNCTION_COUNT) "\n"
	".cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset %rbx, -16\n"
	".rept 8; mov $1, %ebx; add %rdi, %rbx; test %rbx, %rbx; jz 1f; .endr\n"
	"1: pop %rbx; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc\n"
	".balign " EXPANDED(FUNCTION_SIZE) "\n"
	".endr; .popsection");
// clang-format on

static long thread_count;
static pthread_barrier_t barrier;

static void *run_share(void *first)
{
	pthread_barrier_wait(&barrier);
	for (long i = (long)first; i < FUNCTION_COUNT; i += thread_count)
		((void (*)(long))(functions + i * FUNCTION_SIZE))(0);
	pthread_barrier_wait(&barrier);
	return NULL;
}

int main(int argc, char **argv)
{
	thread_count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_barrier_init(&barrier, NULL, (unsigned)thread_count);
	for (long i = 1; i < thread_count; i++)
		pthread_create(&(pthread_t){0}, NULL, run_share, (void *)i);
	run_share(NULL);
	return 0;
}
