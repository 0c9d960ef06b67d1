/*
 * A profiler whose handler needs what its set-up has made. Each call of set-up adds a line to the
 * file `setups`, and the variable EXTRA names one more thing for it to do. SETUP_MS makes it slow.
 * Each frame is a check, and is 1 if that passed.
 */
#include "unwindfuzz.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef FLAGS
#define FLAGS 0
#endif

static const char *extra;
static int probe[2], echo[2], file_fd, memory_fd = -1;
static pid_t pid, tid;
static unsigned private_count, *run_count = &private_count;
static char *stack;
static size_t stack_size;
static bool has_forked;
static const volatile uint8_t *data;
static uint8_t data_byte;

static bool is(const char *name)
{
	return extra && strcmp(extra, name) == 0;
}

static void *answer(void *unused)
{
	for (char byte; read(probe[0], &byte, 1) == 1 && write(echo[1], &byte, 1) == 1;)
		continue;
	return unused;
}

static void note_fork(void)
{
	has_forked = true;
}

static int find_data(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (int i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_LOAD && module->dlpi_phdr[i].p_flags & PF_W)
			data = (uint8_t *)module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
	return 1;
}

static void setup(void)
{
	pthread_t thread;
	pthread_attr_t attributes;
	extra = getenv("EXTRA");
	pid = getpid();
	tid = gettid();
	int log_fd = open("setups", O_WRONLY | O_CREAT | O_APPEND, 0600);
	file_fd = open("setups", O_RDONLY);
	if (write(log_fd, "1\n", 2) != 2 || pipe(probe) != 0 || pipe(echo) != 0 || is("abort"))
		abort();
	const char *delay = getenv("SETUP_MS");
	usleep(delay ? (useconds_t)strtoul(delay, NULL, 10) * 1000 : 0);
	close(open("/proc/self/maps", O_RDONLY));
	if (is("thread"))
		pthread_create(&thread, NULL, answer, NULL);
	if (is("shared"))
		run_count =
			mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (is("atfork"))
		pthread_atfork(NULL, NULL, note_fork);
	if (is("memory"))
		memory_fd = open("/proc/self/mem", O_RDONLY);
	if (is("stack") && pthread_getattr_np(pthread_self(), &attributes) == 0)
		pthread_attr_getstack(&attributes, (void **)&stack, &stack_size);
	if (is("data") && dl_iterate_phdr(find_data, NULL))
		data_byte = *data;
}

static void check(bool has_passed)
{
	static uint64_t sp;
	uwf_frame_report(has_passed, sp += sizeof(sp));
}

/** The next run would find the byte in the pipe. */
static bool has_own_pipe(void)
{
	char bytes[3];
	if (is("thread"))
		return write(probe[1], "a", 1) == 1 && read(echo[0], bytes, 1) == 1;
	return write(probe[1], "a", 1) == 1 && read(probe[0], bytes, sizeof(bytes)) == 1 &&
	       write(probe[1], "b", 1) == 1;
}

static bool reads_own_memory(void)
{
	static uint64_t mark;
	uint64_t copy = 0;
	mark = (uint64_t)&copy;
	if (memory_fd >= 0)
		return pread(memory_fd, &copy, sizeof(copy), (off_t)&mark) > 0 && copy == mark;
	return process_vm_readv(pid, &(struct iovec){&copy, sizeof(copy)}, 1,
				&(struct iovec){&mark, sizeof(mark)}, 1, 0) > 0 &&
	       copy == mark;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	check(has_own_pipe());
	check(FLAGS || (++*run_count == 1 && lseek(file_fd, 1, SEEK_CUR) == 1));
	check(getpid() == pid && gettid() == tid && !has_forked);
	check(reads_own_memory());
	check(!stack || (size_t)((char *)context - stack) < stack_size);
	check(!data || *data == data_byte);
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "prepared",
				      .flags = FLAGS,
				      .handler = handler,
				      .setup = setup};
