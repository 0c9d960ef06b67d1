#include "replay/worker/hooks/identity.h"

#include "replay/worker/current.h"

#include <sys/syscall.h>
#include <unistd.h>

/** Both are 0 until `setup` asks. The target runs in the main thread, whose id is the process's. */
static pid_t shown_id, real_id;

void uwf_identity_note_fork(void)
{
	real_id = shown_id ? getpid() : 0;
}

pid_t uwf_identity_real(long id)
{
	return (pid_t)id == shown_id ? real_id : (pid_t)id;
}

static pid_t show(pid_t id)
{
	if (uwf_current.setup.is_running && uwf_current.setup.is_shared && !shown_id)
		shown_id = real_id = getpid();
	return id == real_id ? shown_id : id;
}

long uwf_identity_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_getpid:
	case SYS_gettid:
		return show((pid_t)syscall(number));
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return syscall(number, uwf_identity_real(a), uwf_identity_real(b), c, d);
	case SYS_kill:
	case SYS_tkill:
	case SYS_rt_sigqueueinfo:
	case SYS_process_vm_readv:
		return syscall(number, uwf_identity_real(a), b, c, d, e, f);
	default:
		return syscall(number, a, b, c, d, e, f);
	}
}

static pid_t shown_getpid(void)
{
	return show(getpid());
}

static pid_t shown_gettid(void)
{
	return show(gettid());
}

static int real_kill(pid_t pid, int signal)
{
	return kill(uwf_identity_real(pid), signal);
}

static int real_tgkill(pid_t pid, pid_t tid, int signal)
{
	return tgkill(uwf_identity_real(pid), uwf_identity_real(tid), signal);
}

/** What pthread_atfork() calls, which is linked into each module. */
int libc_register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			 void *module) __asm__("__register_atfork");

static int noted_register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
				 void *module)
{
	uwf_current.setup.watches_forks |= uwf_current.setup.is_running;
	return libc_register_atfork(prepare, parent, child, module);
}

const struct uwf_hook uwf_identity_hooks[] = {
	{"getpid", shown_getpid},
	{"gettid", shown_gettid},
	{"kill", real_kill},
	{"tgkill", real_tgkill},
	{"__register_atfork", noted_register_atfork},
	{0},
};
