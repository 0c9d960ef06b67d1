#include "replay/worker/setup/resources.h"

#include "base/range.h"
#include "process/proc.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_shared_mappings(void)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	size_t count = 0;
	for (const char *rest = uwf_proc_read(getpid(), "maps", &text);
	     rest && (rest = strstr(rest, " rw-s ")); rest++)
		count++;
	return count;
}

/** An emulator has threads of its own. */
static size_t count_threads(void)
{
	UWF_AUTO(uwf_freep) int *tids = NULL;
	return uwf_proc_list(getpid(), "task", &tids);
}

/** Without the one that listing them takes, which is closed again. */
static size_t list_fds(int **fds_out)
{
	size_t count = uwf_proc_list(getpid(), "fd", fds_out), open_count = 0;
	UWF_EACH(fd, *fds_out, count)
		if (fcntl(*fd, F_GETFD) >= 0)
			(*fds_out)[open_count++] = *fd;
	return open_count;
}

void uwf_resources_begin(struct uwf_resources *resources)
{
	resources->old_fd_count = list_fds(&resources->old_fds);
	resources->old_shared_count = count_shared_mappings();
	resources->old_thread_count = count_threads();
}

static int unread_size(int fd)
{
	int size = 0;
	return ioctl(fd, FIONREAD, &size) == 0 ? size : 0;
}

/** Returns false unless its state can be put back. */
static bool note_fd(struct uwf_resources *resources, int fd)
{
	struct stat status;
	struct statfs system;
	// A file such as /proc/self/mem would go on meaning this process.
	if (fstat(fd, &status) != 0 || fstatfs(fd, &system) != 0 ||
	    system.f_type == PROC_SUPER_MAGIC)
		return false;
	bool is_pipe = S_ISFIFO(status.st_mode);
	off_t off = is_pipe ? -1 : lseek(fd, 0, SEEK_CUR);
	if (is_pipe ? (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY : off >= 0)
		*UWF_APPEND(resources->fds, resources->fd_count) = (struct uwf_new_fd){fd, off};
	return is_pipe ? !unread_size(fd)
		       : S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
				 S_ISCHR(status.st_mode);
}

static bool has_children(void)
{
	return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool uwf_resources_end(struct uwf_resources *resources)
{
	UWF_AUTO(uwf_freep) int *fds = NULL;
	size_t count = list_fds(&fds);
	UWF_EACH(fd, fds, count)
		if (!UWF_FIND(old, resources->old_fds, resources->old_fd_count, *old == *fd) &&
		    !note_fd(resources, *fd))
			return false;
	return count_shared_mappings() == resources->old_shared_count &&
	       count_threads() == resources->old_thread_count && !has_children();
}

void uwf_resources_reset(const struct uwf_resources *resources)
{
	char dropped[UWF_PAGE_SIZE];
	UWF_EACH(item, resources->fds, resources->fd_count) {
		if (item->off >= 0)
			lseek(item->fd, item->off, SEEK_SET);
		while (item->off < 0 && unread_size(item->fd) &&
		       read(item->fd, dropped, sizeof(dropped)) > 0)
			continue;
	}
}
