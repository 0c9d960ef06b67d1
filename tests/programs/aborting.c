// Crashes in ways that rr's own code takes part in.
//   aborting heap|local   faults, and aborts in a handler whose alternate stack lies there
//   aborting mutex        faults in a function of libc that rr's library wraps
#include <ctype.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { STACK_SIZE = 32 << 10 };

static void *volatile bad_pointer = (void *)24;
static char *volatile secret;

static void give_up(int signal)
{
	(void)signal;
	abort();
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "mutex") == 0) {
		pthread_mutexattr_t attributes;
		pthread_mutexattr_init(&attributes);
		return !pthread_mutex_init(bad_pointer, &attributes);
	}
	char local[STACK_SIZE];
	bool in_heap = argc == 2 && strcmp(argv[1], "heap") == 0;
	stack_t stack = {.ss_sp = in_heap ? malloc(STACK_SIZE) : local, .ss_size = STACK_SIZE};
	// It is put together here, since the program's file is captured too.
	secret = malloc(64);
	for (size_t i = 0; i < sizeof("secret-in-the-heap"); i++)
		secret[i] = (char)toupper("secret-in-the-heap"[i]);
	sigaltstack(&stack, NULL);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_ONSTACK},
		  NULL);
	return *(volatile char *)bad_pointer;
}
