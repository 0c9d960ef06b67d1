/* For `record --step work --branches`: thousands of calls, tail calls, loops and callbacks. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define VISIBLE __attribute__((noipa))
#else
#define VISIBLE __attribute__((noinline))
#endif

static volatile int total;

VISIBLE void leaf(void)
{
	total++;
}

VISIBLE void tail(void)
{
	leaf();
}

VISIBLE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		tail();
	total++;
}

VISIBLE int compare(const void *left, const void *right)
{
	leaf();
	return *(const int *)left - *(const int *)right;
}

VISIBLE void work(int round_count)
{
	for (int round = 0; round < round_count; round++) {
		int numbers[5];
		for (int i = 0; i < 5; i++)
			numbers[i] = (round + i) * 7 % 5;
		qsort(numbers, 5, sizeof(*numbers), compare);
		// Deeper, once, than the processor's stack of returns.
		descend(round == 3 ? 80 : round % 6);
		if (round % 8 == 0)
			total += getppid() > 0;
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 40);
	printf("%d\n", total);
	return 0;
}
