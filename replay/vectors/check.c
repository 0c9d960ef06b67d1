#include "replay/vectors/check.h"

#include "base/random.h"
#include "process/child.h"
#include "replay/vectors/probe.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum {
	PROCESSES_PER_CPU = 2,
	MIN_ROUND_COUNT = 16,
	SPIN_COUNT = 100000,
	TIMER_US = 500,
	NAP_NS = 20000,
	POLL_US = 20000,
};

/** What one process shares with its parent. */
struct slot {
	pid_t pid;
	volatile bool stop;
	uint64_t round_count, lost_round_count, event_count;
	/** Of the first round with a loss. */
	struct uwf_vector_file before, after;
};

static const struct uwf_disturbance calm = {.syscall_number = -1};
static volatile sig_atomic_t signal_count;

/** Overwrites every register, so that they are right afterwards only if they were restored. */
static void handle_signal(int signal)
{
	(void)signal;
	struct uwf_vector_file junk;
	memset(&junk, 0x5a, sizeof(junk));
	uwf_vector_probe_host()->hold(&junk, &junk, &calm);
	signal_count = 1 + signal_count % (SIG_ATOMIC_MAX - 1);
}

static bool start_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	const struct itimerval timer = {{0, TIMER_US}, {0, TIMER_US}};
	return sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle_signal}, NULL) == 0 &&
	       sigprocmask(SIG_UNBLOCK, &set, NULL) == 0 &&
	       setitimer(ITIMER_REAL, &timer, NULL) == 0;
}

static struct uwf_disturbance plan(enum uwf_vector_stress stress, uint64_t round)
{
	static const struct timespec nap = {.tv_nsec = NAP_NS};
	if (stress == UWF_STRESS_EXITS)
		return (struct uwf_disturbance){.syscall_number = -1, .exits = 1};
	if (round % 2)
		return (struct uwf_disturbance){.syscall_number = -1, .spin_count = SPIN_COUNT};
	if (stress == UWF_STRESS_SIGNALS)
		return (struct uwf_disturbance){.syscall_number = SYS_kill,
						.syscall_args = {(uint64_t)getpid(), SIGALRM}};
	return (struct uwf_disturbance){.syscall_number =
						round % 4 ? SYS_sched_yield : SYS_nanosleep,
					.syscall_args = {(uintptr_t)&nap}};
}

static void run_round(struct slot *slot, enum uwf_vector_stress stress, struct uwf_random *random)
{
	struct uwf_vector_file before, after;
	for (size_t off = 0; off < sizeof(before); off += sizeof(uint64_t))
		memcpy((uint8_t *)&before + off, &(uint64_t){uwf_random_next(random)},
		       sizeof(uint64_t));
	after = before;
	struct uwf_disturbance disturbance = plan(stress, slot->round_count++);
	uwf_vector_probe_host()->hold(&before, &after, &disturbance);
	if (memcmp(&before, &after, sizeof(before)) != 0 && !slot->lost_round_count++) {
		slot->before = before;
		slot->after = after;
	}
}

static _Noreturn void run_process(struct slot *slot, enum uwf_vector_stress stress, size_t cpu)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0 ||
	    (stress == UWF_STRESS_SIGNALS && !start_signals()))
		_exit(2);
	struct uwf_random random = {uwf_mix(0, (uintptr_t)slot)};
	while (!slot->stop || slot->round_count < MIN_ROUND_COUNT)
		run_round(slot, stress, &random);
	struct rusage usage = {0};
	getrusage(RUSAGE_SELF, &usage);
	slot->event_count = stress == UWF_STRESS_SIGNALS ? (uint64_t)signal_count
			    : stress == UWF_STRESS_SWITCHES
				    ? (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw)
				    : slot->round_count;
	_exit(0);
}

static struct uwf_error *start_all(struct slot *slots, const cpu_set_t *cpus,
				   enum uwf_vector_stress stress)
{

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		for (int i = 0; i < PROCESSES_PER_CPU && CPU_ISSET(cpu, cpus); i++, slots++) {
			pid_t pid = uwf_launch_fork(SIGKILL);
			if (pid < 0)
				return uwf_error_from_errno("cannot start a process");
			if (!pid)
				run_process(slots, stress, cpu);
			slots->pid = pid;
		}
	}
	return NULL;
}

static void note_change(void *context, const char *change)
{
	struct uwf_strings *changes = context;
	if (!uwf_strings_have(changes, change))
		uwf_strings_add_copy(changes, change);
}

static struct uwf_error *collect(const struct slot *slot, struct uwf_vector_report *report)
{
	int status = uwf_pid_reap(slot->pid);
	report->round_count += slot->round_count;
	report->lost_round_count += slot->lost_round_count;
	report->event_count += slot->event_count;
	uwf_vector_file_compare(&slot->before, &slot->after, note_change, &report->changes);
	if (!status)
		return NULL;
	UWF_AUTO(uwf_freep) char *how = uwf_status_describe(status);
	return uwf_error_hint(uwf_error_create("a checking process %s", how),
			      "It must be allowed to set its CPU affinity and a timer.");
}

struct uwf_error *uwf_vector_check(enum uwf_vector_stress stress, double seconds,
				   const struct uwf_observer *observer,
				   struct uwf_vector_report *report)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return uwf_error_from_errno("cannot list the CPUs");
	report->registers = uwf_vector_probe_host()->registers;
	report->cpu_count = (size_t)CPU_COUNT(&cpus);
	size_t count = PROCESSES_PER_CPU * report->cpu_count;
	struct slot *slots = mmap(NULL, count * sizeof(*slots), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (slots == MAP_FAILED)
		return uwf_error_from_errno("cannot map shared memory");

	struct uwf_error *err = start_all(slots, &cpus, stress);
	double end = uwf_clock_seconds() + seconds;
	while (!err && uwf_clock_seconds() < end && !observer->interrupted())
		usleep(POLL_US);
	UWF_EACH(slot, slots, count)
		slot->stop = true;
	for (size_t i = 0; i < count && slots[i].pid; i++)
		err = uwf_error_first(err, collect(&slots[i], report));
	munmap(slots, count * sizeof(*slots));
	if (!err && !report->event_count && !report->lost_round_count)
		return uwf_error_hint(
			uwf_error_create("nothing disturbed the checking processes"),
			"Run it outside any emulator or sandbox, or give it more --time.");
	return err;
}

void uwf_vector_report_deinit(struct uwf_vector_report *report)
{
	uwf_strings_deinit(&report->changes);
}
