#include "process/program.h"

#include "base/file.h"
#include "process/proc.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *uwf_program_find(const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) == 0 ? uwf_alloc_string(name) : NULL;
	const char *folders = getenv("PATH");
	UWF_AUTO(uwf_freep) char *list = uwf_alloc_string(folders ? folders : "/bin:/usr/bin");
	for (char *rest = list; rest;) {
		const char *folder = strsep(&rest, ":");
		UWF_FORMAT(path, "%s/%s", *folder ? folder : ".", name);
		if (access(path, X_OK) == 0 && !uwf_path_is_folder(path))
			return UWF_TAKE(path);
	}
	return NULL;
}

static bool read_header(int fd, Elf64_Ehdr *header)
{
	return uwf_fd_read_at(fd, header, sizeof(*header), 0) &&
	       memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB;
}

const struct uwf_arch *uwf_program_arch(const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Ehdr header;
	return read_header(fd, &header) ? uwf_arch_find(header.e_machine) : NULL;
}

bool uwf_program_has_loader(const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	size_t count = read_header(fd, &header) ? header.e_phnum : 0;
	for (size_t i = 0; i < count; i++)
		if (uwf_fd_read_at(fd, &segment, sizeof(segment),
				   header.e_phoff + i * sizeof(segment)) &&
		    segment.p_type == PT_INTERP)
			return true;
	return false;
}

struct uwf_error *uwf_program_locate_helper(const struct uwf_arch *arch, const char *file,
					    char **path_out)
{
	UWF_AUTO(uwf_freep) char *prefix = uwf_proc_own_program();
	if (!prefix)
		return uwf_error_hint(uwf_error_from_errno("cannot find this program's own file"),
				      "Mount /proc.");
	for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
		*strrchr(prefix, '/') = '\0';
	UWF_FORMAT(path, "%s/lib/unwindfuzz/%s/%s", prefix, arch->name, file);
	if (uwf_path_exists(path)) {
		*path_out = UWF_TAKE(path);
		return NULL;
	}
	if (arch != uwf_arch_host())
		return uwf_error_hint(
			uwf_error_create("this build cannot run %s code: %s is missing", arch->name,
					 path),
			"Run 'apt install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross', "
			"and "
			"then 'make' again.");
	return uwf_error_hint(
		uwf_error_create("%s is missing", path),
		"Run 'make' again. The program needs its lib folder beside its bin folder.");
}
