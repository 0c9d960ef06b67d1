// Preloaded into stock rr so that tests can record and replay without hardware counters.
// Every tick count reads zero, so rr finds an asynchronous signal by its registers alone.
// The limits that follow from this are in docs/internals/testing.md.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ZEN_SPEC_LOCK_MAP_EVENT = 0x25, MAPS_MAX_SIZE = 16 << 20 };

// The recorded program must not inherit this library.
__attribute__((constructor)) static void hide_from_children(void)
{
	unsetenv("LD_PRELOAD");
}

// rr starts by counting its own branches and expects that counter to move.
static bool is_self_check(const struct perf_event_attr *attr, long pid)
{
	return pid == 0 && attr->sample_period == 0 &&
	       (attr->config & 0xff) != ZEN_SPEC_LOCK_MAP_EVENT;
}

long syscall(long number, ...)
{
	static long (*real)(long, ...);
	if (!real)
		real = dlsym(RTLD_NEXT, "syscall");

	long arg[6];
	va_list args;
	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);

	struct perf_event_attr attr;
	if (number == SYS_perf_event_open) {
		attr = *(struct perf_event_attr *)arg[0];
		if (attr.type != PERF_TYPE_SOFTWARE) {
			attr.config = is_self_check(&attr, (int)arg[1]) ? PERF_COUNT_SW_TASK_CLOCK
									: PERF_COUNT_SW_DUMMY;
			attr.type = PERF_TYPE_SOFTWARE;
			arg[0] = (long)&attr;
		}
	}
	return real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

#ifdef HIDE_VVAR_VCLOCK
// rr 5.6 aborts on the [vvar_vclock] mapping of newer kernels; rr 5.9 knows it.
FILE *fopen64(const char *path, const char *mode)
{
	FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
	FILE *file = real(path, mode);
	const char *name = strrchr(path, '/');
	if (!file || strncmp(path, "/proc/", 6) != 0 || strcmp(name, "/maps") != 0)
		return file;

	FILE *filtered = fmemopen(NULL, MAPS_MAX_SIZE, "w+");
	if (!filtered)
		return file;
	char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, file) > 0)
		if (!strstr(line, "[vvar_vclock]"))
			fputs(line, filtered);
	free(line);
	fclose(file);
	rewind(filtered);
	return filtered;
}

FILE *fopen(const char *path, const char *mode) __attribute__((alias("fopen64")));
#endif
