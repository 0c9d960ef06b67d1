#include "verdict/safe_calls.h"

#include "base/text.h"

#include <string.h>

/**
 * What signal-safety(7) lists, then what is as safe in glibc: thin wrappers of system calls, pure
 * functions, and what compilers call unasked.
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

/** Habits that name a purpose, whichever functions a build of a library uses for it. */
static const char lock_makers[] =
	"pthread_once,call_once,pthread_key_create,pthread_setspecific,pthread_mutex_init,"
	"pthread_rwlock_init,pthread_spin_init";
static const char printers[] =
	"fflush,fprintf,fputc,fputs,fwrite,perror,printf,putc,putchar,puts,vfprintf";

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

bool uwf_call_is_listed(const char *list, const char *name)
{
	if (list_has(list, name, strlen(name)))
		return true;
	name += uwf_text_starts(name, "__") ? 2 : 0;
	size_t length = strlen(name) - (uwf_text_ends(name, "_chk") ? 4 : 0);
	return list_has(list, name, length) ||
	       (length > 2 && strncmp(name + length - 2, "64", 2) == 0 &&
		list_has(list, name, length - 2));
}

bool uwf_call_is_allowed(const char *allowed_calls, const char *name)
{
	return uwf_call_is_listed(allowed_calls, name) || uwf_call_is_listed(allowed_calls, "all");
}

bool uwf_call_is_safe(const char *name)
{
	return uwf_call_is_listed(safe_functions, name);
}

bool uwf_call_takes_lock(const char *name, enum uwf_lock lock)
{
	return uwf_call_is_listed(lock_takers[lock], name);
}

bool uwf_call_is_habit(const char *habits, const char *name)
{
	bool is_of_locks = uwf_call_is_listed(lock_makers, name);
	for (enum uwf_lock lock = 0; lock < UWF_LOCK_COUNT; lock++)
		is_of_locks |= uwf_call_takes_lock(name, lock);
	return uwf_call_is_listed(habits, name) ||
	       (is_of_locks && uwf_call_is_listed(habits, "locks")) ||
	       (uwf_call_is_listed(printers, name) && uwf_call_is_listed(habits, "stdio"));
}
