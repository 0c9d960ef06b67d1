// `surrounded MODE` loads libm with dlopen(), and raises one signal. Its handlers meet a lock that
// is held or a library that is gone: some rightly, and some with a planted fault.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile uintptr_t sink;
static double (*cosine)(double);
static const volatile char *library;
static const volatile int *variable;
static unsigned long long first_unload_count;

static int find_library(struct dl_phdr_info *info, size_t size, void *found)
{
	if (info->dlpi_addr == (uintptr_t)library)
		*(struct dl_phdr_info *)found = *info;
	((struct dl_phdr_info *)found)->dlpi_subs = info->dlpi_subs;
	(void)size;
	return 0;
}

static struct dl_phdr_info look_up(void)
{
	struct dl_phdr_info found = {0};
	dl_iterate_phdr(find_library, &found);
	return found;
}

/** Its first call is unsafe too, and would hide the others. */
static void on_locking(int signal)
{
	sink = (uintptr_t)getenv("HOME");
	void *memory = malloc(16);
	sink = (uintptr_t)memory;
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	sink = look_up().dlpi_addr + (uintptr_t)signal;
}

static void on_masking(int signal)
{
	sink = (uintptr_t)getenv("HOME");
	sigset_t set, old;
	sigemptyset(&set);
	sigaddset(&set, signal);
	pthread_sigmask(SIG_BLOCK, &set, &old);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void on_trying(int signal)
{
	if (pthread_mutex_trylock(&mutex) == 0)
		pthread_mutex_unlock(&mutex);
	(void)signal;
}

/** It falls back on its cache when the loader, asked in every way, says that the library is gone.
 */
static void on_stale(int signal)
{
	struct dl_phdr_info info = look_up();
	struct dl_find_object object;
	if (!info.dlpi_addr && info.dlpi_subs != first_unload_count &&
	    _dl_find_object((void *)cosine, &object) != 0)
		sink = (uintptr_t)library[signal];
}

/** dlclose() unmaps a library before it takes it off the list. */
static void on_listed(int signal)
{
	struct dl_phdr_info info = look_up();
	if (info.dlpi_addr)
		sink = info.dlpi_phdr->p_type + (uintptr_t)signal;
}

static void on_careful(int signal)
{
	int saved_errno = errno;
	struct dl_phdr_info info = look_up();
	ElfW(Phdr) header;
	struct iovec to = {&header, sizeof(header)},
		     from = {(void *)info.dlpi_phdr, sizeof(header)};
	if (info.dlpi_addr && process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0)
		sink = header.p_type + (uintptr_t)signal;
	errno = saved_errno;
}

static void on_calling(int signal)
{
	sink = cosine(signal) > 0;
}

static void on_reading(int signal)
{
	sink = (uintptr_t)*variable + (uintptr_t)signal;
}

static const struct {
	const char *name;
	void (*handler)(int signal);
} modes[] = {
	{"locking", on_locking}, {"masking", on_masking}, {"trying", on_trying},
	{"stale", on_stale},	 {"listed", on_listed},	  {"careful", on_careful},
	{"calling", on_calling}, {"reading", on_reading},
};

int main(int argc, char **argv)
{
	void *handle = dlopen("libm.so.6", RTLD_NOW);
	Dl_info info;
	*(void **)&cosine = dlsym(handle, "cos");
	variable = dlsym(handle, "signgam");
	if (argc < 2 || !cosine || !variable || !dladdr((void *)cosine, &info))
		return 2;
	library = info.dli_fbase;
	first_unload_count = look_up().dlpi_subs;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			signal(SIGPROF, modes[i].handler);
	return raise(SIGPROF);
}
