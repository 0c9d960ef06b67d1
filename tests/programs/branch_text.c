// branch_text LINES SHAPE: prints a long trace in the columns of `perf script`, at a bounded depth.
// SHAPE is `plain`, `stripped` (every address new and unknown), `jit` (every symbol new), or
// `frozen` (one timestamp throughout).
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_MAX = 40 };

static void print_location(const char *shape, unsigned long function)
{
	unsigned long addr = 0x7f0000400000 + function * 64;
	if (strcmp(shape, "stripped") == 0)
		printf("%16lx [unknown] (/usr/lib/libshop.so)", addr);
	else
		printf("%16lx shop::orders::Book::step_%lu+0x1c (/usr/lib/libshop.so)", addr,
		       function);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const char *shape = argv[2];
	int all_new = strcmp(shape, "stripped") == 0 || strcmp(shape, "jit") == 0;
	unsigned long stack[DEPTH_MAX] = {0}, state = 1, ns = 0, count = strtoul(argv[1], NULL, 10);
	for (unsigned long line = 0, top = 0; line < count; line++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		unsigned long from = stack[top], choice = state >> 61;
		const char *kind = "jcc";
		if (choice < 2 && top < DEPTH_MAX - 1)
			kind = "call", stack[++top] = all_new ? line : (state >> 32) % 5000;
		else if (choice < 4 && top)
			kind = "return", top--;
		// Events at time 0 are held, so even a frozen clock ticks once.
		ns += strcmp(shape, "frozen") == 0 ? line == 1 : (state >> 20) % 4;
		printf("4242/4242 %lu.%09lu: %10d   branches:uH:   %-21s ", 100 + ns / 1000000000,
		       ns % 1000000000, 1, kind);
		print_location(shape, from);
		fputs(" => ", stdout);
		print_location(shape, stack[top]);
		putchar('\n');
	}
	return 0;
}
