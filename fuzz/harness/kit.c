#include "fuzz/harness/kit.h"

#include "core/file.h"
#include "core/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void uwf_harness_fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	fputs("unwindfuzz: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	_exit(2);
}

int uwf_kit_open(const struct uwf_kit *kit, const char *name)
{
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/%s", kit->folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		uwf_harness_fail("cannot open %s: %s\n  Keep that folder beside the harness, under "
				 "the same name.",
				 path, strerror(errno));
	return fd;
}

static char *library_path(const struct uwf_kit *kit, const char *name)
{
	return uwf_alloc_format("%s/" UWF_KIT_LIBRARIES "/%.*s", kit->folder, NAME_MAX, name);
}

static void check_size(const struct uwf_kit *kit, const char *name, uint64_t size)
{
	UWF_AUTO(uwf_fd_close) int fd = uwf_kit_open(kit, name);
	if ((uint64_t)lseek(fd, 0, SEEK_END) != size)
		uwf_harness_fail(
			"%s/%s is damaged, or of another build\n  Run 'unwindfuzz harness' "
			"again.",
			kit->folder, name);
}

void uwf_kit_init(struct uwf_kit *kit)
{
	kit->program_path = realpath("/proc/self/exe", NULL);
	if (!kit->program_path)
		uwf_harness_fail("cannot find this program's own file\n  Mount /proc.");
	kit->folder = uwf_alloc_format("%s" UWF_KIT_SUFFIX, kit->program_path);
	check_size(kit, UWF_KIT_SETTINGS, sizeof(kit->settings));
	UWF_AUTO(uwf_fd_close) int fd = uwf_kit_open(kit, UWF_KIT_SETTINGS);
	if (!uwf_fd_read_at(fd, &kit->settings, sizeof(kit->settings), 0))
		uwf_harness_fail("cannot read %s: %s", kit->folder, strerror(errno));
	check_size(kit, UWF_KIT_DECK, kit->settings.deck_size);
	check_size(kit, UWF_KIT_MODULES, kit->settings.modules_size);
	kit->target_path = library_path(kit, kit->settings.target_name);
}

struct uwf_control *uwf_kit_create_control(const struct uwf_kit *kit, int *fd_out)
{
	struct uwf_control *control = MAP_FAILED;
	*fd_out = memfd_create("uwf-control", MFD_CLOEXEC);
	if (ftruncate(*fd_out, sizeof(*control)) == 0)
		control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, *fd_out,
			       0);
	if (control == MAP_FAILED)
		uwf_harness_fail("cannot share memory: %s", strerror(errno));
	memcpy(control, kit->settings.control, sizeof(kit->settings.control));
	control->deck_version = 1;
	control->deck_size = kit->settings.deck_size;
	if (*kit->settings.library_name) {
		UWF_AUTO(uwf_freep) char *path = library_path(kit, kit->settings.library_name);
		snprintf(control->own_library_path, sizeof(control->own_library_path), "%s", path);
	}
	return control;
}

void uwf_kit_load_libraries(const struct uwf_kit *kit)
{
	UWF_AUTO(uwf_freep) char *own = library_path(kit, kit->settings.library_name);
	if (*kit->settings.library_name)
		dlopen(own, RTLD_NOW | RTLD_GLOBAL);
	UWF_AUTO(uwf_freep) char *folder = library_path(kit, "");
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	uwf_error_destroy(uwf_folder_list(folder, "", &paths));
	// The harness's own search path does not serve a library that has a DT_RUNPATH, so what
	// that needs must be loaded by then. Each round loads at least one more level.
	for (size_t round = 0; round < paths.count; round++)
		for (size_t i = 0; i < paths.count; i++)
			if (strcmp(uwf_path_name(paths.items[i]), kit->settings.target_name) != 0 &&
			    !dlopen(uwf_path_name(paths.items[i]), RTLD_NOW | RTLD_NOLOAD))
				dlopen(paths.items[i], RTLD_NOW);
	if (!dlopen(kit->target_path, RTLD_NOW))
		uwf_harness_fail("cannot load the target: %s", dlerror());
}
