/*
 * A JIT in miniature: `jitter MODE` traps in generated code, `inner` called by `outer`, after it
 * has listed that code as MODE says. It prints its process id.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INNER_OFF = 16, UNUSED_OFF = 32, FUNCTION_SIZE = 16, PAGE_SIZE = 4096 };

static const uint8_t program[3 * FUNCTION_SIZE] = {
	// push rbp; mov rbp, rsp; call inner; pop rbp; ret
	0x55, 0x48, 0x89, 0xe5, 0xe8, 7, 0, 0, 0, 0x5d, 0xc3,
	// push rbp; mov rbp, rsp; ud2; pop rbp; ret
	[INNER_OFF] = 0x55, 0x48, 0x89, 0xe5, 0x0f, 0x0b, 0x5d, 0xc3};

static const char *mode;

static int is(const char *name)
{
	return strcmp(mode, name) == 0;
}

static void skip(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void dump_function(int fd, uintptr_t addr, const char *name, const uint8_t *code)
{
	uint32_t prefix[] = {
		0, (uint32_t)(56 + strlen(name) + 1 + FUNCTION_SIZE), 0, 0, (uint32_t)getpid(), 0};
	uint64_t fields[] = {addr, addr, FUNCTION_SIZE, 0};
	(void)!write(fd, prefix, sizeof(prefix));
	(void)!write(fd, fields, sizeof(fields));
	(void)!write(fd, name, strlen(name) + 1);
	(void)!write(fd, code, FUNCTION_SIZE);
}

static void write_dump(uintptr_t addr)
{
	uint8_t other[FUNCTION_SIZE];
	memset(other, 0xcc, sizeof(other));
	int fd = open("jit-1.dump", O_RDWR | O_CREAT | O_TRUNC, 0600);
	uint32_t header[10] = {0x4a695444, 1, sizeof(header),
			       62,	   0, (uint32_t)getpid() + is("dump-foreign")};
	(void)!write(fd, header, sizeof(header));
	(void)!mmap(NULL, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	dump_function(fd, addr, "outer", program);
	dump_function(fd, addr + INNER_OFF, "inner", program + INNER_OFF);
	dump_function(fd, addr + INNER_OFF, "other code", other);
	(void)!write(fd, (uint32_t[]){0, 1000, 0, 0, 0}, 20);
}

static void write_map(const char *path, uintptr_t addr)
{
	if (is("link"))
		(void)!symlink("/dev/null", path);
	if (is("pipe"))
		mkfifo(path, 0600);
	FILE *map = is("link") || is("pipe") ? NULL : fopen(path, "w");
	if (!map)
		return;
	for (int i = 0; is("foreign") && i < 10; i++)
		fprintf(map, "%x 10 elsewhere\n", 0x1000 + 16 * i);
	fprintf(map, "%lx 10 %s\n", addr + INNER_OFF, is("replaced") ? "earlier" : "inner");
	fprintf(map, "0x%lx 0x10 %s\n", addr, is("odd") ? "\033[2J%s\xff" : "outer");
	fprintf(map, "%lx 10 inner\n%lx 10 unused\n", addr + INNER_OFF, addr + UNUSED_OFF);
	if (is("odd"))
		fprintf(map, "junk\nffffffffffffffff 10 wraps\n%lx 10 half a li", addr + INNER_OFF);
	fclose(map);
	if (is("stale"))
		utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
}

int main(int argc, char **argv)
{
	mode = argv[argc - 1];
	int fd = memfd_create("code", 0);
	(void)!write(fd, program, sizeof(program));
	uint8_t *code = is("memfd")
				? mmap(NULL, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0)
				: mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!is("memfd"))
		memcpy(code, program, sizeof(program));
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	if (strncmp(mode, "dump", 4) == 0)
		write_dump((uintptr_t)code);
	else
		write_map(path, (uintptr_t)code);
	if (!is("fatal"))
		sigaction(SIGILL, &(struct sigaction){.sa_sigaction = skip, .sa_flags = SA_SIGINFO},
			  NULL);
	((void (*)(void))code)();
	printf("%d\n", getpid());
	return 0;
}
