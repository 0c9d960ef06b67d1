#include "capture/finder.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

// perf keeps 20 bytes of a build-id, and its older versions pad a shorter one with zeros.
enum { PERF_BUILD_ID_LENGTH = 40 };

struct search {
	/** A hash of what was wanted. */
	struct uwf_id key;
	/** NULL if it was not found, or is this process's vdso. */
	char *path;
	/** A file with this process's vdso, or -1. */
	int own_vdso_fd;
	/** Why the first candidate file was rejected. */
	char *objection;
};

static void search_destroy(void *search)
{
	free(((struct search *)search)->path);
	free(((struct search *)search)->objection);
	uwf_fd_close(&((struct search *)search)->own_vdso_fd);
	free(search);
}

void uwf_finder_deinit(struct uwf_finder *finder)
{
	uwf_id_set_clear(&finder->searches, search_destroy);
}

bool uwf_finder_is_fileless(const char *name)
{
	return uwf_text_starts(name, "/memfd:") || uwf_text_starts(name, "/dev/zero") ||
	       uwf_text_starts(name, "/SYSV") || uwf_text_starts(name, "/anon_hugepage") ||
	       uwf_text_starts(name, "//");
}

/** Opening a device can have effects, and the path comes from the input. */
static int open_regular(const char *path)
{
	struct stat status;
	bool regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	return regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static int open_own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	// The section headers end the file.
	if (fd >= 0 &&
	    !uwf_fd_write_at(fd, header,
			     header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, 0))
		uwf_fd_close(&fd);
	return fd;
}

static bool is_same_build_id(const char *found, const char *wanted)
{
	if (strlen(wanted) != PERF_BUILD_ID_LENGTH || !*found)
		return strcmp(found, wanted) == 0;
	size_t length = uwf_min(strlen(found), PERF_BUILD_ID_LENGTH);
	return strncmp(found, wanted, length) == 0 &&
	       !wanted[length + strspn(wanted + length, "0")];
}

static bool starts_with(int fd, struct uwf_reader head)
{
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(head.size, 1);
	return pread(fd, bytes, head.size, 0) > 0 && memcmp(bytes, head.data, head.size) == 0;
}

static bool is_same_inode(int fd, const struct stat *status, const struct uwf_wanted_file *wanted)
{
	// File systems reuse inode numbers at once. The generation tells the uses apart.
	long generation = 0;
	return status->st_ino == wanted->inode &&
	       (!wanted->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
		(uint32_t)generation == (uint32_t)wanted->generation);
}

/** Why this is not the wanted file, or NULL. With @vouched, the inode may differ. */
static char *object_to(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
		       int fd, bool vouched)
{
	if (*wanted->build_id) {
		UWF_AUTO(uwf_freep) char *found = uwf_elf_read_build_id(fd);
		if (is_same_build_id(found, wanted->build_id))
			return NULL;
		return uwf_alloc_format("its build-id is %s, not %s", *found ? found : "missing",
					wanted->build_id);
	}
	if (wanted->head.size)
		return starts_with(fd, wanted->head) ? NULL
						     : uwf_alloc_string("its first page differs");
	struct stat status;
	if (vouched || (fstat(fd, &status) == 0 && status.st_mtime <= finder->source_time &&
			!uwf_text_ends(wanted->path, DELETED) &&
			(!wanted->inode || is_same_inode(fd, &status, wanted))))
		return NULL;
	return uwf_alloc_string("no build-id was recorded, and it is a newer or another file");
}

/** Takes ownership of @path. */
static bool try_path(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
		     char *path, bool vouched, struct search *search)
{
	UWF_AUTO(uwf_fd_close) int fd = open_regular(path);
	UWF_AUTO(uwf_freep) char *reason = fd < 0 ? NULL : object_to(finder, wanted, fd, vouched);
	if (fd >= 0 && !reason) {
		search->path = path;
		return true;
	}
	if (reason && !search->objection)
		search->objection = uwf_alloc_format("%s is the wrong binary: %s", path, reason);
	free(path);
	return false;
}

static bool try_own_vdso(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
			 struct search *search)
{
	UWF_AUTO(uwf_fd_close) int fd = open_own_vdso();
	UWF_AUTO(uwf_freep) char *reason = fd < 0 ? NULL : object_to(finder, wanted, fd, true);
	if (fd >= 0 && !reason && (*wanted->build_id || finder->same_kernel))
		search->own_vdso_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return search->own_vdso_fd >= 0;
}

static bool try_by_name(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
			struct search *search)
{
	if (strcmp(wanted->path, "[vdso]") == 0)
		return try_own_vdso(finder, wanted, search);
	const char *path = wanted->path, *sysroot = finder->capture->sysroot;
	int length = (int)(strlen(path) - (uwf_text_ends(path, DELETED) ? strlen(DELETED) : 0));
	if (sysroot && try_path(finder, wanted, uwf_alloc_format("%s%.*s", sysroot, length, path),
				true, search)) {
		if (!*wanted->build_id && !wanted->head.size)
			finder->capture->observer->notice(
				"using %s unchecked: no build-id was recorded for it",
				search->path);
		return true;
	}
	return try_path(finder, wanted, uwf_alloc_format("%.*s", length, path), false, search);
}

static int is_interrupted(debuginfod_client *client, long done, long total)
{
	(void)done, (void)total;
	const struct uwf_observer *observer = debuginfod_get_user_data(client);
	return observer->interrupted();
}

/** The path of the download in debuginfod's cache, or NULL. */
static char *download(const struct uwf_finder *finder, const char *build_id)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	debuginfod_client *client = urls && *urls ? debuginfod_begin() : NULL;
	if (!client)
		return NULL;
	debuginfod_set_user_data(client, (void *)finder->capture->observer);
	debuginfod_set_progressfn(client, is_interrupted);
	char *path = NULL;
	UWF_AUTO(uwf_fd_close)
	int fd = debuginfod_find_executable(client, (const unsigned char *)build_id, 0, &path);
	debuginfod_end(client);
	return fd < 0 ? NULL : path;
}

static bool try_by_build_id(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
			    struct search *search)
{
	const char *id = wanted->build_id, *home = getenv("HOME");
	if (!*id)
		return false;
	const char *name = strcmp(wanted->path, "[vdso]") == 0 ? "vdso" : "elf";
	if (home &&
	    try_path(finder, wanted,
		     uwf_alloc_format("%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2, name),
		     false, search))
		return true;
	char *path = download(finder, id);
	return path && try_path(finder, wanted, path, false, search);
}

static void look(const struct uwf_finder *finder, const struct uwf_wanted_file *wanted,
		 struct search *search)
{
	bool found = try_by_name(finder, wanted, search) || try_by_build_id(finder, wanted, search);
	const struct uwf_observer *observer = finder->capture->observer;
	if (search->objection)
		observer->notice("%s", search->objection);
	if (!found)
		observer->notice(
			"cannot find %s%s%s, so unwinding through it is incomplete. Name a copy of "
			"the machine's files with --sysroot%s.",
			wanted->path, *wanted->build_id ? " with build-id " : "", wanted->build_id,
			*wanted->build_id ? ", or set DEBUGINFOD_URLS" : "");
}

int uwf_finder_open(struct uwf_finder *finder, const struct uwf_wanted_file *wanted)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes identity = {0};
	uwf_bytes_put_string(&identity, wanted->path);
	uwf_bytes_put_string(&identity, wanted->build_id);
	uwf_bytes_put_u64(&identity, wanted->inode);
	uwf_bytes_put_u64(&identity, wanted->generation);
	uwf_bytes_put(&identity, wanted->head.data, wanted->head.size);
	struct uwf_id key = uwf_digest(identity.data, identity.size);
	bool is_new;
	struct search *search = uwf_id_set_get(&finder->searches, key, sizeof(*search), &is_new);
	if (is_new) {
		search->own_vdso_fd = -1;
		look(finder, wanted, search);
	}
	if (search->own_vdso_fd >= 0)
		return fcntl(search->own_vdso_fd, F_DUPFD_CLOEXEC, 0);
	return search->path ? open_regular(search->path) : -1;
}
