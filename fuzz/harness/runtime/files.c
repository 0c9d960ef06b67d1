#include "fuzz/harness/runtime/files.h"

#include "base/file.h"
#include "base/text.h"
#include "process/proc.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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

static int open_file(const struct uwf_harness_files *files, const char *name)
{
	UWF_FORMAT(path, "%s/%s", files->folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		uwf_harness_fail("cannot open %s: %s\n  Keep that folder beside the harness, under "
				 "the same name.",
				 path, strerror(errno));
	return fd;
}

static char *library_path(const struct uwf_harness_files *files, const char *name)
{
	return uwf_alloc_format("%s/" UWF_HARNESS_LIBRARIES "/%.*s", files->folder, NAME_MAX, name);
}

static void check_size(const struct uwf_harness_files *files, const char *name, uint64_t size)
{
	UWF_AUTO(uwf_fd_close) int fd = open_file(files, name);
	if ((uint64_t)lseek(fd, 0, SEEK_END) != size)
		uwf_harness_fail(
			"%s/%s is damaged, or of another build\n  Run 'unwindfuzz harness' "
			"again.",
			files->folder, name);
}

void uwf_harness_files_init(struct uwf_harness_files *files)
{
	files->program_path = uwf_proc_own_program();
	if (!files->program_path)
		uwf_harness_fail("cannot find this program's own file\n  Mount /proc.");
	files->folder = uwf_alloc_format("%s" UWF_HARNESS_SUFFIX, files->program_path);
	check_size(files, UWF_HARNESS_SETTINGS, sizeof(files->settings));
	UWF_AUTO(uwf_fd_close) int fd = open_file(files, UWF_HARNESS_SETTINGS);
	if (!uwf_fd_read_at(fd, &files->settings, sizeof(files->settings), 0))
		uwf_harness_fail("cannot read %s: %s", files->folder, strerror(errno));
	check_size(files, UWF_HARNESS_BATCH, files->settings.batch_size);
	check_size(files, UWF_HARNESS_MODULES, files->settings.modules_size);
	files->target_path = library_path(files, files->settings.target_name);
}

struct uwf_control *uwf_harness_files_connect(const struct uwf_harness_files *files,
					      int fds_out[UWF_WORKER_FD_COUNT], int *socket_fd_out)
{
	int control_fd, ends[2];
	struct uwf_control *control = uwf_control_create(&control_fd);
	if (!control || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		uwf_harness_fail("cannot share memory and a socket: %s", strerror(errno));
	const int fds[] = {ends[1], open_file(files, UWF_HARNESS_MODULES),
			   open_file(files, UWF_HARNESS_BATCH), control_fd};
	memcpy(fds_out, fds, sizeof(fds));
	*socket_fd_out = ends[0];
	memcpy(control, files->settings.control, sizeof(files->settings.control));
	control->batch_version = 1;
	control->batch_size = files->settings.batch_size;
	if (*files->settings.library_name) {
		UWF_AUTO(uwf_freep) char *path = library_path(files, files->settings.library_name);
		snprintf(control->own_library_path, sizeof(control->own_library_path), "%s", path);
	}
	return control;
}

void uwf_harness_files_load_libraries(const struct uwf_harness_files *files)
{
	UWF_AUTO(uwf_freep) char *own = library_path(files, files->settings.library_name);
	if (*files->settings.library_name)
		dlopen(own, RTLD_NOW | RTLD_GLOBAL);
	UWF_AUTO(uwf_freep) char *folder = library_path(files, "");
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	uwf_error_destroy(uwf_folder_list(folder, "", &paths));
	// The harness's own search path does not serve a library that has a DT_RUNPATH, so what
	// that needs must be loaded by then. Each round loads at least one more level.
	for (size_t round = 0; round < paths.count; round++)
		for (size_t i = 0; i < paths.count; i++)
			if (strcmp(uwf_path_name(paths.items[i]), files->settings.target_name) !=
				    0 &&
			    !dlopen(uwf_path_name(paths.items[i]), RTLD_NOW | RTLD_NOLOAD))
				dlopen(paths.items[i], RTLD_NOW);
	if (!dlopen(files->target_path, RTLD_NOW))
		uwf_harness_fail("cannot load the target: %s", dlerror());
}

bool uwf_harness_watch(struct uwf_control *control, struct uwf_watchdog *watchdog, pid_t pid)
{
	// A campaign cuts a quick run short much sooner. That may leave a lock held, which costs a
	// campaign only a new process. A harness has just the one, so it allows the full time.
	watchdog->allows_debugger = true;
	watchdog->stalled_seconds = control->limit_ms ? watchdog->stalled_seconds : 0;
	return uwf_control_watch(control, watchdog, pid, control->timeout_ms);
}
