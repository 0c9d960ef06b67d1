// Makes the folder `ready`, and spins a few calls deep, for a profiler that is preloaded.
#include <sys/stat.h>

static volatile unsigned count;

__attribute__((noinline)) static void descend(unsigned depth)
{
	if (depth)
		descend(depth - 1);
	while (++count || !depth)
		continue;
}

int main(void)
{
	mkdir("ready", 0700);
	descend(3);
	return 0;
}
