// Preloaded, it seals the vdso and its data, as a kernel with CONFIG_MSEAL_SYSTEM_MAPPINGS does.
// The process exits with 77 if the kernel has no mseal().
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SYSCALL_MSEAL = 462 };

__attribute__((constructor)) static void seal(void)
{
	char line[1024], *rest;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps)) {
		unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
		if ((strstr(line, " [vdso]") || strstr(line, " [vvar")) &&
		    syscall(SYSCALL_MSEAL, start, end - start, 0) != 0)
			_exit(77);
	}
	fclose(maps);
}
