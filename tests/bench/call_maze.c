// call_maze COUNT [quietly]: takes that many signals, each at the end of a random path through 64
// functions. With a second argument it only walks the paths, for a profiler to sample.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

enum { ROOM_COUNT = 64, DEPTH = 24 };

typedef uint64_t room(uint64_t seed, unsigned depth);
static room *const rooms[ROOM_COUNT];
static volatile int is_quiet;

#define DEFINE(n)                                                             \
	static uint64_t room_##n(uint64_t seed, unsigned depth)               \
	{                                                                     \
		seed = seed * 6364136223846793005U + 0##n;                    \
		if (!depth)                                                   \
			return (uint64_t)(is_quiet || raise(SIGUSR1)) + seed; \
		return rooms[seed >> 58](seed, depth - 1) ^ seed;             \
	}
#define NAME(n) room_##n,
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f)      \
	EIGHT(f, 0) \
	EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) EIGHT(f, 5) EIGHT(f, 6) EIGHT(f, 7)

ALL(DEFINE)
static room *const rooms[ROOM_COUNT] = {ALL(NAME)};

static void ignore(int signal)
{
	(void)signal;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, ignore);
	is_quiet = argc > 2;
	for (uint64_t left = argc > 1 ? strtoull(argv[1], NULL, 10) : 0; left; left--)
		rooms[0](left, DEPTH);
	return 0;
}
