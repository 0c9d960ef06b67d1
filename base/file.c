#include "base/file.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { READ_STEP_SIZE = 64 << 10, DRAFT_SECONDS = 24 * 60 * 60 };

void uwf_fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

bool uwf_fd_read_at(int fd, void *data, size_t size, uint64_t off)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (uint8_t *)data + done, size - done, (off_t)(off + done)));
		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool uwf_fd_write_at(int fd, const void *data, size_t size, uint64_t off)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			pwrite(fd, (const uint8_t *)data + done, size - done, (off_t)(off + done)));
		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}

struct uwf_error *uwf_file_read(const char *path, size_t max_size, struct uwf_bytes *bytes)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot open %s", path);
	bytes->size = 0;
	while ((uint64_t)status.st_size <= max_size && bytes->size <= max_size) {
		uint8_t *room = uwf_bytes_extend(bytes, READ_STEP_SIZE);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, READ_STEP_SIZE));
		bytes->size -= READ_STEP_SIZE - (got > 0 ? (size_t)got : 0);
		if (got < 0)
			return uwf_error_from_errno("cannot read %s", path);
		if (got == 0)
			return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("%s is over the limit of %zu MiB", path, max_size >> 20),
		"Check that it is the right file.");
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

struct uwf_error *uwf_file_write(const char *path, const void *data, size_t size)
{
	// Renaming over /dev/null or a pipe would replace it.
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return uwf_error_hint(uwf_error_create("cannot write %s: not a regular file", path),
				      "Name a file to create or replace.");
	int folder_length = (int)(uwf_path_name(path) - path);
	UWF_FORMAT(draft, "%.*s" UWF_DRAFT_PREFIX "XXXXXX", folder_length, path);
	UWF_AUTO(uwf_fd_close) int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && fchmod(fd, new_file_mode()) == 0 && uwf_fd_write_at(fd, data, size, 0) &&
	    fdatasync(fd) == 0 && rename(draft, path) == 0)
		return NULL;
	struct uwf_error *err = uwf_error_from_errno("cannot write %s", path);
	if (fd >= 0)
		unlink(draft);
	return err;
}

void uwf_folder_drop_drafts(const char *folder)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return;
	struct stat status;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (uwf_text_starts(entry->d_name, UWF_DRAFT_PREFIX) &&
		    strlen(entry->d_name) == strlen(UWF_DRAFT_PREFIX "XXXXXX") &&
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    status.st_mtime < time(NULL) - DRAFT_SECONDS)
			unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

bool uwf_path_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool uwf_path_is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool uwf_path_is_same(const char *left, const char *right)
{
	struct stat first, second;
	return stat(left, &first) == 0 && stat(right, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

struct uwf_error *uwf_folder_create(const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		UWF_FORMAT(part, "%.*s", (int)(end - path), path);
		if (mkdir(part, 0777) != 0 && errno != EEXIST)
			return uwf_error_from_errno("cannot create the folder %s", part);
	}
	if (uwf_path_is_folder(path))
		return NULL;
	return uwf_error_hint(uwf_error_create("'%s' is not a folder", path),
			      "Name a folder, or a path that does not exist yet.");
}

struct uwf_error *uwf_scratch_folder_create(char **path_out)
{
	const char *parent = getenv("TMPDIR");
	UWF_FORMAT(path, "%s/unwindfuzz-XXXXXX", parent && *parent ? parent : "/tmp");
	if (!mkdtemp(path))
		return uwf_error_hint(uwf_error_from_errno("cannot create %s", path),
				      "Set TMPDIR to a folder that you can write to.");
	*path_out = UWF_TAKE(path);
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void uwf_scratch_folder_remove(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void uwf_strings_deinit(struct uwf_strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->items[i]);
	free(strings->items);
	*strings = (struct uwf_strings){0};
}

void uwf_strings_add(struct uwf_strings *strings, char *text)
{
	*UWF_APPEND(strings->items, strings->count) = text;
}

static int compare_names(const struct dirent **left, const struct dirent **right)
{
	return strcmp((*left)->d_name, (*right)->d_name);
}

struct uwf_error *uwf_folder_list(const char *path, const char *suffix, struct uwf_strings *paths)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, compare_names);
	if (count < 0)
		return uwf_error_from_errno("cannot list %s", path);
	const char *slash = uwf_text_ends(path, "/") ? "" : "/";
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (name[0] != '.' && uwf_text_ends(name, suffix))
			UWF_STRINGS_PRINTF(paths, "%s%s%s", path, slash, name);
		free(entries[i]);
	}
	free(entries);
	return NULL;
}

void uwf_strings_add_copy(struct uwf_strings *strings, const char *text)
{
	uwf_strings_add(strings, uwf_alloc_string(text));
}

bool uwf_strings_have(const struct uwf_strings *strings, const char *text)
{
	return UWF_FIND(item, strings->items, strings->count, *item && strcmp(*item, text) == 0);
}

struct uwf_error *uwf_folder_list_below(const char *folder, const char *suffix,
					struct uwf_strings *paths)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings entries = {0};
	UWF_TRY(uwf_folder_list(folder, "", &entries));
	for (size_t i = 0; i < entries.count; i++) {
		struct stat status;
		if (lstat(entries.items[i], &status) == 0 && S_ISDIR(status.st_mode))
			UWF_TRY(uwf_folder_list_below(entries.items[i], suffix, paths));
		else if (uwf_text_ends(entries.items[i], suffix))
			uwf_strings_add(paths, UWF_TAKE(entries.items[i]));
	}
	return NULL;
}

bool uwf_fd_write(int fd, const void *data, size_t size)
{
	for (ssize_t put; size; data = (const uint8_t *)data + put, size -= (size_t)put)
		if ((put = TEMP_FAILURE_RETRY(write(fd, data, size))) <= 0)
			return false;
	return true;
}

void uwf_strings_add_lines(struct uwf_strings *lines, const char *text)
{
	while (text && *text) {
		size_t length = strcspn(text, "\n");
		UWF_STRINGS_PRINTF(lines, "%.*s", (int)length, text);
		text += length + (text[length] != '\0');
	}
}
