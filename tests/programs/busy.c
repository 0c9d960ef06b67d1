// Uses the CPU for a profiler to sample: busy MILLISECONDS DEPTH [LIBRARY FUNCTION]...
// It calls each library's `double FUNCTION(double)` for that long, and unloads it again.
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;

static double twice(double value)
{
	return value * 2;
}

__attribute__((noinline)) static void spin(long milliseconds, long depth, double (*work)(double))
{
	volatile char room[256];
	room[0] = 0;
	if (depth) {
		spin(milliseconds, depth - 1, work);
	} else {
		for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
			for (int i = 0; i < 20000; i++)
				sink = work(i);
	}
	sink = room[0];
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	long milliseconds = strtol(argv[1], NULL, 10), depth = strtol(argv[2], NULL, 10);
	if (argc == 3)
		spin(milliseconds, depth, twice);
	for (int i = 3; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);
		if (!library)
			return 3;
		spin(milliseconds, depth, (double (*)(double))dlsym(library, argv[i + 1]));
		dlclose(library);
	}
	return 0;
}
