#include "replay/worker/unsafe.h"

#include "core/text.h"
#include "replay/worker/current.h"
#include "replay/worker/faults.h"
#include "replay/worker/sites.h"

#include <errno.h>
#include <string.h>

// No error has this number, so a handler that sets errno at all is seen to.
enum { ERRNO_MARK = 0x5afe };

enum trait {
	/** Bit N stands for taking the lock N of enum uwf_lock. */
	TRAIT_HABIT = 1 << UWF_LOCK_COUNT,
};

/**
 * What signal-safety(7) lists, then what is as safe in glibc: thin wrappers of system calls, pure
 * functions, and what compilers call unasked. A prefix of __ and a suffix of _chk or 64 are
 * ignored.
 */
static const char safe_functions[] =
	"abort,accept,access,alarm,bind,chdir,chmod,chown,clock_gettime,close,connect,creat,dup,"
	"dup2,"
	"execl,execle,execv,execve,_exit,_Exit,faccessat,fchdir,fchmod,fchown,fcntl,fdatasync,ffs,"
	"fork,"
	"_Fork,fstat,fstatat,fsync,ftruncate,getegid,geteuid,getgid,getgroups,getpeername,getpgrp,"
	"getpid,"
	"getppid,getsockname,getsockopt,getuid,htonl,htons,kill,link,listen,longjmp,lseek,lstat,"
	"memccpy,"
	"memchr,memcmp,memcpy,memmove,memset,mkdir,mkfifo,ntohl,ntohs,open,openat,pause,pipe,poll,"
	"pselect,"
	"pthread_kill,pthread_self,pthread_sigmask,raise,read,readlink,readlinkat,recv,recvfrom,"
	"recvmsg,"
	"rename,rmdir,select,sem_post,send,sendmsg,sendto,setpgid,setsid,setsockopt,shutdown,"
	"sigaction,"
	"sigaddset,sigdelset,sigemptyset,sigfillset,sigismember,siglongjmp,signal,sigpending,"
	"sigprocmask,"
	"sigqueue,sigsuspend,sleep,socket,socketpair,stat,stpcpy,stpncpy,strcat,strchr,strcmp,"
	"strcpy,"
	"strcspn,strlen,strncat,strncmp,strncpy,strnlen,strpbrk,strrchr,strspn,strstr,strtok_r,"
	"symlink,"
	"time,timer_getoverrun,timer_gettime,timer_settime,times,umask,uname,unlink,utime,wait,"
	"waitpid,write,"

	"clock,clock_nanosleep,dup3,getrlimit,getrusage,gettid,gettimeofday,ioctl,madvise,mincore,"
	"mmap,"
	"mprotect,mremap,msync,munmap,nanosleep,pipe2,prctl,pread,process_vm_readv,pwrite,readv,"
	"sched_getcpu,"
	"sched_yield,setitimer,sigaltstack,syscall,tgkill,usleep,writev,fxstat,xstat,open_2,"
	"_dl_find_object,abs,bcmp,bsearch,bzero,explicit_bzero,getauxval,getcontext,getpagesize,"
	"labs,"
	"memmem,mempcpy,memrchr,pthread_equal,pthread_getspecific,pthread_mutex_trylock,pthread_"
	"mutex_unlock,"
	"pthread_rwlock_tryrdlock,pthread_rwlock_unlock,pthread_spin_trylock,pthread_spin_unlock,"
	"rawmemchr,"
	"setjmp,_setjmp,_longjmp,sigsetjmp,strchrnul,sysconf,sysv_signal,libc_current_sigrtmin,"
	"assert_fail,cxa_finalize,errno_location,stack_chk_fail,tls_get_addr";

static const char *const lock_takers[UWF_LOCK_COUNT] = {
	[UWF_LOCK_LOADER] =
		"dl_iterate_phdr,dladdr,dladdr1,dlclose,dlopen,dlsym,backtrace_symbols_fd",
	[UWF_LOCK_ALLOCATOR] =
		"malloc,calloc,realloc,free,memalign,aligned_alloc,posix_memalign,strdup",
	[UWF_LOCK_TARGET] =
		"pthread_mutex_lock,pthread_spin_lock,pthread_rwlock_rdlock,pthread_rwlock_wrlock",
};

static struct {
	const struct uwf_import *import;
	uint64_t site_key;
	bool deadlocks;
	int errno_after;
} first;

static bool list_has(const char *list, const char *name, size_t length)
{
	while (list && *list) {
		size_t item_length = strcspn(list, ", ");
		if (item_length == length && strncmp(list, name, length) == 0)
			return true;
		list += item_length + (list[item_length] != '\0');
	}
	return false;
}

static bool is_listed(const char *list, const char *name)
{
	if (list_has(list, name, strlen(name)))
		return true;
	name += uwf_text_starts(name, "__") ? 2 : 0;
	size_t length = strlen(name) - (uwf_text_ends(name, "_chk") ? 4 : 0);
	return list_has(list, name, length) ||
	       (length > 2 && strncmp(name + length - 2, "64", 2) == 0 &&
		list_has(list, name, length - 2));
}

static bool is_allowed(const char *name)
{
	const char *allowed = uwf_current.control->allowed_calls;
	return is_listed(allowed, name) || is_listed(allowed, "all");
}

static bool is_held(unsigned lock)
{
	const struct uwf_edit *edit = uwf_edits_find(uwf_current.view.edits, UWF_EDIT_LOCK, lock);
	return edit && edit->value;
}

static bool would_deadlock(const struct uwf_import *import)
{
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++)
		// No signal arrives inside a lock that the target only takes with signals blocked.
		if (import->traits >> lock & 1 && is_held(lock))
			return lock != UWF_LOCK_TARGET || !uwf_faults_target_blocks(SIGPROF);
	return false;
}

static void on_call(const struct uwf_import *import, uint64_t caller_pc, uint64_t caller_sp)
{
	if (!uwf_current.handling || first.import)
		return;
	first.deadlocks = would_deadlock(import);
	if (import->traits & TRAIT_HABIT && !first.deadlocks)
		return;
	first.import = import;
	first.site_key = uwf_current_site_key(caller_pc, caller_sp);
	if (uwf_current.exact)
		uwf_sites_collect();
}

bool uwf_unsafe_watch(struct uwf_import *import)
{
	if (!uwf_current.native || is_listed(safe_functions, import->name) ||
	    is_allowed(import->name) || !uwf_libc_symbol(import->name))
		return false;
	import->watch = on_call;
	import->traits = is_listed(uwf_current.target.habits, import->name) ? TRAIT_HABIT : 0;
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++)
		import->traits |= (uint32_t)is_listed(lock_takers[lock], import->name) << lock;
	return true;
}

void uwf_unsafe_begin(void)
{
	first.import = NULL;
	errno = first.errno_after = ERRNO_MARK;
}

void uwf_unsafe_end(void)
{
	first.errno_after = errno;
}

void uwf_unsafe_judge(void)
{
	if (first.import) {
		uwf_current.outcome.subject = first.import->name;
		uwf_current_judge(UWF_VERDICT_UNSAFE, first.site_key,
				  first.deadlocks ? "it called %s, which waits for a lock that the "
						    "interrupted code holds"
						  : "it called %s, which is not async-signal-safe",
				  first.import->name);
	} else if (first.errno_after != ERRNO_MARK &&
		   !is_listed(uwf_current.target.habits, "errno") && !is_allowed("errno")) {
		uwf_current.outcome.subject = "errno";
		uwf_current_judge(UWF_VERDICT_UNSAFE, 0, "it left errno changed, to %d",
				  first.errno_after);
	}
}
