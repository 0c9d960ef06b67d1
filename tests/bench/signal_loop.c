// The baseline for fuzzing libgcc: prints how often a second a process can raise a signal and walk
// its stack, which is six frames deep as the signal finds it.
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unwind.h>

enum { ROUNDS = 500000 };

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *sum)
{
	*(_Unwind_Ptr *)sum += _Unwind_GetIP(context);
	return _URC_NO_REASON;
}

static void handler(int signal)
{
	_Unwind_Ptr sum = (_Unwind_Ptr)signal;
	_Unwind_Backtrace(visit, &sum);
}

int main(void)
{
	struct timespec start, end;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < ROUNDS; i++)
		raise(SIGUSR1);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ROUNDS / ((double)(end.tv_sec - start.tv_sec) +
				   (double)(end.tv_nsec - start.tv_nsec) / 1e9));
	return 0;
}
