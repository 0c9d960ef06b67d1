// stand_in [forever|crash]: the ./server of the manual's commands, with the functions that they
// name. It takes SIGPROF now and then, and writes its pid to last.pid.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROUND_COUNT = 20, WORK_COUNT = 4000000, PAUSE_US = 2000 };

static volatile unsigned sink;

void play(void) __asm__("_ZN4game4playEv");

__attribute__((noinline)) void play(void)
{
	sink += 1;
}

__attribute__((noinline)) void my_function(void)
{
	sink += 2;
}

__attribute__((noinline)) void handle_request(void)
{
	my_function();
	play();
	sink += 3;
}

__attribute__((noinline)) void work(void)
{
	handle_request();
	sink += 4;
}

static void on_signal(int signal)
{
	sink += (unsigned)signal;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	signal(SIGPROF, on_signal);
	FILE *file = fopen("last.pid", "w");
	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0)
		return 1;
	for (int round = 0; round < ROUND_COUNT; round++) {
		work();
		raise(SIGPROF);
		for (int i = 0; i < WORK_COUNT; i++)
			sink++;
	}
	// It ends by itself, for a command that follows a process to its end.
	for (int round = 0; strcmp(mode, "forever") == 0 && round < 5000; round++) {
		handle_request();
		usleep(PAUSE_US);
	}
	return strcmp(mode, "crash") == 0 ? raise(SIGSEGV) : 0;
}
