// Loaded into a program under qemu-user, where ptrace would see only the emulator. It shows the
// recorder the frame of each signal, or of a timer of its own. The handlers make their system calls
// themselves, since a static program has its own thread pointer, and errno must stay as it is.
#include "capture/emulated/report.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>

// No program on this architecture has a use for it.
#define SAMPLE_SIGNAL SIGSTKFLT
#define HIDDEN __attribute__((visibility("hidden")))

enum { MAPS_CHUNK_SIZE = 512, INTERRUPTED = -4, NANOSECONDS = 1000000000 };

extern void *stack_end __asm__("__libc_stack_end");
HIDDEN void on_signal(int signal, siginfo_t *info, void *context);
HIDDEN void *note_signal(int signal, siginfo_t *info);

static struct {
	struct sockaddr_un address;
	socklen_t address_size;
	uint64_t vdso_addr;
	long hz;
	int timer;
	bool takes_signals;
	int (*sigaction)(int, const struct sigaction *, struct sigaction *);
	/** What the program has asked for, where on_signal() stands in. */
	struct sigaction actions[NSIG];
} agent;

static long call(long number, long first, long second, long third, long fourth)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
	register long x1 __asm__("x1") = second, x2 __asm__("x2") = third,
			 x3 __asm__("x3") = fourth;
	register long x4 __asm__("x4") = 0, x5 __asm__("x5") = 0;
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

static void send_maps(long socket_fd)
{
	char chunk[MAPS_CHUNK_SIZE];
	long fd = call(SYS_openat, AT_FDCWD, (long)"/proc/self/maps", O_RDONLY | O_CLOEXEC, 0);
	for (long size; (size = call(SYS_read, fd, (long)chunk, sizeof(chunk), 0)) > 0;)
		call(SYS_sendto, socket_fd, (long)chunk, size, MSG_NOSIGNAL);
	call(SYS_close, fd, 0, 0, 0);
	call(SYS_shutdown, socket_fd, SHUT_WR, 0, 0);
}

/** Returns false once the recorder has left. */
static bool report(const void *frame, int signal)
{
	const uint64_t all = ~UINT64_C(0);
	uint64_t mask = 0;
	call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&mask, sizeof(mask));
	struct uwf_agent_report report = {
		.own_addr = (uint64_t)&report,
		.frame_addr = (uint64_t)frame,
		.thread_pointer = (uint64_t)__builtin_thread_pointer(),
		.initial_sp = (uint64_t)stack_end,
		.vdso_addr = agent.vdso_addr,
		.tid = (uint32_t)call(SYS_gettid, 0, 0, 0, 0),
		.signal = (uint32_t)signal,
	};
	long fd = call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, 0), status;
	bool is_heard = call(SYS_connect, fd, (long)&agent.address, agent.address_size, 0) == 0;
	call(SYS_sendto, fd, (long)&report, sizeof(report), MSG_NOSIGNAL);
	for (char request;
	     (status = call(SYS_read, fd, (long)&request, 1, 0)) > 0 || status == INTERRUPTED;)
		if (status > 0)
			send_maps(fd);
	call(SYS_close, fd, 0, 0, 0);
	call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof(mask));
	return is_heard || fd < 0;
}

/** The timer is restarted after each sample, so that the program runs in between. */
static void set_timer(void)
{
	long period = NANOSECONDS / agent.hz;
	struct itimerspec once = {.it_value = {period / NANOSECONDS, period % NANOSECONDS}};
	call(SYS_timer_settime, agent.timer, 0, (long)&once, 0);
}

static void on_sample(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	if (report(info, 0))
		set_timer();
}

static void start_timer(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SAMPLE_SIGNAL};
	if (call(SYS_timer_create, CLOCK_PROCESS_CPUTIME_ID, (long)&event, (long)&agent.timer, 0) ==
	    0)
		set_timer();
}

static bool is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGTRAP || signal == SIGABRT || signal == SIGSYS;
}

/** The signal comes again once this handler has returned, and then ends the program. */
static void die_of(int signal)
{
	const uint64_t by_default[4] = {0};
	call(SYS_rt_sigaction, signal, (long)by_default, 0, sizeof(uint64_t));
	call(SYS_tgkill, call(SYS_getpid, 0, 0, 0, 0), call(SYS_gettid, 0, 0, 0, 0), signal, 0);
}

/** Returns the handler that is to run. */
void *note_signal(int signal, siginfo_t *info)
{
	sighandler_t handler = agent.actions[signal].sa_handler;
	report(info, signal);
	return handler == SIG_DFL ? die_of : handler;
}

// Jumps to the program's handler, so that a walk from there finds no agent frame.
__asm__(".pushsection .text\n"
	".type on_signal, %function\n"
	"on_signal:\n"
	"	.cfi_startproc\n"
	"	hint 34\n"
	"	stp x29, x30, [sp, #-48]!\n"
	"	.cfi_def_cfa_offset 48\n"
	"	.cfi_offset 29, -48\n"
	"	.cfi_offset 30, -40\n"
	"	mov x29, sp\n"
	"	stp x0, x1, [sp, #16]\n"
	"	str x2, [sp, #32]\n"
	"	bl note_signal\n"
	"	mov x16, x0\n"
	"	ldp x0, x1, [sp, #16]\n"
	"	ldr x2, [sp, #32]\n"
	"	ldp x29, x30, [sp], #48\n"
	"	.cfi_restore 29\n"
	"	.cfi_restore 30\n"
	"	.cfi_def_cfa_offset 0\n"
	"	br x16\n"
	"	.cfi_endproc\n"
	".size on_signal, . - on_signal\n"
	".popsection");

static void start(void);

int sigaction(int signal, const struct sigaction *action, struct sigaction *old_out)
{
	start();
	if (signal == SAMPLE_SIGNAL && agent.hz)
		return agent.sigaction(signal, NULL, old_out);
	if (!agent.takes_signals || signal < 1 || signal >= NSIG)
		return agent.sigaction(signal, action, old_out);
	struct sigaction asked_before = agent.actions[signal], given;
	if (action && action->sa_handler != SIG_IGN &&
	    (action->sa_handler != SIG_DFL || is_fault(signal))) {
		given = agent.actions[signal] = *action;
		given.sa_sigaction = on_signal;
		given.sa_flags |= SA_SIGINFO;
		action = &given;
	}
	int status = agent.sigaction(signal, action, old_out);
	if (status == 0 && old_out && old_out->sa_sigaction == on_signal)
		*old_out = asked_before;
	return status;
}

static sighandler_t set_handler(int signal, sighandler_t handler, unsigned flags)
{
	struct sigaction old, action = {.sa_handler = handler, .sa_flags = (int)flags};
	return sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

sighandler_t signal(int signal, sighandler_t handler)
{
	return set_handler(signal, handler, SA_RESTART);
}

/** What signal() becomes in a program that is compiled as strict ISO C. */
sighandler_t strict_signal(int signal, sighandler_t handler) __asm__("__sysv_signal");
sighandler_t strict_signal(int signal, sighandler_t handler)
{
	return set_handler(signal, handler, SA_RESETHAND | SA_NODEFER);
}

static void watch_faults(void)
{
	struct sigaction old;
	agent.takes_signals = true;
	for (int signal = 1; signal < NSIG; signal++)
		if (is_fault(signal) && agent.sigaction(signal, NULL, &old) == 0)
			sigaction(signal, &old, NULL);
}

/** Another library's constructor may set a handler before this one's has run. */
__attribute__((constructor)) static void start(void)
{
	if (agent.sigaction)
		return;
	agent.sigaction = dlsym(RTLD_NEXT, "sigaction");
	const char *name = getenv(UWF_AGENT_SOCKET), *hz = getenv(UWF_AGENT_HZ);
	if (!name || !hz || strlen(name) + 1 >= sizeof(agent.address.sun_path))
		return;
	agent.address.sun_family = AF_UNIX;
	memcpy(agent.address.sun_path + 1, name, strlen(name));
	agent.address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
	agent.vdso_addr = getauxval(AT_SYSINFO_EHDR);
	agent.hz = strtol(hz, NULL, 10);
	unsetenv(UWF_AGENT_SOCKET);
	unsetenv(UWF_AGENT_HZ);
	unsetenv("LD_PRELOAD");
	if (agent.hz <= 0) {
		watch_faults();
		return;
	}
	struct sigaction action = {.sa_sigaction = on_sample,
				   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
	sigfillset(&action.sa_mask);
	agent.sigaction(SAMPLE_SIGNAL, &action, NULL);
	pthread_atfork(NULL, NULL, start_timer);
	start_timer();
}
